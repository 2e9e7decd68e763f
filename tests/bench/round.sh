# shellcheck shell=bash
# A round: fresh databases and one backlog, which every contestant then drains in turn. The source
# is source/bench, and a contestant that applies has its own database on the server `target`.

# Autovacuum and automatic checkpoints would charge one contestant for the work of another.
# The short retry interval lets a subscription start at once, instead of up to 5 s late.
servers_start() {
    local server
    for server in source target; do
        pg_new "$server" fsync=on shared_buffers=512MB autovacuum=off checkpoint_timeout=1h \
            min_wal_size=1GB max_wal_size=4GB wal_retrieve_retry_interval=20ms
    done
    pg_restart target wal_level=replica
    # Servers that have this setting load no plugin that it does not name.
    if [[ $(pg_sql source "select current_setting('output_plugin_libraries', true)") ]]; then
        pg_restart source output_plugin_libraries=pgoutput,wal2json
    fi
}

servers_rest() {
    pg_sql source checkpoint
    pg_sql target checkpoint
    sync --file-system "$SANDBOX"
}

# in_turn RUN A B: prints A and B, which take turns to go first.
in_turn() {
    if (($1 % 2)); then
        printf '%s\n' "$2" "$3"
    else
        printf '%s\n' "$3" "$2"
    fi
}

# turns A B: prints both for each of the runs.
# shellcheck disable=SC2154
turns() {
    local run
    for ((run = 1; run <= runs; run++)); do
        in_turn "$run" "$1" "$2"
    done
}

# round_begin WORKLOAD: loads the source, and mounts with the connection `source`.
round_begin() {
    pg_sql source 'create database bench'
    "$1_load" source/bench
    pg_sql source/bench 'create table finish (id int primary key)' 'vacuum analyze'
    round_mount
}

round_mount() {
    mount_new
    create connections/source "url = $(contest_url source/bench)"
}

# round_backlog WORKLOAD: writes the backlog, and after it the row in `finish` that marks its end.
round_backlog() {
    PGOPTIONS='-c synchronous_commit=off' "$1_backlog" source/bench
    pg_sql source/bench 'insert into finish values (1)'
}

# Dropping a database drops its idle slots too.
round_end() {
    mount_stop
    rm -r "$MNT.state"
    wait_until 60 source_is_idle
    pg_sql source 'drop database bench'
    pg_sql target 'drop database if exists '{apply,ruled,native}
}

source_is_idle() {
    prints 0 pg_sql source 'select count(*) from pg_replication_slots where active'
}

# target_new NAME: makes the database target/NAME with the source's tables and indexes, empty.
target_new() {
    pg_sql target "create database $1"
    pg_tool pg_dump --schema-only --schema=public --table='public.*' --no-publications \
        "$(pg_url source/bench)" | pg_sql "target/$1" >/dev/null
}

# target_check NAME: fails unless target/NAME has the source's rows and indexes.
target_check() {
    local expected
    expected=$(summary_of source/bench)
    diff <(echo "$expected") <(summary_of "target/$1") >&2 || fail "target/$1 differs from the source"
}

# summary_of DATABASE: prints the indexes, and each table's count and checksum, in one session.
summary_of() {
    pg_sql "$1" <<'SQL'
select indexdef from pg_indexes where schemaname = 'public' order by 1;
select format('select %L, count(*), sum(hashtextextended(t::text, 0)) from %1$I t', tablename)
from pg_tables where schemaname = 'public' order by tablename \gexec
SQL
}

# clock_start: lets the servers and the disk come to rest, then starts the clock.
clock_start() {
    wait_until 60 source_is_idle
    servers_rest
    clock_start_now
}

clock_start_now() {
    clock_started=$(now_ms)
}

# clock_stop WORKLOAD CONTESTANT: records the time since clock_start.
clock_stop() {
    record "$1" "$2" ms $(($(now_ms) - clock_started))
}

# timed WORKLOAD CONTESTANT MEASURE COMMAND...: records how many microseconds COMMAND takes.
timed() {
    local started=${EPOCHREALTIME//[!0-9]/}
    "${@:4}"
    record "$1" "$2" "$3" $((${EPOCHREALTIME//[!0-9]/} - started))
}

# expect_changes WORKLOAD FILE PATTERN: fails unless a line matches for each change and the marker.
# shellcheck disable=SC2154
expect_changes() {
    expect_equal "changes in $2" "$(LC_ALL=C grep -cE "$3" "$2")" $((changes[$1] + 1))
}
