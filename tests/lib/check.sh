# shellcheck shell=bash
# Failing, comparing and waiting.

# fail LINE...: prints the lines to stderr and returns 1.
fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# expect_equal WHAT ACTUAL EXPECTED: fails, showing both values, unless they are the same.
expect_equal() {
    [[ $2 == "$3" ]] || fail "$1: expected '$3', got '$2'"
}

# now_ms: prints the time in milliseconds.
now_ms() {
    echo $((${EPOCHREALTIME//[!0-9]/} / 1000))
}

# wait_until SECONDS COMMAND...: repeats COMMAND until it succeeds; fails after SECONDS.
wait_until() {
    local wait_began=${EPOCHREALTIME//[!0-9]/} waited_ms
    until "${@:2}"; do
        waited_ms=$(((${EPOCHREALTIME//[!0-9]/} - wait_began) / 1000))
        ((waited_ms < $1 * 1000)) || fail "gave up after $1 s waiting for: ${*:2}" || return 1
        # Polling takes the processor from what is awaited, so it slows down.
        sleep "$((waited_ms < 8000 ? 20 + waited_ms / 20 : 420))e-3"
    done
}

# prints TEXT COMMAND...: true if COMMAND succeeds and prints exactly TEXT; meant for wait_until.
prints() {
    local printed
    printed=$("${@:2}") && [[ $printed == "$1" ]]
}

# has_lines FILE COUNT: true if FILE has at least COUNT whole lines.
has_lines() {
    (($(wc -l <"$1") >= $2))
}
