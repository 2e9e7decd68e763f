# shellcheck shell=bash
# cdcfs as a contestant, with NAME_enter and NAME_race as in peers.sh. Each race has a new daemon,
# so that its CPU time and peak memory are those of that race alone.

capture_enter() {
    channel_new capture
    control channels/capture stop
}

# capture_race WORKLOAD [CHANNEL CONTESTANT]
capture_race() {
    daemon_renew
    clock_start
    capture_drain "$1" "${2:-capture}" "${3:-capture}"
}

# capture_drain WORKLOAD CHANNEL CONTESTANT: reads the backlog, stops the clock, and checks the lines.
capture_drain() {
    control "channels/$2" start
    reader_start "$2"
    control "channels/$2" sync 600
    reader_finish "$2"
    clock_stop "$1" "$3"
    daemon_record "$1" "$3"
    control "channels/$2" stop
    reader_check "$1"
}

apply_enter() {
    applier_enter apply
}

apply_race() {
    daemon_renew
    clock_start
    applier_drain "$1" apply apply
    target_check apply
}

pipeline_enter() {
    apply_enter
}

# A channel, a reader and an applier at once.
pipeline_race() {
    daemon_renew
    clock_start
    control graphs/apply start
    reader_start apply
    control graphs/apply/appliers/target sync 900
    reader_finish apply
    clock_stop "$1" pipeline
    daemon_record "$1" pipeline
    applier_stop apply
    reader_check "$1"
    target_check apply
}

# channel_new NAME [LINE...]
channel_new() {
    create "channels/$1" 'source = source' 'tables = public.*' "${@:2}"
    control "channels/$1" prepare
    control "channels/$1" start
}

# applier_new NAME LINE...: the graph NAME, whose one applier reads the channel NAME.
applier_new() {
    create "graphs/$1/appliers/target" "channel = $1" "${@:2}"
}

# applier_enter NAME [LINE...]: a channel and an applier that have filled target/NAME, and stopped.
applier_enter() {
    target_new "$1"
    channel_new "$1"
    create "connections/$1" "url = $(contest_url "target/$1")"
    applier_new "$1" "target = $1" "${@:2}"
    applier_catch_up "$1"
    applier_stop "$1"
    pg_sql "target/$1" 'vacuum analyze'
}

applier_catch_up() {
    control "graphs/$1" start
    control "graphs/$1/appliers/target" sync 600
}

# applier_drain WORKLOAD CONTESTANT NAME: catches up, and stops the clock and then the applier.
applier_drain() {
    applier_catch_up "$3"
    clock_stop "$1" "$2"
    daemon_record "$1" "$2"
    applier_stop "$3"
}

applier_stop() {
    control "graphs/$1/appliers/target" stop
    control "channels/$1" stop
}

applier_remove() {
    rmdir "$MNT/graphs/$1/appliers/target" "$MNT/graphs/$1" "$MNT/channels/$1"
}

daemon_renew() {
    mount_stop
    mount_start
}

daemon_record() {
    record "$1" "$2" cpu_ms "$(mount_cpu_ms)"
    record "$1" "$2" peak_kb "$(mount_peak_kb)"
}

reader_start() {
    process_start reader cat "$MNT/channels/$1/events"
}

# reader_finish CHANNEL: returns once the reader has written out all that the channel now holds.
reader_finish() {
    wait_until 600 reader_has "$(stat -c %s "$MNT/channels/$1/events")"
}

reader_has() {
    (($(stat -c %s "$SANDBOX/reader.out") >= $1))
}

reader_check() {
    process_kill reader
    expect_changes "$1" "$SANDBOX/reader.out" '"op":"(insert|update|delete)"'
    rm "$SANDBOX/reader.out"
}
