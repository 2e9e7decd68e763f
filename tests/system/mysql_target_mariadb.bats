#!/usr/bin/env bats
# A target's settings that only MariaDB has, or can change.

# engines: postgres-mariadb
# shellcheck source=tests/system/mysql_target.bash
source "$BATS_TEST_DIRNAME/mysql_target.bash"

@test "sync returns only once the log is on the disk, for an ordinary account too" {
    local mode
    restart_target --innodb-flush-method=fsync --innodb-flush-log-at-trx-commit=1
    create_simple
    use_account 'all on grdl.*' "all on ${TARGET#*/}.*"
    replicate
    for mode in 1 2 0; do
        my_sql target "set global innodb_flush_log_at_trx_commit = $mode"
        db_sql "$SOURCE" 'update t set n = n + 1'
        control "$APPLIER" sync
        control "$APPLIER" stop
        my_crash target
        # Without the binary log, recovery keeps only what InnoDB's own log has as committed.
        my_start target --skip-log-bin --tc-heuristic-recover=ROLLBACK
        db_expect_same "$SOURCE" "$TARGET"
        my_crash target
        sed -i '/skip-log-bin\|heuristic/d' "$SANDBOX/target.my/options"
        my_start target
        control "$APPLIER" start
    done
}

@test "tables whose names differ in case alone are refused where the server folds them" {
    db_sql "$SOURCE" 'create table "Up" (id int primary key)' 'create table up (id int primary key)' \
        'insert into "Up" values (1)' 'insert into up values (2)'
    my_sql target "drop database ${TARGET#*/}" 'drop database if exists grdl'
    on_close my_sql target 'drop database grdl'
    restart_target --lower-case-table-names=1
    expect_refusal 'are the same name on the target'
    replicate 'exclude = public.up'
    db_sql "$SOURCE" 'insert into "Up" values (3)'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select * from up' '1 3'
    rmdir "$APPLIER"
    create "$APPLIER" 'channel = c' 'target = target' 'exclude = public.Up' 'copy = replace'
    run ! control "$APPLIER" start
    expect_error "$APPLIER" 'are the same name on the target'
}
