# shellcheck shell=bash
# The delay from commit to reader under a steady load; latency.c writes the load and times it.

latency_rate=1000 latency_seconds=5

latency_check() {
    local contestant percentile
    round_begin latency
    for contestant in $(turns cdcfs recvlogical); do
        "latency_of_$contestant"
    done
    round_end
    for percentile in p50 p99; do
        report_ratio latency "$percentile" "${percentile}_us" cdcfs recvlogical 1.5
    done
    # The delays mean little if the machine could not keep up the load.
    for contestant in cdcfs recvlogical; do
        report_bound latency "$contestant trx/s" "$(median latency "$contestant" rate)" '>=' \
            $((latency_rate * 98 / 100))
    done
}

latency_load() {
    pg_sql "$1" 'create table beats (name text primary key)'
}

latency_of_cdcfs() {
    channel_new latency
    latency_race cdcfs <"$MNT/channels/latency/events"
    rmdir "$MNT/channels/latency"
    pg_sql source/bench 'truncate beats'
}

latency_of_recvlogical() {
    local lines=$SANDBOX/latency.fifo
    mkfifo "$lines"
    wal2json_enter
    process_start recvlogical "$(pg_bindir)/pg_recvlogical" --dbname="$(pg_url source/bench)" \
        --slot=wal2json --start --no-loop --fsync-interval=0 --option=format-version=2 \
        --option=include-transaction=false --file="$lines"
    wait_until 60 prints streaming pg_sql source 'select state from pg_stat_replication'
    latency_race recvlogical "$SANDBOX/latency.journal" <>"$lines"
    process_kill recvlogical
    rm "$lines"
    wait_until 60 source_is_idle
    pg_sql source/bench "select from pg_drop_replication_slot('wal2json')" 'truncate beats'
}

# latency_race CONTESTANT [JOURNAL] <CHANGES
latency_race() {
    local figures p50 p99 rate
    servers_rest
    figures=$("$CDCFS_BUILD/tests/bench/latency" "$(pg_url source/bench)" "$latency_rate" \
        "$latency_seconds" "${@:2}")
    read -r p50 p99 rate <<<"$figures"
    record latency "$1" p50_us "$p50"
    record latency "$1" p99_us "$p99"
    record latency "$1" rate "$rate"
}
