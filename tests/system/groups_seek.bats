#!/usr/bin/env bats
# Seeking a consumer group, to a place in the log or to a snapshot.

# shellcheck source=tests/system/groups.bash
source "$BATS_TEST_DIRNAME/groups.bash"

# expect_seek TARGET OFFSET
expect_seek() {
    echo "$1" >$G/offset && expect_equal "offset after seeking $1" "$(<$G/offset)" "$2"
}

# field_of OFFSET FIELD
field_of() {
    jq -r "select(.offset == $1).$2" channels/c/history
}

# Prints each line as op:table:id:offset:last.
outline() {
    fields '"\(.op):\(.table):\(.after.id):\(.offset):\(.last)"' "$1"
}

@test "every form of target goes to the right offset" {
    local time
    commit_sql 'insert into t values (1), (2)' 'insert into t values (3), (4)' 'insert into t values (5)'
    time=$(field_of 3 time)
    expect_seek latest 6
    expect_seek 4 4
    expect_backlog '4 5'
    expect_seek earliest 1
    expect_seek trx:2 3
    expect_seek "position:$(field_of 5 position)" 5
    expect_seek position:0/1 1
    expect_seek "$time" 3
    expect_seek -0s 6
    expect_seek "$(date -d "$time" +@%s.%6N)" 3
    expect_seek "$(date -ud "$time + 0.000001 seconds" +%FT%T.%6NZ)" 5
    expect_seek "$(TZ=UTC-9 date -d "$time" +%FT%T.%6N%:z)" 3
    expect_seek -10m 1
    expect_seek "$(date -ud '+ 2 minutes' '+%F %R')" 6
    expect_seek "$(date -ud "$time - 2 minutes" '+%F %R')" 1
}

@test "a bad target is refused, and the group stays" {
    commit_ids 1 2
    expect_seek 2 2
    for target in 0 4 trx:4; do
        refused ERANGE $G/offset $target
    done
    for target in soon 1.5 trx: position:x '2027-13-01 08:00' -10 @1798876800000 $'1\n2'; do
        refused EINVAL $G/offset "$target"
    done
    expect_match status "$(<$G/status)" '^state normal' 'error .*hint: '
    expect_offset 2
    expect_seek 3 3
    expect_no_match status "$(<$G/status)" error
}

@test "a seek moves a waiting reader" {
    commit_ids 1 2 3
    follow reader $G/events
    wait_for_offsets reader '1 2 3'
    expect_seek 2 2
    wait_for_offsets reader '1 2 3 2 3'
    commit_ids 4
    wait_for_offsets reader '1 2 3 2 3 4'
}

@test "a seek under a reader in the middle of a line takes effect at its next line" {
    local reader start
    commit_ids 1 2 3 4
    exec {reader}<$G/backlog
    start=$(dd bs=20 count=1 status=none <&"$reader")
    expect_seek 3 3
    expect_equal lines "$({ printf %s "$start" && cat; } <&"$reader" | fields .offset)" '1 3 4'
    exec {reader}<&-
}

@test "a seek under a shell's read takes effect at its next line" {
    local reader
    commit_ids 1 2 3 4
    exec {reader}<$G/events
    expect_equal first "$(next_offset_from "$reader")" 1
    expect_seek 4 4
    expect_equal second "$(next_offset_from "$reader")" 4
    exec {reader}<&-
}

@test "a late commit cannot undo a seek, even across a kill" {
    commit_ids 1 2 3
    expect_backlog '1 2 3'
    expect_seek 1 1
    echo 3 >$G/commit
    expect_offset 1
    mount_kill_and_start
    cd "$MNT"
    echo 3 >$G/commit
    expect_offset 1
    expect_backlog '1 2 3'
    echo 2 >$G/commit
    expect_offset 3
    expect_seek latest 4
    echo 2 >$G/commit
    expect_offset 4
}

@test "a snapshot starts afresh until its last line is committed" {
    local snapshot='reset:t:null:null:false snapshot:t:1:null:false snapshot:t:2:2:true'
    create $G 'tables = t' 'ops = delete'
    commit_ids 1 2
    expect_seek snapshot snapshot
    echo 2 >$G/commit
    expect_equal lines "$(outline $G/backlog)" "$snapshot"
    echo null >$G/commit
    mount_kill_and_start
    cd "$MNT"
    expect_offset snapshot
    sync_channel
    expect_equal 'lines again' "$(outline $G/backlog)" "$snapshot"
    echo 2 >$G/commit
    commit_sql 'delete from t where id = 1'
    expect_equal 'after the commit' "$(changes $G/backlog)" delete:t:1
}

@test "a snapshot under an open reader of an empty log is followed by the changes" {
    follow reader $G/events
    wait_for_status $G reader "$(process_pid reader)"
    expect_seek snapshot snapshot
    wait_for_offsets reader 'null 0'
    echo 0 >$G/commit
    expect_offset 1
    commit_ids 1
    wait_until 60 prints 'reset:t reset:u insert:t:1' changes "$SANDBOX/reader.out"
}

@test "a snapshot shows only what the channel captures" {
    sql 'insert into t values (1)' 'insert into u values (2)' 'create table child () inherits (t)' \
        'insert into child values (3)'
    echo 'tables = t' >>channels/c/config
    control channels/c reload
    create $G 'tables = public.t, public.u, public.child'
    expect_seek snapshot snapshot
    expect_equal lines "$(changes $G/backlog)" 'reset:t snapshot:t:1'

    create $G 'tables = u'
    expect_backlog ''
    wait_until 60 prints "$(status_of channels/c next_offset)" cat $G/offset
}

@test "a stalled snapshot reader times out, and lets go of the source" {
    local reader
    add_rows t 1 30000
    create $G 'timeout = 1s'
    expect_seek snapshot snapshot
    exec {reader}<$G/events
    expect_equal first "$(next_offset_from "$reader")" null
    wait_until 60 prints '0|1' sql "select count(*), (select count(*) from pg_replication_slots)
        from pg_stat_activity where xact_start is not null and pid <> pg_backend_pid()
        and backend_type = 'client backend'"
    run ! timeout 60 wc -l <&"$reader"
    exec {reader}<&-
    expect_match reader "$output" 'timed out'
    expect_offset snapshot
}

@test "a snapshot fails, rather than miss rows, where a policy hides some" {
    rmdir $G channels/c
    use_ordinary_role
    sql 'create table guarded (id int primary key)' 'insert into guarded values (1)' \
        'alter table guarded enable row level security, force row level security'
    start_channel c 'tables = guarded'
    create $G
    expect_seek snapshot snapshot
    run ! cat $G/backlog
    expect_match status "$(<$G/status)" 'error .*guarded'
    expect_offset snapshot
}

@test "a snapshot has a table that appears while it waits for its point, if that is captured" {
    echo 'exclude = private' >>channels/c/config
    control channels/c reload
    begin_transaction creator 'create table late (id int primary key); insert into late values (7);
        create table private as table late'
    echo snapshot >$G/offset
    follow reader $G/backlog
    wait_until 60 prints 1 pg_sql source "select count(*) from pg_stat_activity
        where backend_type = 'walsender' and wait_event_type = 'Lock'"
    commit_transaction creator
    process_expect reader 0
    expect_equal 'lines of the new table' \
        "$(fields 'select(.table == "late" and .op != "gap" and .op != "ddl").op' "$SANDBOX/reader.out")" \
        'reset snapshot'
    expect_equal 'lines of the other' "$(fields 'select(.table == "private" and .op != "ddl").op' "$SANDBOX/reader.out")" ''
}

@test "a snapshot of no tables is passed, and commits count again" {
    echo 'tables = public.later' >$G/config
    echo snapshot >$G/offset
    expect_equal lines "$(<$G/backlog)" ''
    expect_equal offset "$(<$G/offset)" "$(status_of channels/c next_offset)"
}
