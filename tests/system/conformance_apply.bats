#!/usr/bin/env bats
# On every target, applying a backlog as sets gives what the source got row by row, or names the row.

# engines: postgres-postgres mysql-postgres postgres-mysql mariadb-mysql postgres-mariadb mysql-mariadb postgres-sqlite mariadb-sqlite
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/histories.bash
source "$BATS_TEST_DIRNAME/histories.bash"

create_large_bodies() {
    db_sql "$SOURCE" 'create table t (id int primary key, n int, body text)' &&
        if_postgres 'alter table t alter body set storage external' &&
        db_sql "$SOURCE" "insert into t values (1, 0, repeat('a', 9000)), (2, 0, repeat('b', 9000))"
}

# expect_histories COMMAND: compares the tables after each of several random batches.
expect_histories() {
    local round
    for round in $(seq "${HISTORY_ROUNDS:-4}"); do
        echo "round $round"
        random_history "$round" $((round % 3 * 30 + 10)) "$1" | in_one_batch
        expect_replica
    done
}

@test "F8: an update that omits a large value keeps it, also after an insert in the same batch" {
    create_large_bodies
    replicate
    in_one_batch "insert into t values (3, 0, repeat('c', 9000))" 'update t set body = null where id = 2' \
        'update t set n = 1'
    expect_replica
}

@test "F42: a chain of key changes carries a large value along" {
    create_large_bodies
    replicate
    in_one_batch 'begin; update t set id = 3 where id = 2; update t set id = 2 where id = 1; commit'
    expect_replica
}

@test "F41: two rows swap a unique value" {
    on_both 'create table t (id int primary key, seat int not null unique)'
    db_sql "$SOURCE" 'insert into t values (1, 10), (2, 20)'
    replicate
    in_one_batch 'begin; update t set seat = 99 where id = 1; update t set seat = 10 where id = 2;
        update t set seat = 20 where id = 1; commit'
    expect_replica
}

@test "F45: the target's own cascades remove just the rows that the source's did" {
    on_both 'create table shelves (id int primary key, label varchar(9))' 'create table boxes (id int primary key,
        shelf int, foreign key (shelf) references shelves (id) on delete cascade)'
    db_sql "$SOURCE" "insert into shelves values (1, 'a'), (2, 'b'), (4, 'd')" \
        'insert into boxes values (10, 1), (20, 2), (40, 4)'
    replicate
    in_one_batch "update shelves set label = 'z' where id = 1" "insert into shelves values (3, 'c')" \
        'update boxes set shelf = 3 where id = 20' 'delete from shelves where id in (2, 4)'
    expect_replica
    expect_rows "$TARGET" 'select * from boxes order by id' '10|1 20|3'
}

@test "of a keyless table's like rows just one changes, and only an exact match" {
    db_sql "$SOURCE" 'create table t (id int, word varchar(9), ratio float4)' \
        "insert into t values (1, 'a', 0.1), (1, 'a', 0.1), (1, 'a', 0.1), (null, null, null), (null, null, null),
            (2, 'B', 0), (2, 'b ', 0), (2, 'b', 0)"
    send_old_rows t
    replicate
    in_one_batch "delete from t $(one_row t 'id = 1')" "update t set word = 'z' $(one_row t 'id = 1')" \
        "update t set id = 3 $(one_row t 'id is null')" 'delete from t where ascii(word) = 98 and length(word) = 1'
    expect_replica
    expect_rows "$TARGET" 'select count(*) from t' 6
}

@test "a truncate takes its place among the changes of a batch" {
    create_keyless t
    insert_ids 1
    replicate
    in_one_batch 'insert into t values (2)' 'truncate t' 'insert into t values (3)'
    expect_replica
    control "$APPLIER" restart
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id from t' 3
}

@test "random histories give the source's rows" {
    create_history_tables
    history_tables | grep seats | db_sql "$TARGET"
    replicate
    expect_histories random_change
}

@test "random histories with cascades give the source's rows, in created tables" {
    family_tables | db_sql "$SOURCE"
    replicate
    expect_histories random_family_change
}

@test "random histories with cascades give the source's rows, under the same foreign keys" {
    on_both "$(family_tables)"
    replicate
    expect_histories random_family_change
}

@test "a missing row stops at its transaction, with all before it applied and nothing of it" {
    # On MySQL, each of these statements would commit by itself.
    local -A ddl=([postgres]='alter table u add n int; truncate u;')
    db_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 0)' \
        'create table u (id int primary key)' 'insert into u values (7)'
    replicate
    db_sql "$TARGET" 'delete from t'
    in_one_batch 'insert into t values (2, 0)' \
        "begin; insert into t values (3, 0); ${ddl[$SOURCE_ENGINE]} update t set n = 1 where id = 1; commit" \
        'insert into t values (4, 0)'
    refused ENOENT "$APPLIER/control" sync
    expect_abnormal "$APPLIER" "trx 2 at $(changes 'select(.offset == 2).position')" '[. ]t\b' '"id":1'
    expect_equal stuck_trx "$(status_of "$APPLIER" stuck_trx)" 2
    expect_rows "$TARGET" 'select id from t union all select id from u order by 1' '2 7'
    db_sql "$TARGET" 'insert into t values (1, 0)'
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "a duplicate key is named, although the row comes and goes within a batch" {
    db_sql "$SOURCE" 'create table t (id int primary key, word text)'
    replicate
    db_sql "$TARGET" "insert into t values (1, 'theirs')"
    in_one_batch "insert into t values (1, 'private')" 'delete from t' 'insert into t values (2, null)'
    refused EEXIST "$APPLIER/control" sync
    expect_abnormal "$APPLIER" '"id":1'
    expect_no_match error "$(<"$APPLIER/error")" 'private|theirs'
    expect_rows "$TARGET" 'select * from t' '1|theirs'
    db_sql "$TARGET" 'delete from t'
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "a reader of the target sees all of a transaction of many batches, or nothing" {
    local both='select (select count(*) from debits), count(*) from credits where id = 2'
    db_sql "$SOURCE" 'create table debits (id int primary key, pad text)' 'create table credits (id int primary key)'
    replicate
    db_sql "$TARGET" 'insert into credits values (1)'
    # shellcheck disable=SC2016
    start_shell reader 'while ((SECONDS < 300)); do echo "$2;"; sleep 0.01; done | db_sql "$1"' "$TARGET" "$both"
    wait_for_match "$SANDBOX/reader.out" '^0\|0$'
    db_sql "$SOURCE" "begin; insert into debits select n, repeat('x', 1000) from $(numbers 12000);
        insert into credits values (1), (2); commit"
    refused EEXIST "$APPLIER/control" sync
    expect_rows "$TARGET" "select trx_id from $POSITION_TABLE" 0
    db_sql "$TARGET" 'delete from credits'
    wait_for_match "$SANDBOX/reader.out" '^12000\|1$'
    expect_equal 'what the reader saw' "$(uniq "$SANDBOX/reader.out" | paste -sd ' ')" '0|0 12000|1'
}
