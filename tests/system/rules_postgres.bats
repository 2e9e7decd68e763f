#!/usr/bin/env bats
# Rules between two PostgreSQL servers: its types, the values that it leaves out, and the manual.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"
# shellcheck source=tests/system/rules.bash
source "$BATS_TEST_DIRNAME/rules.bash"

# each_built_in FORMAT: prints FORMAT with the number, type and literal of such lines of values.txt.
each_built_in() {
    awk -F ' ¦ ' -v version="$(server_version)" -v format="$1\n" \
        '/^[0-9]/ && $1 <= version && !/kinds[.]/ { printf format, NR, $2, $3 }' \
        "$BATS_TEST_DIRNAME/values.txt"
}

@test "values of every type come through an expression as they went in" {
    local rules
    pg_sql "$SOURCE" "create table t (id int $(each_built_in ', c%d %s default (%s)'))" \
        'alter table t replica identity full' 'insert into t (id) values (1)'
    mapfile -t rules < <(each_built_in 'set = t: c%d = @%.0s%.0s' | sed -E 's/(c[0-9]+) = @/\1 = \1/')
    replicate "${rules[@]}"
    pg_sql "$SOURCE" 'insert into t (id) values (2)' 'delete from t where id = 1'
    expect_replica
}

@test "on_conflict finds a row without a key whatever its types" {
    pg_sql "$SOURCE" "create table t (id int $(each_built_in ', c%d %s default (%s)'))" \
        'alter table t replica identity full' 'insert into t (id) values (null), (1)'
    replicate 'on_conflict = newer id'
    pg_sql "$SOURCE" 'update t set id = 2 where id is null' 'delete from t where id = 1'
    expect_replica
    expect_equal conflicts "$(<"$APPLIER/conflicts")" ''
}

@test "a result that the server would cut stops the applier, until the hinted rule follows" {
    pg_sql "$SOURCE" 'create table t (id int primary key, name varchar(3))'
    replicate "set = t: name = name || '  '" 'rename = public.t.name -> title'
    pg_sql "$SOURCE" "insert into t values (7, 'abc')"
    expect_abnormal "$APPLIER" 'title has a value that is too long'
    grep -o 'set = .*' "$APPLIER/error" >>"$APPLIER/config"
    control "$APPLIER" restart
    expect_target 'table t' '7|abc'
}

@test "a value that PostgreSQL does not send is left alone, or asked for" {
    db_sql "$SOURCE" 'create table t (id int primary key, n int, body text)' \
        'alter table t alter body set storage external' "insert into t values (1, 1, repeat('a', 9000))"
    replicate 'set = t: body = upper(body)' 'where = t: id < 10'
    db_sql "$SOURCE" 'update t set n = 2'
    expect_target 'select n, length(body), substr(body, 1, 2) from t' '2|9000|AA'

    echo 'where = t: n > 0' >>"$APPLIER/config"
    control "$APPLIER" restart
    db_sql "$SOURCE" 'update t set n = 0' 'update t set n = 3'
    expect_abnormal "$APPLIER" 'did not send all the values' 'before = full'

    echo 'before = full' >>"$CHANNEL/config"
    control "$CHANNEL" prepare
    copy_anew t
    expect_target 'select n from t' 3
    db_sql "$SOURCE" 'update t set n = 0'
    expect_target 'select count(*) from t' 0
}

@test "a where outside the key needs no old rows, and makes no conflicts" {
    db_sql "$SOURCE" 'create table t (id int primary key, status text)' \
        "insert into t select n, case when n % 2 = 0 then 'draft' else 'new' end from generate_series(1, 8) n"
    replicate "where = public.t: status <> 'draft'"
    in_one_batch "insert into t values (9, 'new'), (10, 'draft')" "update t set status = 'draft' where id in (1, 2, 9)" \
        "update t set status = 'paid' where id in (3, 4, 9)" 'delete from t where id in (5, 6, 10)' \
        "update t set id = id * 10, status = 'moved' where id in (7, 8)"
    expect_target 'table t order by id' '3|paid 4|paid 9|paid 70|moved 80|moved'
    expect_equal conflicts "$(<"$APPLIER/conflicts")" ''
}

@test "the manual's rules do what it says" {
    local rules
    mapfile -t rules < <(awk '/^```/ { inside = /ini/; next } inside' "$BATS_TEST_DIRNAME/../../docs/rules.md")
    pg_sql "$SOURCE" 'create table customers (id int primary key, email text, password text)' \
        "insert into customers values (1, 'Zoë@Example.org', 'secret')" \
        'create table orders (id int primary key, status text, total numeric(8, 2), note text,
            placed timestamptz)' \
        "insert into orders values (1, 'draft', 5, '', now()),
            (2, 'paid', 19.90, 'leave it at the door', '2027-01-02 00:30+02')"
    replicate "${rules[@]}"
    expect_rows "$TARGET" 'table crm.clients' '1|zoë@example.org'
    expect_rows "$TARGET" 'select id, amount, note, region, day + 1 from staging.orders' \
        '2|23.68|leave it a|eu|2027-01-02'
    expect_equal 'rules read back' "$(tail -n +3 "$APPLIER/config")" "$(printf '%s\n' "${rules[@]}")"
}
