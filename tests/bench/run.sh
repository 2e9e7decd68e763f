#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR [RUNS=3] tests/bench/run.sh [NAME...]
# Times cdcfs beside PostgreSQL's own tools. With no NAME it runs everything.
#   workloads  oltp bulk scatter huge (left out when only jobs are named)
#   jobs       capture apply
#   checks     readers latency scaling idle
# A wrong result fails the run; a missed target is marked in the table.
set -euo pipefail
shopt -s inherit_errexit
CDCFS_BUILD=$(realpath "${CDCFS_BUILD:-$(dirname "$0")/../../build}")
cd "$(dirname "$0")/../.."
source tests/lib/all.sh
source tests/bench/workloads.sh
source tests/bench/round.sh
source tests/bench/peers.sh
source tests/bench/cdcfs.sh
source tests/bench/report.sh
source tests/bench/readers.sh
source tests/bench/latency.sh
source tests/bench/scaling.sh
source tests/bench/idle.sh

declare -A peer=([capture]=wal2json [apply]=subscription)
declare -A target=([capture]=2 [apply]=1.2)
memory_limit_mb=64
runs=${RUNS:-3}

# round WORKLOAD CONTESTANT...: races the contestants, in this order, over one backlog.
round() {
    local contestant
    round_begin "$1"
    for contestant in "${@:2}"; do
        "${contestant}_enter"
    done
    wait_until 60 source_is_idle
    round_backlog "$1"
    for contestant in "${@:2}"; do
        "${contestant}_race" "$1"
    done
    round_end
}

# compare WORKLOAD: runs the selected jobs and their peers, which take turns to go first.
compare() {
    local run job order
    for ((run = 1; run <= runs; run++)); do
        order=()
        for job in "${jobs[@]}"; do
            mapfile -t -O "${#order[@]}" order < <(in_turn "$run" "$job" "${peer[$job]}")
        done
        round "$1" "${order[@]}"
    done
    for job in "${jobs[@]}"; do
        report_speed "$1" "$job" "${peer[$job]}" "${target[$job]}"
    done
}

workloads=() jobs=() checks=()
for name; do
    case $name in
    oltp | bulk | scatter | huge) workloads+=("$name") ;;
    capture | apply) jobs+=("$name") ;;
    readers | latency | scaling | idle) checks+=("$name") ;;
    *)
        fail "'$name' is not a workload (oltp, bulk, scatter, huge), a job (capture, apply)" \
            'or a check (readers, latency, scaling, idle)'
        ;;
    esac
done
[[ $runs =~ ^[1-9][0-9]*$ ]] || fail "RUNS must be a positive number, not '$runs'"
(($#)) || workloads=(oltp bulk scatter huge) checks=(readers latency scaling idle)
((${#workloads[@]} || ! ${#jobs[@]})) || workloads=(oltp bulk scatter)
((${#jobs[@]})) || jobs=(capture apply)

sandbox_until_exit
servers_start
echo "PostgreSQL $(pg_sql source 'show server_version'), $(nproc) cores, median of $runs (huge: one run)"
((! ${#workloads[@]})) || report_header
for workload in "${workloads[@]}"; do
    if [[ $workload == huge ]]; then
        round huge pipeline
        report_memory huge pipeline "$memory_limit_mb"
    else
        compare "$workload"
    fi
done
((! ${#checks[@]})) || report_checks_header
for check in "${checks[@]}"; do
    "${check}_check"
done
