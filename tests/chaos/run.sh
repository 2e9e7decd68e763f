#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR [SEED=N] [COUNT=1000] tests/chaos/run.sh [FAULT...]
# Injects COUNT faults, of the named kinds or of all, into replication between all engines, and then
# proves that nothing was lost, repeated, reordered or seen in part. Needs root, for the disk.
# The seed decides the transactions, the faults and their pauses.
set -Eeuo pipefail
shopt -s inherit_errexit
CDCFS_BUILD=$(realpath "${CDCFS_BUILD:-$(dirname "$0")/../../build}")
cd "$(dirname "$0")/../.."
source tests/lib/all.sh
source "$PWD/tests/chaos/rig.sh"
source tests/chaos/faults.sh
export PYTHONDONTWRITEBYTECODE=1
SEED=${SEED:-$RANDOM} COUNT=${COUNT:-1000}

faults_a_round=20

((EUID == 0)) || fail 'The campaign mounts a disk image, so it needs root.'
[[ "$SEED $COUNT" =~ ^[0-9]+\ [1-9][0-9]*$ ]] || fail 'SEED and COUNT must be numbers.'
for fault; do
    [[ " ${FAULTS[*]} " == *" $fault "* ]] || fail "there is no fault '$fault'; choose from:" "${FAULTS[*]}"
done
(($# == 0)) || FAULTS=("$@")

syncs() {
    control graphs/out sync && control graphs/in sync
} 2>"$SANDBOX/sync.err"

# All must recover by itself. What `sync` then promises, the watchers hold it to.
settle() {
    local engine
    for engine in "${ENGINES[@]}"; do
        committed "$engine" >"$SANDBOX/$engine.committed"
    done
    wait_until 180 syncs || fail "$(<"$SANDBOX/sync.err")"
    for engine in "${ENGINES[@]}"; do
        mv "$SANDBOX/$engine".{committed,synced}
    done
}

check() {
    python3 "$CHAOS/check.py" "$SEED" "$(<"$SANDBOX/$(origin_of "$1").synced")" "${@:2}"
}

has_consumed_all() {
    grep -qF "$(tail -n 1 "$MNT/channels/$1/history")" "$SANDBOX/$1.consumer.out"
}

# A writer's last commit may still be on its way.
stop_writer() {
    local sessions="information_schema.processlist where db = '$1_shop'"
    [[ $1 != postgres ]] || sessions="pg_stat_activity where application_name = 'psql' and pid <> pg_backend_pid()"
    process_kill "$1.write"
    wait_until 60 prints 0 db_sql "from-$1" "select count(*) from $sessions"
}

prove() {
    local name origin
    for name in "${ENGINES[@]}"; do
        stop_writer "$name"
    done
    settle
    for name in "${CHANNELS[@]}"; do
        wait_until 60 has_consumed_all "$name"
        check "$name" log "$MNT/channels/$name/history" "$SANDBOX/$name.consumer.out"
    done
    for name in "${ENGINES[@]}"; do
        kafka_read broker "$name" >"$SANDBOX/$name.topic"
        check "$name" topic "$SANDBOX/$name.topic"
        (($(<"$SANDBOX/$name.synced") > COUNT)) || fail "the load on $name has hardly run"
    done
    for name in "${APPLIERS[@]}"; do
        origin=$(origin_of "$name")
        process_kill "$name.watch"
        summary "$name" "$origin" | db_sql "$(target_of "$name")" >>"$SANDBOX/$name.seen"
        check "$name" target "$SANDBOX/$name.seen"
        db_expect_same "from-$origin" "$(target_of "$name")" "${origin}_shop".{slots,entries,marks}
    done
}

explain() {
    timeout 5 grep '' "$MNT"/{channels,graphs/*/appliers}/*/error || true
    timeout 5 tail "$MNT"/channels/*/status -n +1 || true
    mount_log | tail -n 20
    echo "To replay: make chaos SEED=$SEED COUNT=$COUNT ONLY='$kinds'"
} >&2

sandbox_until_exit
echo "$COUNT faults from seed $SEED"
rig_start
kinds=$*
trap '((BASHPID != $$)) || explain' ERR
RANDOM=$SEED
for ((n = 1; n <= COUNT; n++)); do
    inject "$n"
    ((n % faults_a_round)) || settle
done
prove
echo "$COUNT faults passed, over $(cat "$SANDBOX"/*.synced | paste -sd +) transactions and" \
    "$(cat "$SANDBOX"/*.seen | wc -l) looks at targets"
