#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR [MINUTES=30] tests/churn/run.sh
# Makes, uses and removes every kind of object for MINUTES. Fails if the daemon then holds more than
# after a warm-up, or if removing all objects leaves a thread, or anything on the servers.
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

next_round() {
    local -A now=()
    rounds=$((rounds + 1))
    round "round$rounds" "${ENGINES[rounds % ${#ENGINES[@]}]}"
    rest now 1
    show "round $rounds" now
}

has_no_spare_workers() {
    awk '$1 == "workers" && $2 > 1 { exit 1 }' "$MNT"/services/*/status
}

# The worker that a service keeps may be one that has yet to connect.
settle_services() {
    local file
    wait_until 60 has_no_spare_workers
    for file in "$MNT"/services/*/call; do
        python3 tests/system/caller.py "$file" <<<1 >/dev/null
    done
    wait_until 60 has_no_spare_workers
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
declare -A headings=() warm=() nothing=([sessions]=0 [slots]=0 [publications]=0 [triggers]=0 [threads]=$IDLE_THREADS)
show after headings
while ((rounds < warm_up_rounds)); do
    next_round
done
settle_services
rest warm 10
show warm-up warm
while ((SECONDS < MINUTES * 60 || rounds < warm_up_rounds + ${#ENGINES[@]})); do
    next_round
done
settle_services
trap - ERR
expect_no_growth "$((SECONDS / 60)) minutes" warm
rig_empty
expect_no_growth 'removing all' nothing
echo "Nothing leaked in $rounds rounds. The daemon used $(($(mount_cpu_ms) / 1000)) s of CPU in $SECONDS s."
