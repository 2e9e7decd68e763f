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
    local deadline=$(($(now_ms) + $1 * 1000))
    until "${@:2}"; do
        (($(now_ms) < deadline)) || fail "gave up after $1 s waiting for: ${*:2}" || return 1
        sleep 0.02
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
