#!/usr/bin/env bats
# Retention by time, by size and on a full disk, and those whom it overtakes.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

G=channels/c/groups/g

# add_batches FIRST LAST: commits batch N, the thousand ids that end at N000, for each N.
add_batches() {
    local batch
    for batch in $(seq "$1" "$2"); do
        add_rows t $((batch * 1000 - 999)) $((batch * 1000)) && sync_channel || return 1
    done
}

# A channel that does not run keeps its last segment.
has_finished_segment() {
    (($(compgen -G "$MNT.state/channels/c/log/*.log" | wc -l) > 1))
}

# remount_with MIN_FREE
remount_with() {
    cd / && mount_stop && echo "min_free = $1" >"$MNT.conf/cdcfs.conf" && mount_start && cd "$MNT" ||
        return 1
}

@test "events go after retention, unless a group or an applier needs them" {
    add_tables t
    start_channel lasting
    start_channel c 'retention = 1s'
    start_channel unneeded 'retention = 1s'
    start_channel applied 'retention = 1s'
    create $G
    start_applier a applied
    expect_replica
    control graphs/g/appliers/a stop
    sql 'insert into t values (1)' 'insert into t values (2)'

    wait_for_status channels/unneeded first_offset 3
    expect_equal 'expired history' "$(<channels/unneeded/history)" ''
    for channel in c applied lasting; do
        expect_equal "history of $channel" "$(fields .offset channels/$channel/history)" '1 2'
    done

    echo 2 >$G/commit
    control graphs/g/appliers/a start
    expect_replica
    wait_for_status channels/c first_offset 3
    wait_for_status channels/applied first_offset 3

    mount_kill_and_start
    cd "$MNT"
    commit_sql 'insert into t values (3)'
    expect_equal 'numbers after trimming' "$(fields '"\(.offset):\(.trx)"' $G/backlog)" 3:3
    expect_replica
}

@test "max_size bounds the log, and what has gone cannot be sought" {
    local first position time
    add_tables t
    start_channel c 'max_size = 512K'
    add_batches 1 1
    read -r position time < <(head -n 1 channels/c/history | jq -r '.position + " " + .time')
    add_batches 2 16
    first=$(status_of channels/c first_offset)
    ((first > 1 && $(status_of channels/c log_bytes) <= 512 * 1024))
    (($(cat "$MNT".state/channels/c/log/*.log | wc -c) <= 512 * 1024))
    diff <(jq .offset channels/c/history) <(seq "$first" 16000)
    cmp channels/c/history channels/c/tables/public.t/history
    expect_equal size "$(stat -c %s channels/c/history)" "$(wc -c < <(cat channels/c/history))"

    create $G
    expect_equal 'offset of a new group' "$(<$G/offset)" "$first"
    echo latest >$G/offset
    for target in $((first - 1)) trx:1 "position:$position" "$time" -1h; do
        refused ERANGE $G/offset "$target"
    done
    expect_equal offset "$(<$G/offset)" 16001
    echo earliest >$G/offset
    expect_equal offset "$(<$G/offset)" "$first"
}

@test "a group, a reader and an applier that are overtaken get ERANGE" {
    local reader
    add_tables t
    start_channel c 'max_size = 512K'
    create $G
    start_applier a c
    expect_replica
    control graphs/g/appliers/a stop
    add_batches 1 1
    exec {reader}<channels/c/history
    add_batches 2 16

    run ! cat <&"$reader"
    exec {reader}<&-
    expect_match reader "$output" '^cat: .*out of range$'
    run ! cat $G/backlog
    expect_match group "$output" '^cat: .*out of range$'
    expect_match status "$(<$G/status)" '^state abnormal' 'error .*retained.*hint: '
    expect_match alarms "$(<alarms)" "$G abnormal: "
    echo earliest >$G/offset
    expect_equal state "$(status_of $G state)" normal
    expect_equal 'last offset' "$(jq -s '.[-1].offset' $G/backlog)" 16000

    refused ERANGE graphs/g/appliers/a/control $'start\nsync'
    expect_match error "$(<graphs/g/appliers/a/error)" retained hint:
    expect_equal 'rows on the target' "$(pg_sql "$TARGET" 'select count(*) from t')" 0
}

@test "trimming does not disturb the place of an open reader" {
    local paused first name
    add_tables t
    start_channel c 'max_size = 1M'
    create $G
    add_batches 1 8
    follow whole channels/c/events
    follow table channels/c/tables/public.t/events
    follow group $G/events
    process_start tail tail -n +1 -f -s 0.02 channels/c/events
    exec {paused}<channels/c/history
    head -c -1000 <&"$paused" >"$SANDBOX/paused.out"

    for batch in {9..16}; do
        for name in whole table group tail; do
            wait_until 60 has_lines "$SANDBOX/$name.out" $((batch * 1000 - 1000))
        done
        add_batches "$batch" "$batch"
    done
    first=$(status_of channels/c first_offset)
    ((first > 1 && first < 8000))
    cat <&"$paused" >>"$SANDBOX/paused.out"
    exec {paused}<&-
    for name in whole table group tail paused; do
        wait_until 60 has_lines "$SANDBOX/$name.out" 16000
        diff <(jq .offset "$SANDBOX/$name.out") <(seq 16000)
    done
}

@test "below min_free expired events go even if needed, then capture pauses and loses nothing" {
    add_tables t
    start_channel c 'retention = 1s'
    start_channel lasting
    create $G
    create channels/lasting/groups/g
    sql 'insert into t values (1)'
    sync_channel lasting
    sync_channel
    wait_until 60 has_finished_segment
    expect_equal 'needed history' "$(changes)" insert:t:1

    remount_with 1000000G
    sql 'insert into t values (2)'
    wait_for_status channels/c first_offset 2
    wait_for_status $G state abnormal
    wait_for_status channels/lasting state abnormal
    expect_match error "$(<channels/lasting/error)" min_free
    expect_match alarms "$(<alarms)" '/ disk: '
    refused ENOSPC channels/lasting/control sync
    expect_equal 'unexpired history' "$(changes channels/lasting/history)" insert:t:1
    echo 1 >channels/lasting/groups/g/commit

    remount_with 1M
    sync_channel lasting
    expect_equal backlog "$(changes channels/lasting/groups/g/backlog)" insert:t:2
}
