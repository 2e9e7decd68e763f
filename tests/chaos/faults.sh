# shellcheck shell=bash
# The faults. Each takes a server, which it may ignore, and the seconds that it lasts. It then takes
# the cause away, and does not wait for cdcfs to recover.

# Some are named twice, to be chosen more often.
FAULTS=(kill_daemon kill_daemon pause_daemon unmount kill_server restart_server pause_server
    cut_link stall_link lose_answers deliver_late fill_disk fail_writes fail_syncs lose_power lose_power)

# Which files a failing disk concerns: see failing_disk.c.
FAILING_FILES=('*' '*/log/*.log' '*/log/*' '*/groups/*' '*/sqlite/*' '*/appliers/*' '*/catalog*')

deck=()

# inject N: every kind has its turn before any has another, so that a short campaign has them all.
inject() {
    local server=${SERVERS[RANDOM % ${#SERVERS[@]}]} lasts=$((RANDOM % 1200)) rest=$((RANDOM % 1200)) pick fault
    ((${#deck[@]})) || deck=("${FAULTS[@]}")
    pick=$((RANDOM % ${#deck[@]})) fault=${deck[pick]}
    deck=("${deck[@]:0:pick}" "${deck[@]:pick+1}")
    # Now and then, longer than every time-out.
    (($1 % 250)) || lasts=40000
    echo "$1: $fault, server $server, $lasts ms"
    "$fault" "$server" "${lasts}e-3"
    sleep "${rest}e-3"
}

# pause SECONDS PID...
pause() {
    kill -STOP "${@:2}" 2>/dev/null || true # a server's child may have just ended
    sleep "$1"
    kill -CONT "${@:2}" 2>/dev/null || true
}

kill_daemon() {
    mount_kill
    sleep "$2"
    daemon_start
}

pause_daemon() {
    pause "$2" "$(mount_pid)"
}

unmount() {
    mount_stop
    daemon_start
}

# server_do SERVER crash|stop|start
server_do() {
    if [[ $1 == broker ]]; then "kafka_$2" "$1"; else "db_$2" "$1"; fi
}

kill_server() {
    server_do "$1" crash
    sleep "$2"
    server_do "$1" start
}

restart_server() {
    server_do "$1" stop
    server_do "$1" start
}

pause_server() {
    local pids
    case $1 in
    broker) pids=("$(process_pid "$1.kafka")") ;;
    *-postgres)
        read -ra pids <"$SANDBOX/$1.pg/data/postmaster.pid"
        mapfile -t -O 1 pids < <(pgrep -P "${pids[0]}")
        ;;
    *) pids=("$(process_pid "$1.my")") ;;
    esac
    pause "$2" "${pids[@]}"
}

cut_link() {
    process_signal "$1.proxy" USR1
}

stall_link() {
    pause "$2" "$(process_pid "$1.proxy")"
}

lose_answers() {
    process_signal "$1.proxy" USR2
}

deliver_late() {
    process_signal "$1.proxy" HUP
}

fill_disk() {
    local size=$((1 << 29))
    for (( ; size >= 1024; size /= 2)); do
        fallocate --length "$size" "$DISK/filler.$size" 2>/dev/null || true
    done
    sleep "$2"
    rm -f "$DISK"/filler.*
}

# fail_while write|sync SECONDS
fail_while() {
    printf %s "${FAILING_FILES[RANDOM % ${#FAILING_FILES[@]}]}" >"$SANDBOX/failing-$1"
    sleep "$2"
    rm "$SANDBOX/failing-$1"
}

fail_writes() {
    fail_while write "$2"
}

fail_syncs() {
    fail_while sync "$2"
}

# EXT4_IOC_SHUTDOWN with EXT4_GOING_FLAGS_NOLOGFLUSH drops all that was not synced: data, sizes and names.
lose_power() {
    local applier
    kill -STOP "$(mount_pid)"
    for applier in "${CHANNELS[@]/%/-sqlite}"; do
        process_kill "$applier.watch"
    done
    python3 -c 'import fcntl, os, struct, sys
fcntl.ioctl(os.open(sys.argv[1], os.O_RDONLY), 0x8004587D, struct.pack("I", 2))' "$DISK"
    mount_kill
    wait_until 30 umount --quiet "$DISK"
    disk_mount
    daemon_start
    for applier in "${CHANNELS[@]/%/-sqlite}"; do
        background watch "$applier"
    done
}
