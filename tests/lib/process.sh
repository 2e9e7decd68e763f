# shellcheck shell=bash
# Named background programs, detached from the terminal and from the caller's descriptors (bats
# waits for whoever holds its own). Their output goes to $SANDBOX/NAME.out and NAME.err.

# process_start NAME PROGRAM [ARGUMENT...]: starts it; sandbox_close kills it if it still runs.
process_start() {
    on_close process_kill "$1"
    process_detach "$@"
}

# process_detach NAME PROGRAM [ARGUMENT...]: starts it, and leaves its end to the caller.
process_detach() {
    local files=${SANDBOX:?}/$1
    ! process_running "$1" || fail "$1 is already running" || return 1
    rm -f "$files".{pid,exit,err}
    (
        close_extra_descriptors
        setsid -f bash -c "$(declare -f _process_supervise); _process_supervise \"\$@\"" \
            supervise "$files" "${@:2}" </dev/null &>/dev/null
    )
    wait_until 10 test -s "$files.pid"
}

# start_shell NAME SCRIPT [ARGUMENT...]: process_start for a bash script that may use this library.
start_shell() {
    process_start "$1" bash -c "source ${TEST_LIBRARY@Q}; $2" "$1" "${@:3}"
}

# process_pid NAME: prints its pid.
process_pid() {
    cat "$SANDBOX/$1.pid"
}

# process_running NAME: true if it was started and has not ended.
process_running() {
    [[ -s $SANDBOX/$1.pid && ! -s $SANDBOX/$1.exit ]]
}

# process_signal NAME SIGNAL: signals it and its children, unless it has ended.
process_signal() {
    ! process_running "$1" || kill -s "$2" -- "-$(process_pid "$1")" 2>/dev/null || true
}

# process_wait NAME [SECONDS]: waits (60 s) for its end and prints its exit status.
process_wait() {
    wait_until "${2:-60}" test -s "$SANDBOX/$1.exit" && cat "$SANDBOX/$1.exit"
}

# process_expect NAME STATUS [SECONDS]: waits for its end; fails, with its stderr, on another status.
process_expect() {
    expect_equal "exit status of $1" "$(process_wait "$1" "${3:-}")" "$2" && return 0
    cat "$SANDBOX/$1.err" >&2
    return 1
}

# process_kill NAME: kill -9, returning once it is gone.
process_kill() {
    process_running "$1" || return 0
    process_signal "$1" KILL
    process_wait "$1" >/dev/null
}

# close_extra_descriptors: closes all but stdin, stdout and stderr; for use in a subshell.
close_extra_descriptors() {
    local fd
    for fd in /proc/self/fd/*; do
        fd=${fd##*/}
        ((fd <= 2)) || exec {fd}>&-
    done
}

_process_supervise() {
    local files=$1
    # The pid appears only once it also names a process group.
    # shellcheck disable=SC2016
    setsid bash -c 'echo $$ >"$0.pid"; exec "$@"' "$@" >"$files.out" 2>"$files.err"
    echo $? >"$files.exit"
}
