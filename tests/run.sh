#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR tests/run.sh [NAME...]
# Runs the unit tests, then the system tests. A NAME selects the files whose path contains it.
# TEST_TIMEOUT and FILE_TIMEOUT, in seconds, bound one system test and one file.
set -euo pipefail
shopt -s nullglob
CDCFS_BUILD=$(realpath "${CDCFS_BUILD:-$(dirname "$0")/../build}")
export CDCFS_BUILD
cd "$(dirname "$0")/.."
source tests/lib/all.sh

export BATS_TEST_TIMEOUT=${TEST_TIMEOUT:-300} CMOCKA_MESSAGE_OUTPUT=TAP
file_timeout=${FILE_TIMEOUT:-900}
passed=0 failed=0 skipped=0

if [[ ${CDCFS_SANITIZED:-} ]]; then
    export G_SLICE=always-malloc G_DEBUG=gc-friendly,fatal-criticals
    # Shims are preloaded ahead of the sanitizer's runtime.
    export ASAN_OPTIONS=detect_leaks=1:detect_stack_use_after_return=1:verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}
    export UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1${UBSAN_OPTIONS:+:$UBSAN_OPTIONS}
fi

# run_tap COMMAND...: runs a program that speaks TAP, showing its output; fails if it does, or hangs.
run_tap() {
    TMPDIR=$SANDBOX process_start suite "$@" || return 1
    timeout --foreground "$file_timeout" \
        tail -n +1 -f -s 0.05 --pid="$(process_pid suite)" "$SANDBOX/suite.out" ||
        fail "timed out after $file_timeout s" || process_kill suite
    process_expect suite 0
}

# run_file FILE: runs one file's tests in a sandbox of their own, and adds them to the totals.
run_file() {
    local ok not_ok skips broken=0
    echo "== $1"
    sandbox_until_exit
    case $1 in
    *.c) run_tap "$CDCFS_BUILD/${1%.c}" || broken=1 ;;
    *.bats) run_tap bats --tap "$1" || broken=1 ;;
    esac
    read -r ok not_ok skips < <(awk '
        /^(not )?ok [0-9]+ (.* )?# (skip|SKIP)/ { skips++; next }
        /^ok [0-9]/ { ok++ }
        /^not ok [0-9]/ { not_ok++ }
        END { print ok + 0, not_ok + 0, skips + 0 }' "$SANDBOX/suite.out")
    (sandbox_close) || broken=1
    ((ok + not_ok + skips)) || fail "$1 ran no test" || broken=1
    # A crash, a leak or a time-out fails the file even though none of its tests said so.
    ((not_ok)) || not_ok=$broken
    passed=$((passed + ok)) failed=$((failed + not_ok)) skipped=$((skipped + skips))
    ((not_ok == 0)) || failed_files+=("$1")
}

# matching [NAME...]: lists the test files that any NAME selects, or all of them.
matching() {
    printf '%s\n' tests/unit/test_*.c tests/system/*.bats | grep . | grep -F "$(printf '%s\n' "$@")"
}

for name; do
    matching "$name" >/dev/null || fail "no test file matches '$name'"
done
failed_files=()
mapfile -t files < <(matching "$@")
for file in "${files[@]}"; do
    run_file "$file"
done

((failed == 0)) || echo "Failures in: ${failed_files[*]}"
result=$((failed > 0))
((passed + failed)) || fail 'No test ran.' || result=1
[[ ${CI:-} != true ]] || ((skipped == 0)) || fail 'With CI=true, no test may be skipped.' || result=1
echo "$passed passed, $failed failed, $skipped skipped"
exit "$result"
