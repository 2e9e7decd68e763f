# shellcheck shell=bash
# A temporary directory that remembers what was started in it, and undoes it.

# sandbox_open: makes a sandbox under $TMPDIR and exports its path as SANDBOX.
sandbox_open() {
    SANDBOX=$(mktemp -d "${TMPDIR:-/tmp}/cdcfs.XXXXXX") || return 1
    export SANDBOX
    # Servers that run under another account must reach their directories.
    chmod 711 "$SANDBOX" && : >"$SANDBOX/undo"
}

# sandbox_until_exit: sandbox_open for scripts; closes it however the script ends.
sandbox_until_exit() {
    trap _sandbox_exit EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 141' PIPE
    trap 'exit 143' TERM
    unset SANDBOX
    sandbox_open
}

# on_close COMMAND...: has sandbox_close run COMMAND, before those that were registered earlier.
on_close() {
    echo "${*@Q}" >>"${SANDBOX:?}/undo"
}

# sandbox_mark: prints a mark for sandbox_unwind.
sandbox_mark() {
    wc -l <"$SANDBOX/undo"
}

# sandbox_unwind MARK: runs and forgets the on_close commands since MARK; fails if any does.
sandbox_unwind() {
    local steps step result=0
    cd / || return 1
    mapfile -t steps < <(tail -n "+$(($1 + 1))" "$SANDBOX/undo" | tac)
    for step in "${steps[@]}"; do
        eval "$step" || result=1
    done
    sed -i "$(($1 + 1)),\$d" "$SANDBOX/undo" && return "$result"
}

# sandbox_close: stops and deletes everything in the sandbox; fails if a daemon did not exit cleanly.
sandbox_close() {
    [[ -f ${SANDBOX:-}/undo ]] || return 0
    local inner result=0
    sandbox_unwind 0 || result=1
    # Those that a killed child, run with TMPDIR=$SANDBOX, could not close.
    for inner in "$SANDBOX"/cdcfs.??????; do
        SANDBOX=$inner sandbox_close || result=1
    done
    rm -rf --one-file-system "$SANDBOX" && return "$result"
}

_sandbox_exit() {
    local result=$?
    trap '' HUP INT PIPE TERM
    sandbox_close || ((result)) || result=1
    exit "$result"
}
