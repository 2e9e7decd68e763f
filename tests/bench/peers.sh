# shellcheck shell=bash
# PostgreSQL's own tools as contestants. NAME_enter runs before the backlog is written, and
# NAME_race WORKLOAD drains it against the clock and checks the result.

# Moves their slots past what the later contestants have written on entering.
peers_skip_setup() {
    pg_sql source/bench "select from pg_replication_slots s,
        pg_replication_slot_advance(s.slot_name, pg_current_wal_flush_lsn())
        where s.slot_name in ('wal2json', 'decoding', 'native')"
}

wal2json_enter() {
    pg_sql source/bench "select from pg_create_logical_replication_slot('wal2json', 'wal2json')"
}

# Format 2 is a line for each change, as in `events`.
wal2json_race() {
    local lines=$SANDBOX/wal2json.jsonl end
    end=$(pg_sql source 'select pg_current_wal_flush_lsn()')
    clock_start
    pg_tool pg_recvlogical --dbname="$(contest_url source/bench)" --slot=wal2json --start --no-loop \
        --endpos="$end" --option=format-version=2 --file="$lines"
    clock_stop "$1" wal2json
    expect_changes "$1" "$lines" '^\{"action":"[IUD]"'
    rm "$lines"
}

decoding_enter() {
    pg_sql source/bench 'create publication decoding for all tables' \
        "select from pg_create_logical_replication_slot('decoding', 'pgoutput')"
}

# The server decodes the backlog in one pass, and sends none of it.
# shellcheck disable=SC2154
decoding_race() {
    local count
    clock_start
    count=$(pg_sql source/bench "select count(*) filter (where get_byte(data, 0) in (ascii('I'), ascii('U')))
        from pg_logical_slot_peek_binary_changes('decoding', null, null,
            'proto_version', '1', 'publication_names', 'decoding')")
    clock_stop "$1" decoding
    expect_equal 'decoded changes' "$count" $((changes[$1] + 1))
}

subscription_enter() {
    target_new native
    pg_sql source/bench "create publication native for table $(pg_tables source/bench | paste -sd,)"
    pg_sql target/native \
        "create subscription native connection '$(contest_url source/bench)' publication native"
    wait_until 300 prints t pg_sql target/native \
        "select bool_and(srsubstate = 'r') from pg_subscription_rel"
    pg_sql target/native 'alter subscription native disable' 'vacuum analyze'
}

# One session, opened before the clock starts, polls every 5 ms. It starts no process, and between
# polls it holds no snapshot, which would keep the subscription from pruning old row versions.
subscription_race() (
    coproc session { pg_sql target/native; }
    clock_start
    echo 'alter subscription native enable;' >&"${session[1]}"
    deadline=$((SECONDS + 600))
    while true; do
        echo 'select count(*) from finish;' >&"${session[1]}"
        read -r -u "${session[0]}" finished
        ((finished == 0)) || break
        ((SECONDS < deadline)) || fail 'the subscription did not catch up'
        read -r -t 0.005 -u "${session[0]}" || true
    done
    clock_stop "$1" subscription
    echo '\quit' >&"${session[1]}"
    wait
    pg_sql target/native 'drop subscription native'
    target_check native
)
