# shellcheck shell=bash
# Mounting, a seek by time and `tail -n 1` on a log, and on one ten times the size. Each log has its
# own state directory, and every visit a new daemon, which has nothing cached.

declare -A scaling_transactions=([small]=300 [large]=3000) scaling_mount scaling_middle
# A visit takes milliseconds, so a steady median needs more of them.
scaling_visits_per_run=15

scaling_check() {
    local size visit measure
    round_begin bulk
    scaling_mount[large]=$MNT
    channel_new log
    round_mount
    scaling_mount[small]=$MNT
    channel_new log
    scaling_fill small 0
    scaling_fill large "${scaling_transactions[small]}"
    for ((visit = 0; visit < scaling_visits_per_run; visit++)); do
        for size in $(turns large small); do
            MNT=${scaling_mount[$size]} scaling_visit "$size"
        done
    done
    rm -r "${scaling_mount[large]}.state"
    round_end
    for measure in mount seek tail; do
        report_ratio scaling "$measure" "${measure}_us" large small 2
    done
}

# scaling_fill SIZE WRITTEN: writes what that log lacks, notes its middle event, and unmounts it.
scaling_fill() {
    local MNT=${scaling_mount[$1]} transactions=${scaling_transactions[$1]}
    local group=channels/log/groups/seeker
    PGOPTIONS='-c synchronous_commit=off' insert_batches source/bench "$2" $((transactions - 1))
    # A synchronous commit makes the earlier ones durable.
    pg_sql source/bench 'update orders set total = 0 where id = 1'
    control channels/log sync 600
    control channels/log stop
    create "$group"
    echo "trx:$((transactions / 2))" >"$MNT/$group/offset"
    scaling_middle[$1]=$(head -n 1 "$MNT/$group/backlog" | jq -r '"\(.offset) \(.time)"')
    mount_stop
}

# The daemon is started here, as mount_start's own work would take longer than the daemon's.
scaling_visit() {
    local channel=$MNT/channels/log group=$MNT/channels/log/groups/seeker daemon offset time last
    read -r offset time <<<"${scaling_middle[$1]}"
    timed scaling "$1" mount_us scaling_mount_now
    timed scaling "$1" seek_us scaling_seek "$group" "$time"
    timed scaling "$1" tail_us scaling_tail "$channel"
    expect_equal "offset at $time" "$(<"$group/offset")" "$offset"
    expect_equal 'the last event' "$(jq -r '"\(.op) \(.offset + 1)"' <<<"$last")" \
        "update $(status_of channels/log next_offset)"
    (($(jq .offset <<<"$last") > scaling_transactions[$1] * 1000)) || fail "the $1 log is too short"
    echo earliest >"$group/offset"
    kill "$daemon"
    wait "$daemon"
}

# Sets `daemon`, and returns once the log has a size.
scaling_mount_now() {
    local deadline=$((SECONDS + 60))
    "$CDCFS_BUILD/cdcfs" -f -o "config=$MNT.conf" "$MNT.state" "$MNT" &
    daemon=$!
    until [[ -s $MNT/channels/log/history ]]; do
        ((SECONDS < deadline)) || fail "the daemon did not mount $MNT"
    done
}

scaling_seek() {
    echo "$2" >"$1/offset"
}

# Sets `last`.
scaling_tail() {
    last=$(tail -n 1 "$1/events")
}
