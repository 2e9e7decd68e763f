#!/usr/bin/env bats
# Positions on the source, in the log and on the target never make a change vanish or repeat.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

# The WAL writer is slowed, so that an asynchronous commit stays in memory.
setup_file() {
    common_setup_file wal_writer_delay=1s
}

# Without a key, a repeated insert shows as a second row.
setup() {
    common_setup
    pg_sql "$SOURCE" 'create table t (id int)' 'alter table t replica identity full'
}

insert() {
    printf 'insert into t values (%s);\n' "$@" | pg_sql "$SOURCE"
}

slot_name() {
    pg_sql "$SOURCE" 'select slot_name from pg_replication_slots where not temporary'
}

slot_has_reached() {
    prints t pg_sql "$SOURCE" "select confirmed_flush_lsn >= '$1' from pg_replication_slots"
}

expect_gap() {
    refused ENOTRECOVERABLE "$MNT/$CHANNEL/control" start
    expect_error "$CHANNEL" gap skip-gap "$@"
}

@test "a killed applier's commit that lands after its successor's start is not repeated" {
    replicate
    pg_sql "$TARGET" "create function stall() returns trigger language plpgsql
            as 'begin perform pg_advisory_xact_lock(1); return null; end'" \
        'create constraint trigger stall after insert on t initially deferred for each row execute function stall()' \
        'alter table t enable always trigger stall'
    session_open "$TARGET" 'select pg_advisory_lock(1)'
    insert 1
    wait_for_blocked "$TARGET" 1
    mount_kill_and_start
    wait_for_blocked "$TARGET" 2
    session_run 'select pg_advisory_unlock(1)'
    insert 2
    expect_replica
}

@test "a restored state directory is a gap for the channel, and stale for the applier" {
    replicate
    mount_stop
    cp -a "$MNT.state" "$MNT.backup"
    mount_start
    insert 1
    expect_replica
    wait_until 60 slot_has_reached "$(changes .position)"
    mount_stop
    rm -r "$MNT.state"
    mv "$MNT.backup" "$MNT.state"
    mount_start
    expect_abnormal "$CHANNEL" gap
    expect_abnormal "$APPLIER" "not in this channel's log"
    expect_rows "$TARGET" 'table t' 1
}

@test "F33: a slot that is dropped, or made anew, is a gap until skip-gap" {
    local slot
    replicate
    insert 1
    expect_replica
    slot=$(slot_name)
    control "$CHANNEL" stop
    insert 2
    wait_until 60 pg_sql "$SOURCE" "select pg_drop_replication_slot('$slot')"
    expect_gap 'is gone'
    pg_sql "$SOURCE" "select pg_create_logical_replication_slot('$slot', 'pgoutput')"
    insert 3
    expect_gap "$(status_of "$CHANNEL" position)" \
        "$(pg_sql "$SOURCE" 'select confirmed_flush_lsn from pg_replication_slots')"
    expect_rows "$TARGET" 'table t' 1

    control "$CHANNEL" skip-gap
    insert 4
    expect_equal ops "$(changes .op)" 'insert gap insert'
    expect_replica
}

@test "a source on a new timeline is a gap, although its slot is there" {
    start_channel c
    control "$CHANNEL" stop
    pg_stop source
    touch "$SANDBOX/source.pg/data/recovery.signal"
    pg_start source restore_command=false
    wait_until 60 prints f pg_sql source 'select pg_is_in_recovery()'
    expect_gap timeline
}

@test "a source restored from a cold backup is a gap, also once its WAL has grown past the log" {
    local data=$SANDBOX/source.pg/data
    start_channel c
    control "$CHANNEL" stop
    pg_stop source
    cp -a "$data" "$data.backup"
    pg_start source
    control "$CHANNEL" start
    insert 1
    expect_ids 1
    control "$CHANNEL" stop
    pg_crash source
    rm -r "$data"
    mv "$data.backup" "$data"
    pg_start source
    insert 7
    pg_sql "$SOURCE" 'insert into t select generate_series(8, 5000)'

    run control "$CHANNEL" start
    expect_abnormal "$CHANNEL" gap
    expect_equal rows "$(jq .after.id "$CHANNEL/history")" 1
}

@test "F34: a quiet channel lets go of a busy server's WAL, and takes that for no gap" {
    local database
    start_channel c 'tables = public.t'
    insert 1
    for database in "$SOURCE" source; do
        pg_sql "$database" 'create table noise (n int)' 'insert into noise select generate_series(1, 20000)'
        wait_until 60 slot_has_reached "$(pg_sql source 'select pg_current_wal_flush_lsn()')"
    done
    mount_kill_and_start
    insert 2
    expect_ids 2
}

@test "what sync has answered for survives a crash of a target that commits asynchronously" {
    pg_sql "$TARGET" "alter database ${TARGET#*/} set synchronous_commit = off" \
        "create table t (id int, mode text default current_setting('synchronous_commit'))"
    replicate
    insert 1
    control "$APPLIER" sync
    control "$APPLIER" stop
    pg_crash target
    pg_start target
    expect_rows "$TARGET" "select id, mode <> 'off' from t" '1|t'
}

@test "sync covers asynchronous commits on an idle source, for a role without privileges" {
    local id
    new_role "$SOURCE" replication
    pg_sql "$SOURCE" "alter table t owner to $ROLE" "alter database ${SOURCE#*/} set synchronous_commit = off"
    create connections/source "url = $ROLE_URL"
    replicate
    # Longer than a channel waits for data, so that only its own commit can bring the rows.
    on_close pg_sql source 'alter system reset wal_writer_delay' 'select pg_reload_conf()'
    pg_sql source "alter system set wal_writer_delay = '10s'" 'select pg_reload_conf()'
    for id in 1 2 3 4 5; do
        insert "$id"
        control "$APPLIER" sync
        expect_rows "$TARGET" 'select count(*) from t' "$id"
    done
}

@test "a start that waits for a writer in another database names it, and times out" {
    session_open source 'begin; select txid_current()'
    create "$CHANNEL" 'source = source'
    refused ETIMEDOUT "$CHANNEL/control" start 3>&- &
    wait_until 60 grep -q "^waiting_on .*pid $SESSION_PID" "$CHANNEL/status"
    wait $!
    expect_error "$CHANNEL" "pid $SESSION_PID" 'database postgres'
    expect_equal state "$(status_of "$CHANNEL" state)" not-started
    expect_rows "$SOURCE" 'select slot_name from pg_replication_slots union select pubname from pg_publication' ''
    session_run commit
    control "$CHANNEL" start
}

@test "channels of like names, on one mount or two, each get their own slot" {
    local name first=$MNT
    for name in c My-Chan my_chan "$(printf 'X%.0s' {1..32})"; do
        start_channel "$name"
    done
    mount_new
    connect source "$SOURCE"
    start_channel c
    insert 1
    expect_rows source "select count(*) from pg_replication_slots where slot_name ~ '^cdcfs_'" 5
    expect_ids 1
    MNT=$first expect_ids 1
}
