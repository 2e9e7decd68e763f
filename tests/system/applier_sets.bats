#!/usr/bin/env bats
# Applying a backlog as sets gives what applying it row by row does.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

create_large_bodies() {
    pg_sql "$SOURCE" 'create table t (id int primary key, n int, body text)' \
        'alter table t alter body set storage external' \
        "insert into t values (1, 0, repeat('a', 9000)), (2, 0, repeat('b', 9000))"
}

@test "many changes to a row become one" {
    pg_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 0)'
    replicate
    seq -f 'update t set n = %g;' 50 | in_one_batch
    expect_replica
    expect_rows "$TARGET" 'select ctid from t' '(0,2)'
}

@test "an update that omits a large value keeps it, also after an insert in the same batch" {
    create_large_bodies
    replicate
    in_one_batch "insert into t values (3, 0, repeat('c', 9000))" 'update t set body = null where id = 2' \
        'update t set n = 1'
    expect_replica
}

@test "a chain of key changes carries a large value along" {
    create_large_bodies
    replicate
    in_one_batch 'update t set id = 3 where id = 2; update t set id = 2 where id = 1'
    expect_replica
}

@test "two rows swap a unique value" {
    on_both 'create table t (id int primary key, seat int not null unique)'
    pg_sql "$SOURCE" 'insert into t values (1, 10), (2, 20)'
    replicate
    in_one_batch 'update t set seat = 99 where id = 1; update t set seat = 10 where id = 2;
        update t set seat = 20 where id = 1'
    expect_replica
}

@test "two rows swap a deferrable key, in a created table and in an existing one" {
    local columns='(id int primary key deferrable, car text)'
    on_both "create table existing $columns" 'alter table existing replica identity full'
    pg_sql "$SOURCE" "create table created $columns" 'alter table created replica identity full' \
        "insert into created values (1, 'red'), (2, 'blue')" 'insert into existing table created'
    replicate
    in_one_batch 'update created set id = 3 - id' 'update existing set id = 3 - id'
    expect_replica
}

@test "random histories give the source's rows, in sets and row by row" {
    local tables=(plain moving whole seats bag big_bag) round database table
    pg_sql target 'create database singly'
    for database in "$SOURCE" "$TARGET" target/singly; do
        pg_sql "$database" <"$BATS_TEST_DIRNAME/histories.sql"
    done
    force_row_by_row target/singly "${tables[@]}"
    connect singly target/singly
    create graphs/g/appliers/singly 'channel = c' 'target = singly'
    replicate
    control graphs/g start
    control graphs/g sync

    local contents=()
    for table in "${tables[@]}"; do
        contents+=("select '$table', id, n, md5(body) from $table order by 2, 3, 4")
    done
    for round in $(seq "${HISTORY_ROUNDS:-12}"); do
        echo "round $round"
        in_one_batch "call make_history(1.0 / $round, $((round % 3 * 30 + 10)))"
        control graphs/g sync
        pg_sql "$SOURCE" "${contents[@]}" >"$BATS_TEST_TMPDIR/expected"
        pg_sql "$TARGET" "${contents[@]}" | diff "$BATS_TEST_TMPDIR/expected" -
        pg_sql target/singly "${contents[@]}" | diff "$BATS_TEST_TMPDIR/expected" -
    done
    expect_rows target/singly 'select lower(op) from fired order by n' \
        "$(changes '.op | select(. != "truncate")')"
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

@test "a refused change stops at its transaction, with all before it applied and nothing of it" {
    pg_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 0)'
    replicate
    pg_sql "$TARGET" 'delete from t'
    in_one_batch 'insert into t values (2, 0)' 'insert into t values (3, 0); update t set n = 1 where id = 1' \
        'insert into t values (4, 0)'
    refused ENOENT "$APPLIER/control" sync
    expect_abnormal "$APPLIER" 'trx 2 at [0-9A-F]+/' public.t '"id":1'
    expect_equal stuck_trx "$(status_of "$APPLIER" stuck_trx)" 2
    expect_rows "$TARGET" 'select id from t' 2
    pg_sql "$TARGET" 'insert into t values (1, 0)'
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "a row that comes and goes within a batch does not hide a duplicate key" {
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    replicate
    pg_sql "$TARGET" 'insert into t values (1)'
    in_one_batch 'insert into t values (1)' 'delete from t'
    refused EEXIST "$APPLIER/control" sync
    expect_rows "$TARGET" 'table t' 1
}
