# shellcheck shell=bash
# What `store` costs: draining a backlog into `events`, and the delay from commit to reader,
# on the capturing mount and on another.

store_check() {
    local workload run order contestant percentile
    report_checks_header
    for workload in oltp bulk; do
        # shellcheck disable=SC2154
        for ((run = 1; run <= runs; run++)); do
            mapfile -t order < <(in_turn "$run" stored unstored)
            round "$workload" "${order[@]}"
        done
        report_cost "$workload" capture ms stored unstored
    done
    round_begin latency
    for contestant in $(turns 'stored follower' unstored); do
        "latency_of_$contestant"
        pg_sql source/bench 'truncate beats'
    done
    round_end
    for percentile in p50 p99; do
        report_cost latency "$percentile" "${percentile}_us" stored unstored
        report_cost latency "$percentile" "${percentile}_us" follower unstored
    done
}

# A name that the store knows would be that channel again.
stored_new() {
    stored_count=$((${stored_count:-0} + 1))
    stored_join
}

stored_join() {
    broker_connect
    channel_new "stored$stored_count" 'store = bus'
}

stored_remove() {
    control "channels/stored$stored_count" stop
    control "channels/stored$stored_count" release
    rmdir "$MNT/channels/stored$stored_count"
}

stored_enter() {
    stored_new
    control "channels/stored$stored_count" stop
}

stored_race() {
    capture_race "$1" "stored$stored_count" stored
    stored_remove
}

unstored_enter() {
    capture_enter
}

unstored_race() {
    capture_race "$1" capture unstored
}

latency_of_unstored() {
    channel_new unstored
    latency_race unstored <"$MNT/channels/unstored/events"
    rmdir "$MNT/channels/unstored"
}

latency_of_stored() {
    stored_new
    latency_race stored <"$MNT/channels/stored$stored_count/events"
    stored_remove
}

# The reader is on a second mount, which has the events from Kafka.
latency_of_follower() {
    local capturing=$MNT
    stored_new
    round_mount
    stored_join
    wait_for_status "channels/stored$stored_count" role following
    latency_race follower <"$MNT/channels/stored$stored_count/events"
    mount_stop
    MNT=$capturing
    stored_remove
}
