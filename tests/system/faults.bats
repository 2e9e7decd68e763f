#!/usr/bin/env bats
# Servers that go away or hang. Channels and appliers say so, and recover by themselves.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

setup() {
    common_setup
    pg_sql "$SOURCE" 'create table t (id int)' 'alter table t replica identity full' 'insert into t values (0)'
    replicate
}

disconnect() {
    pg_sql "$1" "select pg_terminate_backend(pid) from pg_stat_activity
        where datname = current_database() and application_name ~ 'cdcfs'"
}

@test "a target connection that is cut inside a transaction repeats nothing" {
    session_open "$TARGET" 'begin; lock t in share mode'
    pg_sql "$SOURCE" 'insert into t values (1)'
    wait_for_blocked "$TARGET" 1
    disconnect "$TARGET"
    session_run rollback
    wait_until 60 prints 2 pg_sql "$TARGET" 'select count(*) from t'
    expect_replica
}

@test "a stream that is cut while a large transaction passes repeats nothing" {
    pg_sql "$SOURCE" 'insert into t select generate_series(1, 60000)'
    disconnect "$SOURCE"
    wait_for_status "$CHANNEL" next_offset 60001
    wait_for_status "$CHANNEL" state normal
    expect_replica
    expect_equal next_trx "$(status_of "$CHANNEL" next_trx)" 2
}

@test "sync succeeds at once after idle connections were cut" {
    disconnect "$TARGET"
    pg_sql "$SOURCE" 'insert into t values (1)'
    expect_replica
}

@test "while the target hangs, sync can be interrupted, and stop and unmounting work" {
    session_open "$TARGET" 'begin; lock t in share mode'
    pg_sql "$SOURCE" 'insert into t values (1)'
    # shellcheck disable=SC2016
    process_start sync bash -c 'echo sync >"$0"' "$MNT/$APPLIER/control"
    wait_until 60 grep -q '^waiting_on .*target' "$APPLIER/status"
    process_signal sync TERM
    process_expect sync 143
    control "$APPLIER" stop
    mount_stop
    session_run rollback
    mount_start
    control "$APPLIER" start
    expect_replica
}
