#!/usr/bin/env bats
# A channel's states and verbs, its checks, and what it does when the source loses changes.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

expect_state() {
    wait_for_status channels/c state "$1" &&
        expect_equal 'first line of status' "$(head -n 1 channels/c/status)" "state $1" &&
        expect_equal "verbs when $1" "$(xargs <channels/c/control)" "$2"
}

# Prints how many slots, publications, event triggers and schemas cdcfs has on the source.
made_on_source() {
    sql "select (select count(*) from pg_replication_slots where database = current_database()),
        (select count(*) from pg_publication), (select count(*) from pg_event_trigger),
        (select count(*) from pg_namespace where nspname ~ '^cdcfs')"
}

slot_name() {
    sql 'select slot_name from pg_replication_slots where database = current_database()'
}

# Runs the statements that precheck gives as hints.
follow_hints() {
    sed -n 's/^ *hint: \(.*;\).*/\1/p' channels/c/precheck | sql
}

# Leaves a channel stopped, an applier running, and a row on the source that neither has.
stop_with_a_change_pending() {
    add_tables t u
    start_channel c
    start_applier a c
    sql "insert into t values (1)"
    expect_replica
    control channels/c stop
    wait_until 60 prints f sql "select active from pg_replication_slots
        where slot_name = '$(slot_name)'"
    sql "insert into t values (2)"
}

# expect_gap_until_skipped CAUSE [PATTERN...]
expect_gap_until_skipped() {
    refused ENOTRECOVERABLE channels/c/control start
    expect_match error "$(<channels/c/error)" "gap: .*$1" 'hint: .*skip-gap' "${@:2}"
    expect_equal 'events before skip-gap' "$(changes)" insert:t:1
    control channels/c skip-gap
    commit_sql "insert into t values (3)"
    expect_equal events "$(changes)" 'insert:t:1 gap:t gap:u insert:t:3'
    expect_equal error "$(<channels/c/error)" ''
    expect_replica
}

@test "a channel passes through every state, and control lists the verbs of each" {
    add_tables t
    mkdir channels/c
    expect_state unconfigured ''
    refused EINVAL channels/c/control start
    echo 'source = source' >channels/c/config
    expect_state not-started 'check prepare start'

    begin_transaction writer 'insert into t values (1)'
    freeze server "$(postmaster_pid source)"
    start_verb starter channels/c start
    expect_state prechecking stop
    thaw server
    expect_state initializing 'stop sync'
    commit_transaction writer
    process_expect starter 0
    expect_state normal 'check prepare stop restart reload sync'

    pg_stop source
    expect_state abnormal 'check prepare start stop restart reload skip-gap abandon'
    pg_start source
    control channels/c stop
    expect_state stopped 'check prepare start restart abandon'
}

@test "a verb that is already true succeeds, and a stopped channel loses nothing" {
    add_tables t
    create channels/c 'source = source'
    refused ESRCH channels/c/control sync
    printf 'start\nstart\n' >channels/c/control
    sql 'insert into t values (1)'
    printf 'restart\nreload\nstop\nstop\n' >channels/c/control
    refused ESRCH channels/c/control sync
    refused ESRCH channels/c/control reload
    sql 'insert into t values (2)'

    mount_kill_and_start
    cd "$MNT"
    expect_equal 'state after a kill' "$(status_of channels/c state)" stopped
    control channels/c skip-gap
    commit_sql 'insert into t values (3)'
    expect_equal events "$(changes)" 'insert:t:1 insert:t:2 insert:t:3'
    expect_equal error "$(<channels/c/error)" ''
}

@test "precheck shows each check, and prepare mends a table without a key" {
    add_tables t
    sql 'create table keyless (id int)' 'create table deferred (id int primary key deferrable)' \
        'create unlogged table scratch (id int primary key)' 'insert into keyless values (1)'
    create channels/c 'source = source'
    refused EINVAL channels/c/control check
    expect_match precheck "$(<channels/c/precheck)" 'passed wal_level is logical' \
        'passed table public.t ' 'note +table public.scratch is unlogged' \
        'failed [^'$'\n'']*public.keyless' 'failed [^'$'\n'']*public.deferred' \
        'hint: [^'$'\n'']*ALTER TABLE public.keyless REPLICA IDENTITY FULL;'
    refused EINVAL channels/c/control start
    expect_state not-started 'check prepare start'
    expect_equal 'made by a failed start' "$(made_on_source)" '0|0|0|0'

    control channels/c prepare
    expect_no_match precheck "$(<channels/c/precheck)" failed
    expect_equal error "$(<channels/c/error)" ''
    expect_equal 'tables that were altered' "$(sql "select string_agg(relname, ' ' order by relname)
        from pg_class where relreplident = 'f'")" 'deferred keyless'
    control channels/c start
    commit_sql 'update keyless set id = 2'
    expect_equal event "$(jq -c '[.key, .before, .after]' channels/c/history)" \
        '[null,{"id":1},{"id":2}]'
}

@test "the statements in precheck give a role all that it lacks" {
    sql "create role keeper" "create role novice login password 'novice'"
    add_tables t
    sql 'alter table t owner to keeper'
    connect_as novice
    create channels/c 'source = source'
    refused EACCES channels/c/control prepare
    expect_equal 'failed checks' "$(grep -c ^failed channels/c/precheck)" 3
    follow_hints
    control channels/c start
    commit_sql 'insert into t values (1)'
    expect_equal events "$(changes)" insert:t:1
}

@test "an abnormal channel recovers by itself, with nothing lost or repeated" {
    use_ordinary_role
    add_tables t
    start_channel c
    commit_sql 'insert into t values (1)'
    follow reader channels/c/events

    pg_sql source "alter role $ROLE nologin" \
        "select pg_terminate_backend(pid) from pg_stat_activity where usename = '$ROLE'"
    wait_for_match channels/c/error 'not permitted to log in'
    expect_equal state "$(status_of channels/c state)" abnormal
    sql 'insert into t values (2)'
    pg_sql source "alter role $ROLE login"
    wait_for_offsets reader '1 2'

    pg_crash source
    wait_for_status channels/c state abnormal
    pg_start source
    sql 'insert into t values (3)'
    wait_for_offsets reader '1 2 3'
    wait_for_status channels/c state normal
    expect_equal events "$(changes)" 'insert:t:1 insert:t:2 insert:t:3'
    expect_equal error "$(<channels/c/error)" ''
}

@test "a dropped slot is a gap" {
    stop_with_a_change_pending
    sql "select pg_drop_replication_slot('$(slot_name)')"
    expect_gap_until_skipped 'is gone' '([0-9A-F]+/[0-9A-F]+.*){2}'
}

@test "a slot that is ahead of the log is a gap" {
    stop_with_a_change_pending
    sql "select pg_replication_slot_advance('$(slot_name)', pg_current_wal_lsn())"
    expect_gap_until_skipped 'is already at'
}

@test "F33: a slot that has lost its WAL is a gap" {
    stop_with_a_change_pending
    on_close pg_sql source 'alter system reset max_slot_wal_keep_size' 'select pg_reload_conf()'
    sql "alter system set max_slot_wal_keep_size = '1MB'" 'select pg_reload_conf()'
    wait_until 60 prints lost sql '\o /dev/null' "select pg_logical_emit_message(true, '', '')" \
        'select pg_switch_wal()' checkpoint '\o' 'select wal_status from pg_replication_slots'
    sql 'alter system reset max_slot_wal_keep_size' 'select pg_reload_conf()'
    expect_gap_until_skipped 'lost its WAL'
}

@test "a database that was replaced is a gap" {
    stop_with_a_change_pending
    pg_sql source "create database twin template ${SOURCE#*/}" \
        "drop database ${SOURCE#*/} with (force)" "alter database twin rename to ${SOURCE#*/}"
    expect_gap_until_skipped replaced
}

@test "a publication dropped under a running channel leaves it abnormal until skip-gap" {
    add_tables t
    start_channel c
    start_applier a c
    commit_sql 'insert into t values (1)'
    sql "drop publication $(slot_name)" 'insert into t values (2)'
    wait_for_match channels/c/error 'gap: .*publication'
    refused ENOTRECOVERABLE channels/c/control restart
    expect_equal state "$(status_of channels/c state)" abnormal
    control channels/c skip-gap
    commit_sql 'insert into t values (3)'
    expect_equal events "$(changes)" 'insert:t:1 gap:t insert:t:3'
    expect_replica
}

@test "a channel that is moved to another source leaves nothing on the old one" {
    add_tables t
    SOURCE=$TARGET add_tables t
    start_channel c
    echo 'source = target' >channels/c/config
    refused ENOTRECOVERABLE channels/c/control restart
    control channels/c skip-gap
    expect_equal events "$(changes)" gap:t
    rmdir channels/c
    expect_equal 'left on the new source' "$(SOURCE=$TARGET made_on_source)" '0|0|0|0'
    expect_equal 'left on the old source' "$(made_on_source)" '0|0|0|0'
}

@test "rmdir waits for the channel's users, then drops what it made" {
    add_tables t
    start_channel c
    expect_equal 'made on the source' "$(made_on_source)" '1|1|2|1'
    create channels/c/groups/g
    run ! rmdir channels/c
    expect_match rmdir "$output" busy
    run ! rmdir connections/source
    expect_match rmdir "$output" busy
    run ! rm -r channels/c
    commit_sql 'insert into t values (1)'
    expect_equal 'events after rm -r' "$(changes channels/c/groups/g/backlog)" insert:t:1
    rmdir channels/c/groups/g channels/c connections/source
    expect_equal 'left on the source' "$(made_on_source)" '0|0|0|0'
}

@test "abandon lets rmdir succeed without the source" {
    add_tables t
    start_channel c
    pg_stop source
    run rmdir channels/c
    local first_status=$status first_error
    # The hint must outlast the channel's retries, or nobody gets to read it.
    sleep 1
    first_error=$(<channels/c/error)
    control channels/c abandon && rmdir channels/c
    pg_start source
    expect_equal 'status of the first rmdir' "$first_status" 1
    expect_match error "$first_error" 'hint: .*abandon'
    [[ ! -e channels/c ]]
    expect_equal 'left on the source' "$(made_on_source)" '1|1|2|1'
}

@test "a start that waits says what for, and can be interrupted or stopped" {
    add_tables t
    create channels/c 'source = source'
    begin_transaction blocker 'insert into t values (1)'

    start_verb interrupted channels/c start
    wait_for_match channels/c/status '^waiting_on .*pid [0-9]+ .*"blocker"'
    process_signal interrupted TERM
    process_expect interrupted 143
    wait_for_status channels/c state not-started

    start_verb stopped channels/c start
    wait_for_match channels/c/status '^waiting_on .*"blocker"'
    control channels/c stop
    expect_failure stopped canceled
    expect_no_match status "$(<channels/c/status)" waiting_on

    commit_transaction blocker
    rmdir channels/c
    wait_until 60 prints '0|0|0|0' made_on_source
}

@test "an interrupted sync leaves the channel running" {
    add_tables t
    start_channel c
    freeze sender "$(sql 'select active_pid from pg_replication_slots')"
    sql 'insert into t values (1)'
    start_verb syncer channels/c sync
    wait_for_match channels/c/status '^waiting_on '
    process_signal syncer TERM
    process_expect syncer 143
    thaw sender
    sync_channel
    expect_equal events "$(changes)" insert:t:1
    expect_no_match status "$(<channels/c/status)" waiting_on
}
