#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR tests/fuzz/run.sh SECONDS NAME...
# For `make fuzz`: runs the fuzzers one after another, each for that long. Their seeds, and what they
# add to them, are kept in DIR/fuzz for the next run.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/lib/all.sh

seconds=$1
work=$CDCFS_BUILD/fuzz
export FUZZ_SEEDS=$work/seeds

# The tests whose inputs are a fuzzer's seeds. Each also leaves seeds for the others.
declare -A seeded_by=(
    [binlog]='/mysql_source_binlog.bats /mysql_source_transactions.bats'
    [config]='/test_config.c /test_secrets.c /test_rules_expressions.c /test_rules_projection.c /config_files.bats /services_requests.bats'
    [log]='/test_log.c /capture.bats'
    [mysql_ddl]='/test_mysql_ddl.c'
    [mysql_values]='/test_mysql_values.c /mysql_values.bats /mysql_values_mysql.bats /mysql_values_mariadb.bats'
    [pgoutput]='/capture.bats /values.bats /ddl.bats'
    [records]='/kafka_source_formats.bats /kafka_relay.bats'
    [requests]='/services_requests.bats'
    [verbs]='/test_seek.c /groups_seek.bats'
)

record_seeds() {
    local test
    mkdir -p "$FUZZ_SEEDS"
    (cd "$FUZZ_SEEDS" && mkdir -p "${!seeded_by[@]}")
    for test in ${seeded_by[$1]}; do
        [[ ! -e $FUZZ_SEEDS$test.log ]] || continue
        echo "Recording the inputs of ${test#/}"
        CDCFS_BUILD=$CDCFS_BUILD/recording JOBS=1 tests/run.sh "$test" &>"$FUZZ_SEEDS/failure" ||
            fail "That test has failed: see $FUZZ_SEEDS/failure"
        mv "$FUZZ_SEEDS/failure" "$FUZZ_SEEDS$test.log"
    done
    [[ $(ls "$FUZZ_SEEDS/$1") ]] || fail "The tests have left no seed for $1."
}

# GLib's own allocator would hide overruns and leaks.
environment=(G_SLICE=always-malloc G_DEBUG=gc-friendly ASAN_OPTIONS=quarantine_size_mb=16 UBSAN_OPTIONS=print_stacktrace=1)
limits=(-timeout=20 -rss_limit_mb=2048 -malloc_limit_mb=256)

run_fuzzer() {
    local program=$work/tests/fuzz/fuzz_$1 log=$work/$1.log TIMEFORMAT='cpu %U %S' result=0
    mkdir -p "$work/corpus/$1" "$work/findings"
    {
        time env "${environment[@]}" TMPDIR="$SANDBOX" nice -n 19 "$program" "${limits[@]}" \
            -max_total_time="$seconds" -max_len=16384 -print_final_stats=1 \
            -artifact_prefix="$work/findings/$1-" "$work/corpus/$1" "$FUZZ_SEEDS/$1"
    } &>"$log" || result=1
    awk -v name="$1" -v verdict="$( ((result)) && echo FINDING || echo clean)" '
        /^#[0-9]+\t/ && $3 == "cov:" { edges = $4; features = $6 }
        $1 == "stat::number_of_executed_units:" { runs = $2 }
        $1 == "cpu" { cpu = $2 + $3 }
        END {
            printf "%-13s %-7s %9d executions %6d edges %6d features %4d CPU s\n",
                name, verdict, runs, edges, features, cpu
        }' "$log"
    ((result)) || return 0
    grep -a -m 8 -E 'ERROR|runtime error|CRITICAL|^ +#.*/(core|connectors)/' "$log" | cut -c -400
    echo "The whole report is in $log. To replay it:"
    echo "  ${environment[*]} $program ${limits[*]} $(sed -n 's/.*Test unit written to //p' "$log")"
    return 1
}

for name in "${@:2}"; do
    [[ ${seeded_by[$name]:-} ]] || fail "There is no fuzzer '$name'. Choose from: ${!seeded_by[*]}"
    record_seeds "$name"
done

# In memory where possible, since the log's fuzzer syncs all the time.
[[ ! -w /dev/shm ]] || export TMPDIR=/dev/shm
sandbox_until_exit
status=0
for name in "${@:2}"; do
    run_fuzzer "$name" || status=1
done
exit "$status"
