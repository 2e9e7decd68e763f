# shellcheck shell=bash
# Measurements and the table of results.

memory_limit_mb=64

# record WORKLOAD CONTESTANT MEASURE VALUE: keeps one run's value.
record() {
    echo "$4" >>"$SANDBOX/$1.$2.$3"
}

# forget WORKLOAD: drops all its values.
forget() {
    rm "$SANDBOX/$1".*.*
}

# median WORKLOAD CONTESTANT MEASURE: prints the median over the runs.
median() {
    sort -n "$SANDBOX/$1.$2.$3" |
        awk '{ value[NR] = $1 } END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2 }'
}

# peak_mb WORKLOAD CONTESTANT: prints the daemon's highest resident memory in any run.
peak_mb() {
    calculate '%.1f' "$(sort -n "$SANDBOX/$1.$2.peak_kb" | tail -n 1) / 1024"
}

seconds() {
    calculate '%.2f' "$(median "$@") / 1000"
}

calculate() {
    LC_ALL=C awk "BEGIN { printf \"$1\", ($2) }"
}

verdict() {
    calculate %s "$1 ? \"met\" : \"MISSED\""
}

row() {
    printf '%-9s %-8s %7s  %-12s %6s %6s %6s %6s %7s  %s\n' "$@"
}

report_header() {
    row workload job 'cdcfs s' peer 'peer s' ratio target 'CPU s' 'RSS MB' result
}

# report_heading TEXT
report_heading() {
    echo "$1"
    report_header
}

# report_speed WORKLOAD JOB PEER TARGET: prints the row of a job that must be TARGET times as fast,
# within the bound on memory.
report_speed() {
    local ratio
    ratio="$(median "$1" "$3" ms) / $(median "$1" "$2" ms)"
    row "$1" "$2" "$(seconds "$1" "$2" ms)" "$3" "$(seconds "$1" "$3" ms)" \
        "$(calculate %.2fx "$ratio")" "$4x" "$(seconds "$1" "$2" cpu_ms)" "$(peak_mb "$1" "$2")" \
        "$(verdict "$ratio >= $4 && $(peak_mb "$1" "$2") <= $memory_limit_mb")"
    printf '%s\t%s\t%s\n' "$1 $2${setting:+, $setting} / $3" "$(calculate %f "$ratio")" "$4" >>"$SANDBOX/ratios"
}

# report_limit WORKLOAD JOB PEER: prints the row of a part of the work that no contestant is spared.
report_limit() {
    row "$1" "$2" "$(seconds "$1" "$2" ms)" "$3" "$(seconds "$1" "$3" ms)" \
        "$(calculate %.2fx "$(median "$1" "$3" ms) / $(median "$1" "$2" ms)")" - - - 'the limit'
}

# report_chart FILE: draws the rows of report_speed, if there were any.
report_chart() {
    [[ -e $SANDBOX/ratios ]] || return 0
    LC_ALL=C awk -f tests/bench/chart.awk "$SANDBOX/ratios" >"$1"
    echo "The chart is $1"
}

# report_memory WORKLOAD JOB: prints the row of a job that has only the bound on memory.
report_memory() {
    row "$1" "$2" "$(seconds "$1" "$2" ms)" - - - "$memory_limit_mb MB" "$(seconds "$1" "$2" cpu_ms)" \
        "$(peak_mb "$1" "$2")" "$(verdict "$(peak_mb "$1" "$2") <= $memory_limit_mb")"
}

check_row() {
    printf '%-8s %-18s %10s  %-12s %10s %6s %8s  %s\n' "$@"
}

report_checks_header() {
    check_row check measure value against 'its value' ratio target result
}

# report_ratio CHECK LABEL MEASURE CONTESTANT BASE LIMIT: prints the row of a time that may be at
# most LIMIT times that of BASE. MEASURE is `ms`, or ends in `_us`.
report_ratio() {
    _report_times "${@:1:5}" "<= $6x" "$(verdict "$(median "$1" "$4" "$3") / $(median "$1" "$5" "$3") <= $6")"
}

# report_cost CHECK LABEL MEASURE CONTESTANT BASE: the same, for a time that has no target.
report_cost() {
    _report_times "$@" - -
}

_report_times() {
    local value base unit=s
    value=$(median "$1" "$4" "$3") base=$(median "$1" "$5" "$3")
    [[ $3 == ms ]] || unit=ms
    check_row "$1" "$4 $2" "$(calculate "%.2f $unit" "$value / 1000")" "$5" \
        "$(calculate "%.2f $unit" "$base / 1000")" "$(calculate %.2fx "$value / $base")" "$6" "$7"
}

# report_bound CHECK LABEL VALUE RELATION BOUND: prints the row of a value with a bound of its own.
report_bound() {
    check_row "$1" "$2" "$3" - - - "$4 $5" "$(verdict "$3 $4 $5")"
}
