#!/usr/bin/env bats
# The root's status, alarms, journal and metrics.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

G=channels/c/groups/g
A=graphs/g/appliers/a

setup() {
    export CALLS=$SANDBOX/calls$BATS_TEST_NUMBER
    cat >"$CALLS.sh" <<'SCRIPT'
#!/bin/sh
echo "$1|$2|$3|$4|$5|$#" >>"${0%.sh}"
[ "$3" != channels/c/groups/failing ]
SCRIPT
    chmod +x "$CALLS.sh"
    common_setup "on_alarm = $CALLS.sh 'first word'" 'alarm_source_retained = 8M'
    add_tables t
    start_channel c
    create $G
}

# Prints the alarms that are firing, without their texts.
firing() {
    cut -d : -f 1 alarms | paste -sd ,
}

# journal FILTER: prints what the jq filter makes of the journal so far, joined by blanks.
journal() {
    tail -n 10000 journal | fields "$1"
}

# metric NAME OBJECT
metric() {
    grep -F "cdcfs_$1{object=\"$2\"}" metrics | cut -d ' ' -f 2
}

@test "the root's status is an aligned table of all objects" {
    local column line
    start_applier a c
    create channels/a-name-of-thirty-two-characters- 'sorce = source'
    sql 'insert into t values (1), (2)'
    expect_replica
    expect_match table "$(tr -s ' ' <status)" $'^OBJECT STATE DELAY BACKLOG ERROR\n' \
        $'\nconnections/source configured - -\n' $'\nchannels/c normal [0-9]+s -\n' \
        $'\n'"$G normal [0-9]+s 2"$'\n' $'\ngraphs/g normal' $'\n'"$A normal [0-9]+s 0" \
        'characters- unconfigured [^'$'\n'']*sorce'
    expect_equal lines "$(wc -l <status)" 8
    line=$(head -n 1 status)
    column=${line%%STATE*}
    expect_equal 'lines whose state is out of line' "$(grep -vE "^.{$((${#column} - 1))} [^ ]" status)" ''
}

@test "a delay alarm follows each object's alarm_delay, and an idle consumer has none" {
    create $G 'alarm_delay = 1s'
    create channels/c/groups/patient
    create channels/c/groups/idle 'alarm_delay = 1s'
    create channels/c/groups/filtered 'alarm_delay = 1s' 'tables = other'
    cat channels/c/groups/filtered/backlog
    start_applier a c 'alarm_delay = 1s'
    commit_sql 'insert into t values (1)'
    echo 1 >channels/c/groups/idle/commit
    expect_replica
    wait_until 60 prints "$G delay" firing
    (($(status_of $G delay_seconds | cut -d . -f 1) >= 1))
    for object in channels/c channels/c/groups/{idle,filtered} $A; do
        wait_for_status "$object" delay_seconds 0
    done
    echo 1 >$G/commit
    expect_equal alarms "$(<alarms)" ''

    control $A stop
    commit_sql 'insert into t values (2)'
    echo 2 | tee $G/commit channels/c/groups/idle/commit
    start_channel halted 'alarm_delay = 1s'
    control channels/halted stop
    wait_until 60 prints "channels/halted delay,$A delay" firing
    control $A start
    rmdir channels/halted
    wait_until 60 prints '' firing
}

@test "on_alarm runs when an alarm fires and clears, without anyone reading alarms" {
    sql "create table \"\$(keyless)\" (id int)"
    wait_for_match "$CALLS" '^first word\|firing\|channels/c\|abnormal\|.*\$\(keyless\).*\|5$'
    sql "drop table \"\$(keyless)\""
    wait_for_match "$CALLS" '^first word\|cleared\|channels/c\|abnormal\|'
    expect_equal calls "$(grep -c '|abnormal|' "$CALLS")" 2
    expect_match journal "$(journal 'select(.event == "alarm").text')" \
        'firing abnormal: .* cleared abnormal: '

    create channels/c/groups/failing 'alarm_delay = 1ms'
    wait_until 60 prints on_alarm journal 'select(.event == "on_alarm").event'
}

@test "on_alarm cannot be set through the mount" {
    run ! touch cdcfs.conf
    run ! touch config
    echo 'on_alarm = /bin/true' >>channels/c/config
    refused EINVAL channels/c/control reload
    expect_match error "$(<channels/c/error)" on_alarm
}

@test "a source that retains too much for a stopped channel raises an alarm" {
    control channels/c stop
    sql "select pg_logical_emit_message(true, 'filler', repeat('x', 10000000))"
    wait_until 60 prints 'channels/c source_retained' firing
    (($(status_of channels/c source_retained_bytes) > 10000000))
    rmdir $G channels/c
    expect_equal alarms "$(<alarms)" ''
}

@test "a quiet channel lets a busy source give up its WAL" {
    local end
    end=$(pg_sql source "select pg_logical_emit_message(true, 'filler', repeat('x', 1000000))")
    wait_until 60 prints t sql "select confirmed_flush_lsn >= '$end' from pg_replication_slots"
    expect_equal history "$(<channels/c/history)" ''
}

@test "the journal follows, says who did what, and outlives the mount" {
    follow reader journal
    start_verb stopper channels/c stop
    process_expect stopper 0
    refused EINVAL $G/offset soon
    rmdir $G
    wait_for_match "$SANDBOX/reader.out" '"event":"rmdir"'
    expect_equal stopper "$(fields 'select(.text == "stop") | .user, .uid, .pid' "$SANDBOX/reader.out")" \
        "$(id -un) $EUID $(process_pid stopper)"

    mount_kill_and_start
    cd "$MNT"
    expect_match channel "$(journal 'select(.object == "channels/c") | .event + ":" + .text')" \
        '^mkdir: .*control:start .*state:normal control:stop state:stopped'
    expect_equal group "$(journal "select(.object == \"$G\" and .event != \"state\") | .event + \":\" + .text")" \
        'mkdir: offset:soon rmdir:'
}

@test "promtool accepts metrics, which hold the numbers of status" {
    start_applier a c
    create channels/draft
    create $G 'alarm_delay = 1ms'
    sql 'insert into t values (1), (2), (3)'
    expect_replica
    echo 1 >$G/commit
    promtool check metrics <"$MNT/metrics"
    expect_equal numbers "$(metric channel_next_offset channels/c) $(metric group_backlog_events $G)" '4 2'
    expect_equal trx "$(metric applier_trx $A)" "$(status_of $A trx)"
    grep -Fx 'cdcfs_state{object="channels/draft",state="unconfigured"} 1' metrics
    grep -Fx "cdcfs_alarm{object=\"$G\",alarm=\"delay\"} 1" metrics
    grep -E '^cdcfs_disk_free_bytes [1-9][0-9]+$' metrics
}

@test "what is there for watching holds no row value and no password" {
    start_applier a c
    expect_replica
    pg_sql "$TARGET" "alter table t add constraint short check (length(v) < 3)"
    sql "insert into t values (1, 'confidential')"
    wait_for_status $A state abnormal
    expect_equal alarms "$(firing)" "$A abnormal"
    expect_no_match files "$(cat status alarms metrics $A/{status,error,position} && journal tojson)" \
        "confidential|$(<"$SANDBOX/source.pg/password")|$(<"$SANDBOX/target.pg/password")"
}
