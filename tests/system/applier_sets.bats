#!/usr/bin/env bats
# How a backlog is applied to PostgreSQL: as sets, or row by row where triggers fire.

# engines: postgres-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/histories.bash
source "$BATS_TEST_DIRNAME/histories.bash"

@test "many changes to a row become one" {
    pg_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 0)'
    replicate
    seq -f 'update t set n = %g;' 50 | in_one_batch
    expect_replica
    expect_rows "$TARGET" 'select ctid from t' '(0,2)'
}

@test "a few inserts and many, which go different ways, arrive alike" {
    pg_sql "$SOURCE" 'create table few (id int generated always as identity primary key, a text,
        b varchar(9), c bit(3), d int[], e bytea, f jsonb, g real, h xml, i char(4))' \
        'create table many (like few including all)'
    replicate
    in_one_batch <<'SQL'
insert into few (a, b, c, d, e, f, g, h, i) values
    (e'\\N\t\\.\n"é', 'NULL', '101', '[0:1]={1,null}', '\x005c', '{"a": "\\"}', '-0', 'a<b/>', 'x'),
    (null, '', null, '{}', '', 'null', 'NaN', null, '');
insert into many (a, b, c, d, e, f, g, h, i) select a, b, c, d, e, f, g, h, i from few, generate_series(1, 500);
SQL
    expect_replica
}

@test "among the sets of many tables, one that misses its row keeps all from the target" {
    seq 300 | sed 's/.*/create table t& (id int primary key, n int); insert into t& values (1, 0);/' |
        pg_sql "$SOURCE"
    replicate
    pg_sql "$TARGET" 'delete from t290'
    {
        echo 'begin;'
        seq 300 | sed 's/.*/update t& set n = 1; insert into t& values (2, 2);/'
        echo 'commit;'
    } | in_one_batch
    expect_abnormal "$APPLIER" 'cannot update the row \{"id":1\} of public.t290 '
    expect_rows "$TARGET" 'table t1 union all table t300' '1|0 1|0'
    pg_sql "$TARGET" 'insert into t290 values (1, 0)'
    control "$APPLIER" restart
    expect_replica
}

@test "a reader of the target never sees part of a transaction" {
    pg_sql "$SOURCE" 'create table debits (id int primary key, pad text)' \
        'create table credits (like debits including all)'
    replicate
    # The first table's rows fill several batches, which are written before the second's lock is met.
    session_open "$TARGET" 'begin; lock credits in share mode'
    pg_sql "$SOURCE" "insert into debits select generate_series(1, 20000), repeat('x', 1000);
        insert into credits values (1)"
    wait_for_blocked "$TARGET" 1
    expect_rows "$TARGET" "select count(*), pg_relation_size('debits') > 10e6 from debits" '0|t'
    expect_rows "$TARGET" "select trx_id from $POSITION_TABLE" 0
    session_run rollback
    expect_replica
}

@test "triggers that fire see every change of random histories, in order" {
    local round
    create_history_tables
    history_tables | pg_sql "$TARGET"
    force_row_by_row "$TARGET" "${HISTORY_TABLES[@]}"
    replicate
    for round in $(seq "${HISTORY_ROUNDS:-4}"); do
        random_history "$round" 50 random_change | in_one_batch
        expect_replica
    done
    expect_rows "$TARGET" 'select lower(op) from fired order by n' "$(changes '.op | select(. != "truncate")')"
}
