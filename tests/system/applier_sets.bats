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
