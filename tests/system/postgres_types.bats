#!/usr/bin/env bats
# Between PostgreSQL's own types, where the target's column is not the source's.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

@test "values are spelled for the target's type, in the copy, in sets and row by row" {
    pg_sql "$SOURCE" 'create table t (k numeric primary key, s text, yes boolean, a int[], i interval(0), b bytea)' \
        "insert into t values (1.0, E'\\t.', true, '{1}', '1 day', 'a'), (2.00, null, null, null, null, null)"
    pg_sql "$TARGET" 'create table t (k int primary key, s text, yes smallint, a bigint[], i interval, b text)'
    replicate
    expect_rows "$TARGET" 'table t order by k' $'1|\t.|1|{1}|1 day|\\x61 2|||||'
    in_one_batch 'update t set yes = false' 'insert into t (k, yes) values (3.0, true), (4.0, true)' \
        'delete from t where k = 1' 'update t set k = 5.0 where k = 4'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select k, yes from t order by k' '2|0 3|1 5|1'
}

@test "a value that the column would alter stops the applier" {
    local source target good bad number=0
    on_both 'create domain tenths as numeric(3,1)'
    start_channel c
    while IFS='|' read -r source target good bad; do
        number=$((number + 1))
        pg_sql "$SOURCE" "create table t$number (id int primary key, v $source)" "insert into t$number values (1, '$good')"
        pg_sql "$TARGET" "create table t$number (id int primary key, v $target)"
        control "$CHANNEL" sync
        start_applier "a$number" c "tables = t$number"
        control "graphs/g/appliers/a$number" sync
        pg_sql "$SOURCE" "insert into t$number values (2, '$bad')"
        expect_abnormal "graphs/g/appliers/a$number" '\{"id":2\}' 'column v'
        control "graphs/g/appliers/a$number" stop
    done <<'CASES'
numeric|tenths|1.50|1.55
tenths|int|1|1.5
int|numeric(3,-2)|1200|1250
int|oid|1|-1
float8|real|0.5|0.1
text|char(2)|ab|a
text|name|a|aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
json|jsonb|{"a": 1}|{"a": 1, "a": 2}
timetz|timetz(0)|08:00+02|08:00:00.5+02
CASES
}

@test "a type whose alterations cannot be seen coming is refused" {
    local source target
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    while IFS='|' read -r source target; do
        pg_sql "$SOURCE" 'drop table if exists t' "create table t (id int primary key, v $source)"
        pg_sql "$TARGET" 'drop table if exists t' "create table t (id int primary key, v $target)"
        control "$CHANNEL" sync
        refused EINVAL "$APPLIER/control" start
        expect_error "$APPLIER" 'may alter'
    done <<'CASES'
numeric|float8
numeric[]|numeric(4,1)[]
boolean[]|int[]
int|int[]
int[]|int
interval|interval day
timestamp|timestamptz
text|inet
CASES
}
