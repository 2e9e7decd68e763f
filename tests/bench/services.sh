# shellcheck shell=bash
# Calls to a service beside the same prepared query, sent directly; calls.c makes and times both.
# Every caller waits for each answer before it asks again.

services_rows=$((1000 * ${SCALE:-100})) services_calls=$((1000 * ${SCALE:-100}))

services_check() {
    local callers run contestant
    round_begin services
    services_create
    for ((run = 1; run <= ${runs:?}; run++)); do
        services_time_start lookup
        services_time_start source
        for callers in 1 8; do
            for contestant in $(in_turn "$run" 'lookup source' direct); do
                services_race "$contestant" "$callers"
            done
        done
        services_race bare 1
    done
    round_end
    for callers in 1 8; do
        services_report lookup "$callers" 0.6
        services_report source "$callers" 2
    done
    services_report bare 1
    for contestant in lookup source; do
        check_row services "$contestant 1st reply" "$(median services "$contestant" start_ms) ms" - - - - -
    done
}

services_load() {
    pg_sql "$1" 'create table customer (id int primary key, name text)' \
        "insert into customer select n, 'customer ' || n from generate_series(1, $services_rows) n"
}

services_create() {
    local ends=('[input]' 'columns = key integer' '[output]' 'shape = row' 'from = found')
    create connections/shop "url = $(pg_url source/bench)"
    create services/lookup "${ends[@]}" '[lookup found]' 'connection = shop' \
        "query = select id, name from customer where id = :key"
    create services/source "${ends[@]}" '[source customer]' 'connection = shop' \
        'query = select id, name from customer' \
        '[transform found]' 'query = select id, name from input join customer on id = key'
}

# services_time_start SERVICE: records the time from `start` to the first reply.
services_time_start() {
    local began file reply
    control "services/$1" stop
    began=$(now_ms)
    echo start >"$MNT/services/$1/control"
    exec {file}<>"$MNT/services/$1/call"
    echo 1 >&"$file"
    read -r reply <&"$file"
    record services "$1" start_ms $(($(now_ms) - began))
    exec {file}>&-
    expect_equal 'first reply' "$reply" '{"ok":true,"result":{"id":1,"name":"customer 1"}}'
}

# services_mount_bare FILE: see bare_service.c.
services_mount_bare() {
    touch "$1"
    process_start bare "$CDCFS_BUILD/tests/bench/bare_service" "$1"
    wait_until 10 mountpoint --quiet "$1"
    on_close fusermount3 -uz "$1"
}

# services_race CONTESTANT CALLERS
services_race() {
    local where=$MNT/services/$1/call figures rate p50 p99 mark
    mark=$(sandbox_mark)
    case $1 in
    direct) where=$(pg_url source/bench) ;;
    bare) where=$SANDBOX/bare && services_mount_bare "$where" ;;
    esac
    figures=$("$CDCFS_BUILD/tests/bench/calls" "$where" "$2" $((services_calls / $2)) "$services_rows")
    (sandbox_unwind "$mark")
    read -r rate p50 p99 <<<"$figures"
    record "services$2" "$1" rate "$rate"
    record "services$2" "$1" p50 "$p50"
    record "services$2" "$1" p99 "$p99"
}

# services_report CONTESTANT CALLERS [TARGET]
services_report() {
    local measure value base judged=(- -)
    value=$(median "services$2" "$1" rate) base=$(median "services$2" direct rate)
    (($# < 3)) || judged=(">= $3x" "$(verdict "$value / $base >= $3")")
    check_row services "$1 x$2 calls/s" "$value" direct "$base" "$(calculate %.2fx "$value / $base")" "${judged[@]}"
    for measure in p50 p99; do
        value=$(median "services$2" "$1" "$measure") base=$(median "services$2" direct "$measure")
        check_row services "$1 x$2 $measure" "$value us" direct "$base us" \
            "$(calculate %.2fx "$value / $base")" - -
    done
}
