# shellcheck shell=bash
# The daemon, $CDCFS_BUILD/cdcfs. These act on the mount at $MNT (`MNT=$other mount_stop` for
# another), whose state directory is $MNT.state and whose cdcfs.conf is in $MNT.conf.

# mount_new [SETTING...]: mounts a new state directory and exports MNT; a SETTING is a cdcfs.conf line.
# shellcheck disable=SC2120
mount_new() {
    MNT=$(mktemp -d "${SANDBOX:?}/mnt-XXX") && mkdir "$MNT.state" "$MNT.conf" || return 1
    export MNT
    on_close _mount_detach "$MNT"
    {
        # The daemon's default would pause capture on a small disk.
        [[ $* == *min_free* ]] || echo 'min_free = 16M'
        printf '%s\n' "$@"
    } >"$MNT.conf/cdcfs.conf"
    mount_start
}

# mount_start [PREFIX...]: mounts again, e.g. under `env LD_PRELOAD=...`; $MOUNT_OPTIONS joins -o.
# shellcheck disable=SC2120
mount_start() {
    local daemon=${MNT##*/}
    (
        cd / && process_start "$daemon" "$@" "${CDCFS_BUILD:?}/cdcfs" -f \
            -o "config=$MNT.conf${MOUNT_OPTIONS:+,$MOUNT_OPTIONS}" "$MNT.state" "$MNT"
    ) || return 1
    on_close _mount_end "$daemon" TERM 0
    wait_until 60 _mount_settled && process_running "$daemon" && return 0
    process_kill "$daemon"
    rm "$SANDBOX/$daemon.pid"
    fail "the daemon did not mount $MNT:" "$(mount_log)"
}

# mount_stop: unmounts by SIGTERM; fails, printing the log, unless the daemon exits with 0.
mount_stop() {
    _mount_end "${MNT##*/}" TERM 0
}

# mount_kill: kill -9, leaving the mount stale; fails, printing the log, if the daemon had crashed.
mount_kill() {
    _mount_end "${MNT##*/}" KILL 137
}

# mount_kill_and_start: mount_kill, then mount_start. A shell that was inside must `cd` again.
mount_kill_and_start() {
    mount_kill && mount_start
}

# mount_pid: prints the daemon's pid.
mount_pid() {
    process_pid "${MNT##*/}"
}

# mount_log: prints what the daemon wrote to stderr since its last start.
mount_log() {
    cat "$MNT.err"
}

# mount_peak_kb: prints the running daemon's peak resident memory in KiB.
mount_peak_kb() {
    awk '$1 == "VmHWM:" { print $2 }' "/proc/$(mount_pid)/status"
}

# mount_cpu_ms: prints the CPU time that the running daemon has used, in milliseconds.
mount_cpu_ms() {
    awk -v hertz="$(getconf CLK_TCK)" '{ sub(/.*\) /, ""); print int(($12 + $13) * 1000 / hertz) }' \
        "/proc/$(mount_pid)/stat"
}

_mount_settled() {
    ls "$MNT/channels" &>/dev/null || ! process_running "${MNT##*/}"
}

# Removing the pid file marks the daemon's end as judged, so that it is reported once.
_mount_end() {
    local daemon=$1 signal=$2 expected=$3 result=0
    [[ -e $SANDBOX/$daemon.pid ]] || return 0
    process_signal "$daemon" "$signal"
    process_expect "$daemon" "$expected" || result=1
    process_kill "$daemon"
    rm "$SANDBOX/$daemon.pid"
    return "$result"
}

_mount_detach() {
    ! grep -qF "/${SANDBOX##*/}/${1##*/} " /proc/self/mounts || fusermount3 -uz "$1"
}
