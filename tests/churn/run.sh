#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR [MINUTES=30] tests/churn/run.sh
# Makes, uses and removes every kind of object for MINUTES after a warm-up. Fails if the daemon then
# holds more than it did, or if removing all objects leaves anything on the servers.
# shellcheck disable=SC2034 # The arrays are passed by name.
set -Eeuo pipefail
shopt -s inherit_errexit
CDCFS_BUILD=$(realpath "${CDCFS_BUILD:-$(dirname "$0")/../../build}")
cd "$(dirname "$0")/../.."
source tests/lib/all.sh
source tests/churn/rig.sh
source tests/churn/round.sh
source tests/churn/gauges.sh
MINUTES=${MINUTES:-30}

warm_up_rounds=4
rounds=0

[[ $MINUTES =~ ^[1-9][0-9]*$ ]] || fail 'MINUTES must be a number.'

# rest ARRAY SAMPLES: waits until what lasts has caught up, and fills the array with the gauges.
rest() {
    local graph sample
    for graph in "$MNT"/graphs/*; do
        control "graphs/${graph##*/}" sync
    done
    for ((sample = 0; sample < $2; sample++)); do
        sleep 1
        lower "$1"
    done
}

# A round on each engine, so that every rest follows the same work.
two_rounds() {
    local engine
    local -A now=()
    for engine in "${ENGINES[@]}"; do
        round "round$((++rounds))" "$engine"
    done
    rest now 2
    show "round $rounds" now
}

# has_not_grown BEFORE AFTER: takes another sample. Idle threads and closed sessions need time to go.
has_not_grown() {
    sleep 1
    lower "$2"
    [[ ! $(growth "$1" "$2") ]]
}

# expect_no_growth LABEL BEFORE
expect_no_growth() {
    local -A reached=()
    wait_until 40 has_not_grown "$2" reached 2>/dev/null || true
    show "$1" reached
    [[ ! $(growth "$2" reached) ]] || fail "$(growth "$2" reached)"
}

explain() {
    echo "In round $rounds, at ${BASH_SOURCE[1]}:${BASH_LINENO[0]}"
    timeout 5 grep '' "$MNT"/{channels,services,graphs/*/appliers}/*/error || true
    mount_log | tail -n 20
} >&2

sandbox_until_exit
rig_start
on_close process_kill reader
on_close process_kill standby
trap '((BASHPID != $$)) || explain' ERR
RANDOM=1
declare -A headings=() warm=() nothing=([sessions]=0 [slots]=0 [publications]=0 [triggers]=0)
show after headings
while ((rounds < warm_up_rounds)); do
    two_rounds
done
rest warm 10
show warm-up warm
end=$((SECONDS + MINUTES * 60))
while ((SECONDS < end)); do
    two_rounds
done
trap - ERR
expect_no_growth "$MINUTES minutes" warm
rig_empty
expect_no_growth 'removing all' nothing
echo "Nothing leaked in $((rounds - warm_up_rounds)) rounds. The daemon used $(($(mount_cpu_ms) / 1000)) s of CPU in $SECONDS s."
