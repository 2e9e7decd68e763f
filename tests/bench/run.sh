#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR [RUNS=3] [SCALE=100] [RAND_TYPE=special] tests/bench/run.sh [NAME...]
# Times cdcfs beside the databases' own tools. With no NAME it runs everything.
#   backlogs   oltp bulk scatter (PostgreSQL), sysbench (MySQL)
#   their jobs capture apply engine (capture beside Debezium)
#   shapes     wide documents keys related keyless many hot single, and shapes for all
#   settings   far (10 ms away) newer (PostgreSQL 18)
#   others     huge rules pgcopy mycopy, and copy for the last two
#   checks     readers latency scaling idle services
#   Kafka      publish history store, and kafka for all three
# SCALE shrinks the workloads to that percentage. RAND_TYPE is how sysbench picks its rows.
# A wrong result fails the run; a missed target is marked in the table.
set -euo pipefail
shopt -s inherit_errexit
CDCFS_BUILD=$(realpath "${CDCFS_BUILD:-$(dirname "$0")/../../build}")
cd "$(dirname "$0")/../.."
source tests/lib/all.sh
[[ ${SCALE:-100} =~ ^([1-9][0-9]?|100)$ ]] || fail "SCALE must be from 1 to 100, not '$SCALE'"
source tests/bench/workloads.sh
source tests/bench/shapes.sh
source tests/bench/settings.sh
source tests/bench/round.sh
source tests/bench/peers.sh
source tests/bench/cdcfs.sh
source tests/bench/report.sh
source tests/bench/mysql.sh
source tests/bench/sysbench.sh
source tests/bench/copy.sh
source tests/bench/rules.sh
source tests/bench/readers.sh
source tests/bench/latency.sh
source tests/bench/scaling.sh
source tests/bench/idle.sh
source tests/bench/services.sh
source tests/peers/debezium.sh
source tests/bench/embedded.sh
source tests/bench/kafka.sh
source tests/bench/kafka_publish.sh
source tests/bench/kafka_store.sh

declare -A peer=([capture]=wal2json [apply]=subscription [engine]=embedded)
declare -A target=([capture]=4 [apply]=2 [apply/scatter]=1.5 [engine]=5)
runs=${RUNS:-3}

# round WORKLOAD CONTESTANT...: races the contestants, in this order, over one backlog.
round() {
    local contestant
    round_begin "$1"
    # A subscription makes a slot for each table, and each costs every older slot several fsyncs.
    [[ " ${*:2} " != *' subscription '* ]] || subscription_enter
    for contestant in "${@:2}"; do
        [[ $contestant == subscription ]] || "${contestant}_enter"
    done
    wait_until 60 source_is_idle
    peers_skip_setup
    round_backlog "$1"
    for contestant in "${@:2}"; do
        "${contestant}_race" "$1"
    done
    round_end
}

# compare WORKLOAD TARGET JOB...: runs the jobs and their peers, which take turns to go first. An empty
# TARGET is the job's own.
compare() {
    local run job order
    if [[ ${*:3} == *engine* ]]; then
        round "$1" embedded
        forget "$1"
    fi
    for ((run = 1; run <= runs; run++)); do
        order=()
        for job in "${@:3}"; do
            mapfile -t -O "${#order[@]}" order < <(in_turn "$run" "$job" "${peer[$job]}")
        done
        round "$1" "${order[@]}"
    done
    for job in "${@:3}"; do
        report_speed "$1" "$job" "${peer[$job]}" "${2:-${target[$job/$1]:-${target[$job]}}}"
        [[ $job != engine ]] || engine_report_memory "$1"
    done
    forget "$1"
}

# measure WORKLOAD: prints its rows of the table.
measure() {
    case $1 in
    oltp | bulk | scatter) compare "$1" '' "${jobs[@]}" ;;
    huge)
        round huge pipeline
        report_memory huge pipeline
        ;;
    rules | pgcopy | sysbench | mycopy) "$1_compare" ;;
    *) compare "$1" 1 "${native_jobs[@]}" ;;
    esac
}

workloads=() mysql_workloads=() jobs=() checks=() kafka_checks=() settings=()
for name; do
    case $name in
    oltp | bulk | scatter | huge | rules | pgcopy) workloads+=("$name") ;;
    wide | documents | keys | related | keyless | many | hot | single) workloads+=("$name") ;;
    shapes) workloads+=("${SHAPES[@]}") ;;
    far) settings=(far "${settings[@]}") ;;
    newer) settings+=(newer) ;;
    sysbench | mycopy) mysql_workloads+=("$name") ;;
    copy) workloads+=(pgcopy) mysql_workloads+=(mycopy) ;;
    capture | apply | engine) jobs+=("$name") ;;
    readers | latency | scaling | idle | services) checks+=("$name") ;;
    publish | history | store) kafka_checks+=("$name") ;;
    kafka) kafka_checks+=(publish history store) ;;
    *) fail "unknown name '$name'" "$(sed -n 's/^#   /  /p' tests/bench/run.sh)" ;;
    esac
done
[[ $runs =~ ^[1-9][0-9]*$ ]] || fail "RUNS must be a positive number, not '$runs'"
if ((! $#)); then
    workloads=(oltp bulk scatter huge rules pgcopy "${SHAPES[@]}") mysql_workloads=(sysbench mycopy)
    checks=(readers latency scaling idle services) kafka_checks=(publish history store) settings=(far newer)
elif ((${#jobs[@]} && ! ${#workloads[@]} && ! ${#mysql_workloads[@]} && ! ${#settings[@]})); then
    workloads=(oltp bulk scatter) mysql_workloads=(sysbench)
fi
((${#jobs[@]})) || jobs=(capture apply engine)
mapfile -t native_jobs < <(printf '%s\n' "${jobs[@]}" | grep -vx engine)
if ((${#mysql_workloads[@]})) && ! db_installed mysql; then
    [[ " $* " != *\ @(sysbench|mycopy)\ * ]] || exit 1
    echo "Leaving out ${mysql_workloads[*]}." >&2
    mysql_workloads=()
fi

sandbox_until_exit
[[ ${jobs[*]} != *engine* ]] || embedded_start
echo "$(nproc) cores, median of $runs (huge: one run), workloads at ${SCALE:-100}% of their size"
if ((${#mysql_workloads[@]})); then
    mysql_servers_start
    echo "MySQL $(my_sql mysource 'select version()'), without TLS"
    report_header
    for workload in "${mysql_workloads[@]}"; do
        measure "$workload"
    done
    my_stop mysource
    my_stop mytarget
    rm -r "$SANDBOX"/my{source,target}.my/data
fi
if ((${#workloads[@]} || ${#checks[@]} || ${#kafka_checks[@]} || ${#settings[@]})); then
    servers_start
    echo "PostgreSQL $(pg_sql source 'show server_version'), without TLS"
fi
((! ${#workloads[@]})) || report_header
for workload in "${workloads[@]}"; do
    measure "$workload"
done
((! ${#checks[@]})) || report_checks_header
for check in "${checks[@]}"; do
    "${check}_check"
done
((! ${#kafka_checks[@]})) || broker_start
for check in "${kafka_checks[@]}"; do
    "${check}_check"
done
((! ${#kafka_checks[@]})) || kafka_crash bus
for check in "${settings[@]}"; do
    "${check}_check"
done
report_chart "$CDCFS_BUILD/speed.svg"
