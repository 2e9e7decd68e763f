# shellcheck shell=bash
# What a crowd of waiting readers and groups costs capture, while their own tables are quiet. Each
# race has its own channel over one `bulk` backlog, and its own quiet tables in a schema of its name.

crowd_readers=1000 crowd_groups=100 quiet_tables=10

readers_check() {
    local races=() contestant race
    round_begin bulk
    for contestant in $(turns crowded alone); do
        race=${contestant}_${#races[@]}
        races+=("$race")
        pg_sql source/bench "create schema $race"
        on_quiet_tables "create table $race.quiet_N (id serial primary key)"
    done
    for race in "${races[@]}"; do
        create "channels/$race" 'source = source' "tables = public.*, $race.*"
        control "channels/$race" start
        quiet_tables_stir "$race"
        control "channels/$race" stop
    done
    round_backlog bulk
    for race in "${races[@]}"; do
        readers_race "$race" "${race%_*}"
    done
    round_end
    report_ratio readers capture ms crowded alone 1.1
}

# readers_race RACE CONTESTANT
readers_race() {
    daemon_renew
    [[ $2 == alone ]] || crowd_gather "$1"
    clock_start
    control "channels/$1" start
    control "channels/$1" sync 600
    clock_stop readers "$2"
    [[ $2 == alone ]] || crowd_disperse "$1"
    expect_changes bulk "$MNT/channels/$1/history" '"op":"insert","schema":"public"'
    rmdir "$MNT/channels/$1"
}

# on_quiet_tables SQL: runs SQL for each quiet table, with its number in the place of N.
on_quiet_tables() {
    local table
    for ((table = 0; table < quiet_tables; table++)); do
        echo "${1/N/$table};"
    done | pg_sql source/bench
}

quiet_tables_stir() {
    on_quiet_tables "insert into $1.quiet_N default values"
    control "channels/$1" sync
}

# Each group has a reader too. All have read their table's one row, and so are known to be waiting.
crowd_gather() {
    local channel=channels/$1 files=() i group
    for ((i = 0; i < crowd_readers; i++)); do
        files+=("$MNT/$channel/tables/$1.quiet_$((i % quiet_tables))/events")
    done
    for ((i = 0; i < crowd_groups; i++)); do
        create "$channel/groups/$i" "tables = $1.quiet_$((i % quiet_tables))"
        files+=("$MNT/$channel/groups/$i/events")
    done
    : >"$SANDBOX/crowd.lines"
    # shellcheck disable=SC2016
    process_start crowd bash -c 'for file; do cat "$file" >>"$0" & done; wait' \
        "$SANDBOX/crowd.lines" "${files[@]}"
    crowd_expect 1
    for group in "$MNT/$channel"/groups/*; do
        echo $(($(status_of "$channel" next_offset) - 1)) >"$group/commit"
    done
}

# A second row in each table proves that all were still waiting.
crowd_disperse() {
    quiet_tables_stir "$1"
    crowd_expect 2
    process_kill crowd
    rmdir "$MNT/channels/$1"/groups/*
}

# crowd_expect ROWS: waits until every reader has had that many rows, and fails if they had more.
crowd_expect() {
    local lines=$(($1 * (crowd_readers + crowd_groups)))
    wait_until 120 has_lines "$SANDBOX/crowd.lines" "$lines"
    expect_equal 'lines that the crowd read' "$(wc -l <"$SANDBOX/crowd.lines")" "$lines"
}
