# shellcheck shell=bash
# Runs one step of a case with a new daemon under a memory cap, and prints what it has cost.
# The case sets `name`, `size`, and `bound_mb`, the resident memory that the daemon may take.
# shellcheck disable=SC2154

print_row() {
    printf '%-12s %10s  %-9s %8s %8s %10s %8s %8s\n' "$@"
}

# The cap is on address space that can be written, so it has room for what is never touched:
# the threads' stacks, and the spare half of a buffer that grows by doubling.
# The soft limit on descriptors is the one that most systems start a program with.
mount_capped() {
    mount_start prlimit --nofile=1024: --data=$(((2 * bound_mb + 128) << 20))
}

# servers_cpu_ms: prints the CPU time of both servers, with their children, living or not.
servers_cpu_ms() {
    local server pids=()
    for server in source target; do
        if [[ $(db_family $server) == pg ]]; then
            pids+=("$(head -n 1 "$SANDBOX/$server.pg/data/postmaster.pid")")
        else
            pids+=("$(process_pid "$server.my")")
        fi
    done
    { cat /proc/[0-9]*/stat 2>/dev/null || true; } |
        awk -v pids=" ${pids[*]} " -v hertz="$(getconf CLK_TCK)" '
            { pid = $1; sub(/.*\) /, "") }
            index(pids, " " pid " ") || index(pids, " " $2 " ") { ticks += $12 + $13 + $14 + $15 }
            END { print int(ticks * 1000 / hertz) }'
}

tenths() {
    echo "$(($1 / 1000)).$(($1 % 1000 / 100))"
}

# step LABEL COMMAND...: mounts, runs the command, prints the row and unmounts.
step() {
    local began servers_before peak_mb
    began=$(now_ms) servers_before=$(servers_cpu_ms)
    mount_capped
    "${@:2}"
    peak_mb=$(($(mount_peak_kb) / 1024))
    print_row "$name" "$size" "$1" "$(tenths $(($(now_ms) - began)))" "$(tenths "$(mount_cpu_ms)")" \
        "$(tenths $(($(servers_cpu_ms) - servers_before)))" "$peak_mb" "$bound_mb"
    mount_stop
    ((peak_mb <= bound_mb)) || is_over_bound=1
}

# within_bound: fails if a step has taken too much memory.
within_bound() {
    [[ ! ${is_over_bound:-} ]] || fail "the daemon took more than $bound_mb MB"
}
