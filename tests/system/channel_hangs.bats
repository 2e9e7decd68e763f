#!/usr/bin/env bats
# Sources that keep a channel waiting until it gives up. All the waits begin together.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

# on_target DATABASE: makes a database with a table on the second server, and turns $SOURCE to it.
on_target() {
    SOURCE=target/$1
    pg_sql target "create database $1" && add_tables t && connect "$1" "$SOURCE" &&
        create "channels/$1" "source = $1"
}

setup_file() {
    local server
    common_setup_file
    common_setup
    export FROZEN=$SOURCE
    add_tables t
    start_channel server

    on_target sender
    control channels/sender start
    freeze sender "$(sql 'select active_pid from pg_replication_slots')"
    sql 'insert into t values (1)'

    on_target adding
    add_tables late
    echo 'tables = t' >>channels/adding/config
    control channels/adding start
    begin_transaction writer 'insert into late values (1)'
    echo 'tables = late' >>channels/adding/config
    start_verb reloader channels/adding reload

    on_target starting
    start_verb starter channels/starting start

    server=$(postmaster_pid source)
    # shellcheck disable=SC2046
    freeze server "$server" $(pgrep -P "$server")
    start_verb tester connections/source test
}

setup() { cd "$MNT" || return; }
teardown() { :; }

@test "the tree answers while a source hangs" {
    expect_match status "$(timeout 10 cat status)" channels/server
    timeout 10 cat alarms metrics channels/server/{status,error,control,history} >/dev/null
    timeout 10 mkdir channels/server/groups/g
}

@test "connecting to a source that hangs times out" {
    expect_failure tester 'timed out'
}

@test "a sender that hangs is noticed, and the channel recovers" {
    wait_for_status channels/sender state abnormal 120
    thaw sender
    wait_for_status channels/sender state normal
    sync_channel sender
    expect_equal events "$(changes channels/sender/history)" insert:t:1
}

@test "making a slot times out, and names the transaction in its way" {
    expect_failure starter 'timed out'
    expect_match error "$(<channels/starting/error)" 'pid [0-9]+ .*database adding.*"writer"' hint:
    expect_equal state "$(status_of channels/starting state)" not-started
    expect_equal publications "$(pg_sql target/starting 'select count(*) from pg_publication')" 0
}

@test "adding a table times out, names the transaction in its way, and the old list runs on" {
    expect_failure reloader 'timed out'
    expect_match error "$(<channels/adding/error)" 'pid [0-9]+ .*"writer"'
    expect_equal config_changed "$(status_of channels/adding config_changed)" yes
    commit_transaction writer
    pg_sql target/adding 'insert into t values (1)'
    sync_channel adding
    expect_equal events "$(changes channels/adding/history)" insert:t:1
}

@test "a server that hangs is noticed like one that dies, and the channel recovers" {
    wait_for_status channels/server state abnormal 120
    wait_for_match alarms '^channels/server abnormal: '
    thaw server
    pg_sql "$FROZEN" 'insert into t values (1)'
    wait_for_status channels/server state normal
    sync_channel server
    expect_equal events "$(changes channels/server/history)" insert:t:1
}
