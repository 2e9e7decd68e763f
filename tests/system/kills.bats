#!/usr/bin/env bats
# Exactly once, end to end, under load and kill -9. KILL_SEED chooses other moments.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

# consume GROUP FILE: notes each event in FILE, and commits every fiftieth, or when none is waiting.
consume() {
    local line offset
    # shellcheck disable=SC2002
    cat "$1/events" | while read -r line; do
        echo "$line" >>"$2"
        offset=${line#*:} offset=${offset%%,*}
        ((offset % 50 == 0)) || ! read -rt 0 || continue
        echo "$offset" >"$1/commit" && echo "committed $offset" >>"$2"
    done
}

start_consumer() {
    process_start consumer bash -c "$(declare -f consume); consume \"\$@\"" consume "$MNT/$GROUP" "$SEEN"
}

# kill_within MILLISECONDS: kills the daemon at a random moment, and counts a hit on the copy.
kill_within() {
    local delay=$((RANDOM % $1))
    sleep "${delay}e-3"
    mount_kill
    process_kill consumer
    (($(pg_sql "$TARGET" "select count(*) from pg_tables where schemaname = 'public'") == TABLES)) ||
        COPY_KILLS=$((COPY_KILLS + 1))
    mount_start
    start_consumer
}

@test "Pagila and a running pgbench are copied and followed through twenty kills" {
    GROUP=$CHANNEL/groups/g SEEN=$BATS_TEST_TMPDIR/seen COPY_KILLS=0 RANDOM=${KILL_SEED:-1}
    pg_tool pgbench --initialize --quiet --scale=3 "$(pg_url "$SOURCE")"
    load_pagila
    cd /
    TABLES=$(pg_tables "$SOURCE" | wc -l)
    cat >"$BATS_TEST_TMPDIR/pagila.sql" <<'SQL'
\set film random(1, 1000)
\set payment random(16050, 32098)
begin;
update film set rental_rate = (rental_rate + 1) % 10 where film_id = :film;
delete from payment where payment_id = :payment;
insert into actor (first_name, last_name) values ('A', :film);
commit;
SQL
    control "$CHANNEL" start
    create "$GROUP"
    start_consumer
    process_start pgbench "$(pg_bindir)/pgbench" --no-vacuum --client=2 --rate=150 --time=280 \
        --random-seed=1 --builtin=tpcb-like@9 --file="$BATS_TEST_TMPDIR/pagila.sql@1" "$(pg_url "$SOURCE")"
    start_applier a c

    for _ in {1..8}; do
        kill_within 400
    done
    ((COPY_KILLS >= 2)) || fail "only $COPY_KILLS kills hit the copy"
    wait_for_status "$APPLIER" state normal 120
    for _ in {1..12}; do
        kill_within 800
    done
    process_running pgbench || fail "$(<"$SANDBOX/pgbench.err")"
    process_kill pgbench
    wait_until 60 prints 0 pg_sql source "select count(*) from pg_stat_activity where application_name = 'pgbench'"

    expect_replica
    wait_for_status "$GROUP" backlog_events 0
    expect_numbering "$MNT/$CHANNEL/history"
    expect_rows "$SOURCE" 'select count(*) from pgbench_history' \
        "$(grep -c '"table":"pgbench_history"' "$MNT/$CHANNEL/history")"
    awk '/^{/ && !seen[$0]++' "$SEEN" | cmp - "$MNT/$CHANNEL/history"
    expect_equal 'events seen again after their commit' \
        "$(awk -F '[ :,]' '/^committed/ { done = $2 } /^{/ && $2 <= done' "$SEEN")" ''
}
