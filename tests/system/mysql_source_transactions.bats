#!/usr/bin/env bats
# Transactions as the binlog has them: rolled back in part, prepared, compressed or large.

# engines: mysql-sqlite mariadb-sqlite
# shellcheck source=tests/system/mysql_source.bash
source "$BATS_TEST_DIRNAME/mysql_source.bash"

# MySQL with GTIDs refuses transactions that write tables of several engines.
# shellcheck disable=SC2034
SOURCE_OPTIONS=(--loose-gtid-mode=OFF --loose-enforce-gtid-consistency=OFF)

# prepare XID SQL: prepares a transaction, and disconnects.
prepare() {
    sql "xa start $1" "$2" "xa end $1" "xa prepare $1" && wait_until 60 prints 0 sql \
        "select count(*) from information_schema.processlist where db = database() and id <> connection_id()"
}

@test "rows that are logged and then rolled back to a savepoint never appear" {
    create_tables t
    sql 'create table m (id int primary key) engine = MyISAM'
    replicate
    sql <<'SQL'
begin; insert into t values (1, 0); savepoint a; insert into t values (90, 0); insert into m values (1);
    savepoint b; insert into t values (91, 0); rollback to A; insert into t values (2, 0);
    savepoint `é b`; insert into t values (92, 0); rollback to `E B`; insert into t values (93, 0);
    rollback to `é b`; commit;
begin; savepoint first; insert into t values (94, 0); insert into m values (2); rollback to first;
    insert into t values (3, 0); commit;
begin; insert into t values (4, 0); savepoint s; insert into t values (5, 0); savepoint s;
    insert into t values (95, 0); insert into m values (3); rollback to s; commit;
begin; insert into t values (96, 0); insert into m values (4); rollback;
SQL
    ! is_mariadb || expect_match binlog "$(my_binlog_events "$SOURCE")" 'ROLLBACK TO'
    expect_events 'insert:m:1 insert:t:1 insert:t:2 insert:m:2 insert:t:3 insert:m:3 insert:t:4 insert:t:5 insert:m:4'
    expect_replica
}

@test "F29: XA rows count at their commit, across a kill, a rotation and a purge" {
    create_tables t
    replicate
    prepare "'no'" 'insert into t values (1, 0)'
    prepare "'yes'" 'insert into t values (2, 0)'
    expect_events ''
    mount_kill_and_start
    sql "xa rollback 'no'" 'insert into t values (3, 0)' 'flush binary logs'
    expect_events insert:t:3
    control "$CHANNEL" stop
    purge_old_files
    sql "xa commit 'yes'"
    control "$CHANNEL" start
    expect_events 'insert:t:3 insert:t:2'
    expect_replica
    expect_equal 'prepared transactions on disk' "$(find "$MNT.state" -path '*/xa/*')" ''
}

@test "XA in one phase, empty, with a savepoint, with odd ids, and with an id that is used again" {
    create_tables t other
    start_channel c 'tables = t'
    sql <<'SQL'
xa start 'x'; insert into t values (1, 0); xa end 'x'; xa commit 'x' one phase;
xa start 'x'; insert into t values (90, 0); xa end 'x'; xa rollback 'x';
xa start 'x'; xa end 'x'; xa prepare 'x'; xa commit 'x';
xa start 'x'; select count(*) from t for update; xa end 'x'; xa prepare 'x'; xa commit 'x';
xa start 'x'; update t set v = 0; xa end 'x'; xa prepare 'x'; xa commit 'x';
xa start 'x'; savepoint s; insert into t values (93, 0); rollback to s; xa end 'x'; xa prepare 'x'; xa commit 'x';
xa start 'x'; insert into other values (1, 0); xa end 'x'; xa prepare 'x'; xa commit 'x';
xa start 'x'; insert into t values (91, 0); xa end 'x'; xa prepare 'x'; xa rollback 'x';
xa start 'x'; insert into t values (2, 0); savepoint s; insert into t values (92, 0); rollback to s;
    xa end 'x'; xa prepare 'x'; xa commit 'x';
SQL
    prepare "x'00ff27', 'b', 7" 'insert into t values (4, 0)'
    prepare "x'00ff27', 'c', 7" 'insert into t values (3, 0)'
    expect_events 'insert:t:1 insert:t:2'
    sql "xa commit x'00ff27', 'c', 7" "xa commit x'00ff27', 'b', 7"
    prepare "x'00ff27', 'b', 7" 'insert into t values (5, 0)'
    control "$CHANNEL" sync
    mount_kill_and_start
    sql "xa commit x'00ff27', 'b', 7"
    expect_ids 5
}

@test "XA that was prepared before the channel began is a gap if it commits" {
    create_tables t
    prepare "'no'" 'insert into t values (1, 0)'
    prepare "'yes'" 'insert into t values (2, 0)'
    replicate
    sql "xa rollback 'no'"
    expect_events ''
    sql "xa commit 'yes'"
    expect_events gap:t
    expect_replica
}

@test "XA that is prepared while a copy starts, or while its table is added, arrives once" {
    create_keyless t
    create_tables later
    start_channel c 'tables = t'
    prepare "'x'" 'insert into t values (1); insert into later values (1, 0)'
    echo 'tables = later' >>"$CHANNEL/config"
    control "$CHANNEL" reload
    start_applier a c
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select count(*) from t' 0
    sql "xa commit 'x'"
    expect_replica
}

@test "F32: compression that is switched on in mid-stream changes no event" {
    sql 'create table memos (id int primary key, body mediumtext)'
    replicate
    if is_mariadb; then
        set_global log_bin_compress 1
        set_global log_bin_compress_min_len 10
    else
        set_global binlog_transaction_compression 1
    fi
    sql "insert into memos values (1, repeat('m', 900)), (2, repeat('n', 900000))" \
        "begin; update memos set body = repeat('o', 900) where id = 1; delete from memos where id = 2; commit" \
        'alter table memos add column seen int'
    prepare "'x'" "insert into memos values (3, repeat('x', 900), 1)"
    sql "xa commit 'x'"
    expect_match binlog "$(my_binlog_events "$SOURCE")" \
        "$(by_flavour Transaction_payload 'Update_rows_compressed.*Query_compressed')"
    expect_equal events "$(changes '[.op, (.before.body, .after.body | length)]')" \
        '["insert",0,900] ["insert",0,900000] ["update",900,900] ["delete",900000,0] ["insert",0,900]'
    expect_equal ddl "$(jq -r 'select(.op == "ddl").sql' "$CHANNEL/history")" 'alter table memos add column seen int'
    expect_replica
    control "$CHANNEL" restart
    sql 'delete from memos where id = 1'
    expect_equal letters "$(changes '(.after // .before).body[:1]')" 'm n o n x o'
}

@test "an ALTER is one event, and one that fails is none, also if it is logged in two phases" {
    create_tables t
    start_channel c
    ! is_mariadb || set_global binlog_alter_two_phase 1
    sql 'insert into t values (1, 0), (2, 0)' 'alter table t add w int'
    run -1 sql 'alter table t add x int, add unique (v)'
    sql 'insert into t values (3, 0, 0)'
    expect_ids 3
    expect_equal ddl "$(jq -c 'select(.op == "ddl") | .columns | map(.name)' "$CHANNEL/history")" '["id","v","w"]'
}

@test "the queries that a server logs beside rows, and its sequences, are no events" {
    create_tables t
    ! is_mariadb || sql 'create sequence s nocache'
    replicate
    sql "set $(by_flavour binlog_rows_query_log_events binlog_annotate_row_events) = 1" \
        "insert into t values ($(by_flavour 1 'nextval(s)'), 0)" 'create table u as select * from t'
    expect_events 'insert:t:1 insert:u'
    expect_replica t u
}

@test "a large transaction passes in bounded memory, and so does its large part that is rolled back" {
    sql 'create table t (id int primary key, body longblob)' 'create table m (id int) engine = MyISAM'
    start_channel c 'tables = t'
    sql begin "insert into t select n, repeat('s', 100000) from $(numbers 1000) order by n" 'savepoint s' \
        'insert into m values (1)' 'delete from t where id < 100' 'rollback to s' \
        "insert into t values (1001, '')" commit
    control "$CHANNEL" sync
    expect_equal next_offset "$(status_of "$CHANNEL" next_offset)" 1002
    [[ ${CDCFS_SANITIZED:-} ]] || (($(mount_peak_kb) < 50000)) || fail "it took $(mount_peak_kb) KiB"
    expect_equal 'the last row' "$(tail -n 1 "$CHANNEL/history" | jq -c '[.trx, .after.id]')" '[1,1001]'
}
