# shellcheck shell=bash
# The three main backlogs again, in other settings.

# The subscription runs in the target, so it has only one of the two distances.
# shellcheck disable=SC2154
far_check() {
    local server workload mark
    mark=$(sandbox_mark)
    for server in source target; do
        process_start "$server.delay" "$CDCFS_BUILD/tests/bench/delay" "$(pg_port "$server")" 10
        wait_until 10 test -s "$SANDBOX/$server.delay.out"
    done
    report_heading 'With a round trip of 10 ms to the source and to the target'
    for workload in oltp bulk scatter; do
        is_far=1 setting='10 ms away' compare "$workload" 1 "${native_jobs[@]}"
    done
    (sandbox_unwind "$mark")
}

# contest_url SERVER/DATABASE: prints the URL by which the contestants reach it.
contest_url() {
    local url server=${1%/*}
    url=$(pg_url "$1")
    [[ ! ${is_far:-} ]] || url=${url/:$(pg_port "$server")\//:$(<"$SANDBOX/$server.delay.out")/}
    echo "$url"
}

# It takes the place of the first servers, so it comes last. conda-forge has no wal2json.
newer_check() {
    local workload
    local -x PG_BINDIR
    pg_stop source
    pg_stop target
    rm -r "$SANDBOX"/{source,target}.pg
    PG_BINDIR=$(pg_newer_prefix)/bin
    servers_start
    report_heading "PostgreSQL $(pg_sql source 'show server_version')"
    for workload in oltp bulk scatter; do
        setting='PostgreSQL 18' compare "$workload" '' apply
    done
}
