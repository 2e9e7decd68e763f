# shellcheck shell=bash
# The daemon's CPU time while many running channels have nothing to capture.

idle_channels=50 idle_seconds=30

idle_check() {
    local i channels=() channel cpu_ms started
    pg_new idle max_wal_senders=$((idle_channels + 10)) \
        max_replication_slots=$((idle_channels + 10)) max_connections=$((idle_channels * 2))
    pg_sql idle 'create table quiet (id int primary key)'
    mount_new
    create connections/source "url = $(pg_url idle)"
    for ((i = 0; i < idle_channels; i++)); do
        channels+=("channels/$i")
        create "channels/$i" 'source = source'
        control "channels/$i" start
    done
    for channel in "${channels[@]}"; do
        control "$channel" sync
    done

    cpu_ms=$(mount_cpu_ms) started=$(now_ms)
    sleep "$idle_seconds"
    report_bound idle '% of a core' \
        "$(calculate %.2f "100 * ($(mount_cpu_ms) - $cpu_ms) / ($(now_ms) - $started)")" '<' 1

    pg_sql idle 'insert into quiet values (1)'
    for channel in "${channels[@]}"; do
        wait_until 60 grep -q '"op":"insert"' "$MNT/$channel/history"
    done
    mount_stop
    pg_stop idle
}
