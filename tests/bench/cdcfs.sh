# shellcheck shell=bash
# cdcfs as a contestant, with NAME_enter and NAME_race as in peers.sh. Each race has a new daemon,
# so that its CPU time and peak memory are those of that race alone.

applier=graphs/bench/appliers/target

capture_enter() {
    channel_new capture
    control channels/capture stop
}

capture_race() {
    daemon_renew
    clock_start
    control channels/capture start
    reader_start capture
    control channels/capture sync 600
    reader_finish capture
    clock_stop "$1" capture
    daemon_record "$1" capture
    control channels/capture stop
    reader_check "$1"
}

apply_enter() {
    target_new cdcfs
    channel_new apply
    create connections/target "url = $(pg_url target/cdcfs)"
    create "$applier" 'channel = apply' 'target = target'
    control graphs/bench start
    control "$applier" sync 600
    apply_stop
    pg_sql target/cdcfs 'vacuum analyze'
}

apply_race() {
    daemon_renew
    clock_start
    control graphs/bench start
    control "$applier" sync 600
    clock_stop "$1" apply
    daemon_record "$1" apply
    apply_stop
    target_check cdcfs
}

pipeline_enter() {
    apply_enter
}

# A channel, a reader and an applier at once.
pipeline_race() {
    daemon_renew
    clock_start
    control graphs/bench start
    reader_start apply
    control "$applier" sync 900
    reader_finish apply
    clock_stop "$1" pipeline
    daemon_record "$1" pipeline
    apply_stop
    reader_check "$1"
    target_check cdcfs
}

channel_new() {
    create "channels/$1" 'source = source' 'tables = public.*'
    control "channels/$1" prepare
    control "channels/$1" start
}

apply_stop() {
    control "$applier" stop
    control channels/apply stop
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
