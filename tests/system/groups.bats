#!/usr/bin/env bats
# Consumer groups: committing, standbys and filters.

# shellcheck source=tests/system/groups.bash
source "$BATS_TEST_DIRNAME/groups.bash"

@test "reading commits nothing, and a commit never goes backwards or beyond the log" {
    commit_ids 1 2 3 4
    expect_backlog '1 2 3 4'
    expect_backlog '1 2 3 4'
    printf '1\n2\nnull\n1\n' >$G/commit
    expect_offset 3
    refused ERANGE $G/commit 5
    expect_match status "$(<$G/status)" 'error .*5.*hint: '
    refused EINVAL $G/commit three
    refused EINVAL $G/commit -1

    mount_kill_and_start
    cd "$MNT"
    expect_backlog '3 4'
    expect_equal backlog_events "$(status_of $G backlog_events)" 2
    create channels/c/groups/other
    expect_equal 'offset of another group' "$(<channels/c/groups/other/offset)" 1
    jq --unbuffered .offset <$G/backlog >$G/commit
    expect_backlog ''
}

@test "a commit does not move the open reader, and a backlog ends where the log did" {
    local reader
    commit_ids 1 2 3
    exec {reader}<$G/backlog
    expect_equal first "$(next_offset_from "$reader")" 1
    echo 3 >$G/commit
    commit_ids 4
    expect_equal rest "$(fields .offset <&"$reader")" '2 3'
    exec {reader}<&-
    expect_backlog 4
}

@test "standbys take over in turn, at the committed offset" {
    commit_ids 1 2 3
    expect_equal reader "$(status_of $G reader)" none
    follow first $G/events
    wait_for_offsets first '1 2 3'
    stand_by second 1
    stand_by quitter 2
    stand_by third 3
    process_kill quitter
    wait_for_status $G standbys 2
    echo 1 >$G/commit
    commit_ids 4
    wait_for_offsets first '1 2 3 4'
    expect_equal reader "$(status_of $G reader)" "$(process_pid first)"
    expect_equal 'read by standbys' "$(cat "$SANDBOX"/{second,quitter,third}.out)" ''

    process_kill first
    wait_for_offsets second '2 3 4'
    echo 3 >$G/commit
    process_signal second TERM
    wait_for_offsets third 4
    expect_equal reader "$(status_of $G reader)" "$(process_pid third)"
    expect_equal standbys "$(status_of $G standbys)" 0
}

@test "a reader that commits nothing for timeout yields, and is a standby" {
    local stalled
    create $G 'timeout = 1s'
    commit_ids 1 2
    exec {stalled}<$G/events
    expect_equal first "$(next_offset_from "$stalled")" 1
    echo 1 >$G/commit
    # shellcheck disable=SC2016
    process_start standby bash -c 'jq --unbuffered .offset <"$0/events" | tee "$0/commit"' $G
    wait_until 60 prints 3 cat $G/offset
    expect_equal 'handled by the standby' "$(sort -u "$SANDBOX/standby.out")" 2
    expect_equal standbys "$(status_of $G standbys)" 1

    process_kill standby
    commit_ids 3
    expect_equal 'next for the first reader' "$(next_offset_from "$stalled")" 3
    exec {stalled}<&-
}

@test "timeout spares a reader that owes nothing" {
    create $G 'timeout = 500ms'
    commit_ids 1
    follow active $G/events
    wait_for_offsets active 1
    echo 1 >$G/commit
    stand_by standby 1
    for _ in {1..10}; do
        sleep 0.25
        expect_equal reader "$(status_of $G reader)" "$(process_pid active)"
    done
}

@test "filters choose tables and ops, set last, and are taken up by the next open" {
    commit_sql 'insert into t values (1), (2); insert into u values (1)' \
        "update t set v = 'x' where id = 1; delete from u" 'delete from t where id = 2'
    create $G 'tables = public.t'
    expect_equal config_changed "$(status_of $G config_changed)" yes
    expect_equal lines "$(fields '"\(.offset):\(.last)"' $G/backlog)" '1:false 2:true 4:true 6:true'
    create $G 'exclude = t'
    expect_backlog '3 5'
    create $G 'ops = update, delete'
    expect_backlog '4 5 6'
    create $G 'tables = t' 'ops = delete'
    expect_backlog 6

    create $G 'ops = upsert'
    run ! cat $G/backlog
    expect_match status "$(<$G/status)" 'error .*upsert'
}

@test "a group moves past hidden events by itself, but not past one that it owes" {
    create $G 'tables = u'
    expect_backlog ''
    commit_ids 1 2
    wait_until 60 prints 3 cat $G/offset
    commit_sql 'insert into u values (1); insert into t values (3)'
    commit_ids 4
    expect_backlog 3
    expect_offset 3
    echo 3 >$G/commit
    wait_until 60 prints 6 cat $G/offset
    expect_equal backlog_events "$(status_of $G backlog_events)" 0

    create $G 'ops = delete'
    expect_backlog ''
    commit_ids 5
    wait_until 60 prints 7 cat $G/offset
}

@test "until ends the files before its target" {
    local time position target
    commit_sql 'insert into t values (1), (2)' 'insert into t values (3)' 'insert into t values (4)'
    read -r time position < <(jq -r 'select(.offset == 4) | .time + " " + .position' channels/c/history)
    for target in 4 trx:3 "$time" "position:$position"; do
        create $G "until = $target"
        expect_equal "events until $target" "$(fields .offset $G/events)" '1 2 3'
        expect_backlog '1 2 3'
    done
    create $G 'until = latest'
    expect_equal events "$(fields .offset $G/events)" '1 2 3 4'
}

@test "events waits for an until that is still to come, also on an idle source" {
    commit_ids 1
    create $G 'until = 4'
    follow counted $G/events
    wait_for_offsets counted 1
    commit_ids 2 3 4
    process_expect counted 0
    wait_for_offsets counted '1 2 3'

    create $G "until = @$((EPOCHSECONDS + 2))"
    expect_equal events "$(fields .offset $G/events)" '1 2 3 4'
}

@test "commit = auto commits what was read" {
    create $G 'commit = auto'
    commit_ids 1 2
    expect_backlog '1 2'
    expect_offset 3
    follow reader $G/events
    commit_ids 3
    wait_for_offsets reader 3
    process_kill reader
    cd /
    mount_stop
    mount_start
    cd "$MNT"
    expect_offset 4
}

# Notes each offset that it handles, and each commit that has returned.
consume() {
    local line offset
    while read -r line; do
        offset=${line#*:} offset=${offset%%,*}
        echo "handled $offset $BASHPID" >>"$2"
        ((RANDOM % 4)) || { echo "$offset" >"$1/commit" && echo "committed $offset" >>"$2"; }
    done <"$1/events"
}

# Kills the active one of three consumers 100 times, each once it has handled something.
kill_consumers() {
    local victim
    consume "$@" &
    consume "$@" &
    for _ in {1..100}; do
        consume "$@" &
        until victim=$(sed -n 's/^reader //p' "$1/status") && grep -qs "^handled .* $victim$" "$2"; do
            sleep 0.01
        done
        jobs -p | grep -qx "$victim" && kill -KILL "$victim" || return 1
        wait "$victim"
        (($? == 137)) || return 1
    done
    echo finished
    wait
}

@test "active consumers are killed 100 times under load: none missed, none committed comes again" {
    local trace=$SANDBOX/trace last
    sql 'create sequence ids'
    start_load "insert into t select nextval('ids') from generate_series(1, 3)" 200
    process_start killer bash -c "$(declare -f consume kill_consumers); kill_consumers \"\$@\"" \
        - $G "$trace"
    wait_for_match "$SANDBOX/killer.out" finished 200
    stop_load
    sync_channel
    last=$(($(status_of channels/c next_offset) - 1))
    wait_until 60 grep -q "^handled $last " "$trace"

    expect_equal 'faults in the trace' "$(awk '
        $1 == "committed" { committed = $2; next }
        $2 <= committed { print "again:", $2 }
        $2 > highest + 1 { print "missed:", highest + 1 }
        $2 > highest { highest = $2 }
        END { if (!committed) print "nothing was committed" }' "$trace")" ''
    expect_equal 'inserts in the log' "$(grep -c '"op":"insert"' channels/c/history)" \
        "$(sql 'select count(*) from t')"
}
