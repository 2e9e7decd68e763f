#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR tests/run.sh [NAME...]
# Runs the unit and system tests, JOBS files at a time. A NAME selects the files whose path has it.
# A file with a line `# engines: A B` runs once for each, as PATH@A and PATH@B; under the
# sanitizers, only for the first.
# With PEERS=1 it runs those in tests/peers, against other products, instead.
# TEST_TIMEOUT and FILE_TIMEOUT, in seconds, bound one system test and one file.
set -euo pipefail
shopt -s nullglob
CDCFS_BUILD=$(realpath "${CDCFS_BUILD:-$(dirname "$0")/../build}")
export CDCFS_BUILD
cd "$(dirname "$0")/.."
source tests/lib/all.sh

export BATS_TEST_TIMEOUT=${TEST_TIMEOUT:-300} CMOCKA_MESSAGE_OUTPUT=TAP

# A version manager's wrapper takes longer to start than Python itself.
PATH=$(dirname "$(python3 -c 'import sys; print(sys.executable)')"):$PATH

if [[ ${CDCFS_SANITIZED:-} ]]; then
    export G_SLICE=always-malloc G_DEBUG=gc-friendly,fatal-criticals
    # Shims are preloaded ahead of the sanitizer's runtime.
    export ASAN_OPTIONS=detect_leaks=1:detect_stack_use_after_return=1:verify_asan_link_order=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}
    export UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1${UBSAN_OPTIONS:+:$UBSAN_OPTIONS}
fi

suite=(tests/unit/test_*.c tests/system/*.bats)
[[ ! ${PEERS:-} ]] || suite=(tests/peers/*.bats)

every_run() {
    local file pairs
    for file in "${suite[@]}"; do
        read -ra pairs <<<"$(sed -n 's/^# engines: //p' "$file")"
        ((${#pairs[@]})) || echo "$file"
        [[ ! ${CDCFS_SANITIZED:-} ]] || pairs=("${pairs[@]:0:1}")
        printf '%s\n' "${pairs[@]/#/$file@}"
    done
}

# matching [NAME...]: lists the runs that any NAME selects, or all of them.
matching() {
    every_run | grep . | grep -F "$(printf '%s\n' "$@")"
}

for name; do
    matching "$name" >/dev/null || fail "no test file matches '$name'"
done
mapfile -t files < <(matching "$@")

# The tests spend much of their time waiting, so one more runs than there are cores.
sandbox_until_exit
totals=$SANDBOX/totals
printf '%s\n' "${files[@]}" | xargs -n 1 -P "${JOBS:-$(($(nproc) + 1))}" tests/run_file.sh "$totals"
read -r passed failed skipped < <(
    awk '{ p += $1; f += $2; s += $3 } END { print p + 0, f + 0, s + 0 }' "$totals"
)

awk '$2 { print "Failures in " $4 }' "$totals"
result=$((failed > 0))
((passed + failed)) || fail 'No test ran.' || result=1
[[ ${CI:-} != true ]] || ((skipped == 0)) || fail 'With CI=true, no test may be skipped.' || result=1
echo "$passed passed, $failed failed, $skipped skipped"
exit "$result"
