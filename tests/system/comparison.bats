#!/usr/bin/env bats
# db_expect_same, on which other tests rest, tells equal values from nearly equal ones.

# engines: postgres-mysql postgres-sqlite mysql-postgres mariadb-sqlite mariadb-mysql
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

# cases: prints SOURCE TYPE; ITS VALUE; TARGET TYPE; THE SAME VALUE; ANOTHER.
cases() {
    local -A bytes=([postgres]="bytea;'\\x00ff';'\\x00fe'" [sqlite]="blob;x'00ff';x'00fe'")
    local binary=${bytes[$TARGET_ENGINE]:-"blob;x'00ff';x'00fe'"}
    cat <<CASES
bigint;9007199254740993;bigint;9007199254740993;9007199254740992
decimal(40,20);1.00000000000000000010;text;'1.0000000000000000001';'1.00000000000000000011'
double precision;0.30000000000000004;double precision;0.30000000000000004;0.3
double precision;-2.443949090799684e-150;text;'-2.443949090799684e-150';'-2.44394909079968e-150'
float4;1.0000001;float4;1.0000001;1
boolean;true;int;1;0
varchar(9);'żA';text;'żA';'ża'
varchar(9);'a';text;'a';'a '
varchar(9);'';text;'';null
varchar(9);null;text;null;'n'
timestamp(6);'2027-01-02 03:04:10.5';text;'2027-01-02T03:04:10.500Z';'2027-01-02T03:04:10.500001Z'
CASES
    if [[ $SOURCE_ENGINE == postgres ]]; then
        cat <<CASES
bytea;'\x00ff';$binary
money;1234.5;text;'1234.50';'1234.51'
timestamptz;'2027-01-02 03:00+01';text;'2027-01-02 02:00:00';'2027-01-02 03:00:00'
jsonb;'{"a": 1, "b": []}';text;'{"b":[],"a":1}';'{"b":[],"a":true}'
numeric[];'{{1.5},{NULL}}';text;'[["1.5"],[null]]';'["1.5",null]'
bytea[];array['a'::bytea];text;'["YQ=="]';'["Yg=="]'
CASES
    else
        local interval=text
        [[ $TARGET_ENGINE != postgres ]] || interval=interval
        cat <<CASES
blob;x'00ff';$binary
bit(9);b'100000001';int;257;1
year;2027;int;2027;27
time(1);'-838:00:00.5';$interval;'-838:00:00.50';'838:00:00.5'
varchar(9) charset latin1;'€';text;'€';'?'
CASES
    fi
}

@test "each type's value equals itself in the target's form, and not its neighbour" {
    local type value target_type same other n=0 made='' copied='' changed=''
    while IFS=';' read -r type value target_type same other; do
        n=$((n + 1))
        made+="create table t$n (v $type); insert into t$n values ($value);"
        copied+="create table t$n (v $target_type); insert into t$n values ($same);"
        changed+="update t$n set v = $other;"
    done < <(cases)
    db_sql "$SOURCE" "$made"
    db_sql "$TARGET" "$copied"
    db_expect_same "$SOURCE" "$TARGET"
    db_sql "$TARGET" "$changed"
    run -1 db_expect_same "$SOURCE" "$TARGET"
    expect_equal "tables that differ in: $output" "$(grep -c ' differs on ' <<<"$output")" "$n"
}

@test "a repeated row, a missing column or table, and having no tables all fail" {
    run -1 db_expect_same "$SOURCE" "$TARGET"
    expect_match output "$output" 'no tables'
    on_both 'create table t (a int, b int)' 'insert into t values (1, 2)'
    db_sql "$SOURCE" 'create table u (a int)'
    db_expect_same "$SOURCE" "$TARGET" "$SCHEMA.t"
    run -1 db_expect_same "$SOURCE" "$TARGET"
    expect_match output "$output" 'no table .*\.u'
    db_sql "$TARGET" 'insert into t values (1, 2)'
    run -1 db_expect_same "$SOURCE" "$TARGET" t
    expect_match output "$output" '1 rows are only on the target' 'a=1, b=2'
    db_sql "$TARGET" 'alter table t drop column b'
    run -1 db_expect_same "$SOURCE" "$TARGET" t
    expect_match output "$output" 'no column b'
}
