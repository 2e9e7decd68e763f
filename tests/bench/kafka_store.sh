# shellcheck shell=bash
# What `store` costs: draining a backlog into `events`, and the delay from commit to reader.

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
    for contestant in $(turns stored unstored); do
        "${contestant}_new"
        latency_race "$contestant" <"$MNT/channels/$store_channel/events"
        rmdir "$MNT/channels/$store_channel"
        pg_sql source/bench 'truncate beats'
    done
    round_end
    for percentile in p50 p99; do
        report_cost latency "$percentile" "${percentile}_us" stored unstored
    done
}

# A name that the store knows would be that channel again.
stored_new() {
    stored_count=$((${stored_count:-0} + 1)) store_channel=stored$stored_count
    broker_connect
    channel_new "$store_channel" 'store = bus'
}

unstored_new() {
    store_channel=unstored
    channel_new unstored
}

stored_enter() {
    stored_new
    control "channels/$store_channel" stop
}

unstored_enter() {
    unstored_new
    control channels/unstored stop
}

stored_race() {
    capture_race "$1" "stored$stored_count" stored
}

unstored_race() {
    capture_race "$1" unstored unstored
}
