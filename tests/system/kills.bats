#!/usr/bin/env bats
# Exactly once, from each source to every target, under load and kill -9. KILL_SEED chooses other
# moments, and KILL_TARGETS fewer targets.

# engines: postgres mysql mariadb
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

GROUP=$CHANNEL/groups/g
read -ra TARGETS <<<"${KILL_TARGETS:-postgres mysql mariadb sqlite}"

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

# A kill can cut a write short at a page's end. That line was not committed, so it comes again.
start_consumer() {
    [[ ! -s $SEEN || -z $(tail -c 1 "$SEEN") ]] || sed -i '$d' "$SEEN"
    process_start consumer bash -c "$(declare -f consume); consume \"\$@\"" consume "$MNT/$GROUP" "$SEEN"
}

# Each round also adds a row to the keyless table `rounds`, where one that is lost or repeated shows.
change_pagila() {
    local film=$((RANDOM % 1000 + 1))
    echo "begin; update film set rental_rate = (rental_rate + 1) % 10 where film_id = $film;
        delete from payment where payment_id = $((RANDOM % 16000 + 16050));
        insert into actor (first_name, last_name) values ('A', $film); insert into rounds values ($1); commit;"
}

# A key changes by flipping a bit that no other has. Foreign keys carry that, unlogged, to other tables.
change_sakila() {
    local n=$((RANDOM % 16000 + 1)) flips=(actor 200 film 1000 customer 599 rental 16000 inventory 4581)
    local table=${flips[$1 % 5 * 2]} key=$((n % flips[$1 % 5 * 2 + 1] + 1)) mask=16384
    (($1 % 100 != 25)) || table=store key=$((n % 2 + 1)) mask=64
    (($1 % 200 != 50)) || table=staff key=$((n % 2 + 1)) mask=64
    echo "begin; update $table set ${table}_id = ${table}_id ^ $mask where ${table}_id in ($key, $key ^ $mask);
        delete from rental where rental_id = $((RANDOM % 16000 + 1));
        update payment set amount = (amount + 1) % 10 where payment_id = $n;
        insert into rounds values ($1); commit;
        update film_text set title = concat(left(title, 30), $1 % 10) where film_id = $((n % 1000 + 1));"
}

bench() {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        pg_tool pgbench "$@" "$(pg_url "$SOURCE")"
    else
        sysbench oltp_write_only --db-driver=mysql --mysql-host=127.0.0.1 --mysql-port="$(my_port source)" \
            --mysql-user=bench --mysql-password="$(my_password source)" --mysql-db=sakila --tables=2 \
            --table-size=20000 "$@"
    fi
}

load_sakila() {
    local sakila=$BATS_TEST_DIRNAME/../../../shared/data/sakila
    [[ -d $sakila ]] || skip 'Sakila is not in ../shared/data/sakila'
    SOURCE=source/sakila
    cat "$sakila"/sakila-mv-{schema,data}.sql | my_sql source
    my_sql "$SOURCE" 'alter table film_text engine = MyISAM' \
        "create user bench identified by '$(my_password source)'" 'grant all on sakila.* to bench'
    # With GTIDs, MySQL refuses a statement that writes to both MyISAM and InnoDB.
    [[ $SOURCE_ENGINE != mysql ]] || my_sql "$SOURCE" 'drop trigger upd_film'
    connect source "$SOURCE"
}

load_samples() {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        bench --initialize --quiet --scale=1
        load_pagila
    else
        load_sakila
        bench prepare >/dev/null
    fi
    create_keyless rounds
}

start_loads() {
    local options=(--threads=2 --rate=50 --time=280 --rand-seed=1 run) change=change_sakila
    if [[ $SOURCE_ENGINE == postgres ]]; then
        options=(--no-vacuum --client=2 --rate=100 --time=280 --random-seed=1) change=change_pagila
    fi
    start_shell bench "$(declare -p SOURCE SOURCE_ENGINE && declare -f bench); bench \"\$@\"" "${options[@]}"
    start_writer "$change" 0.05
}

stop_loads() {
    local sessions="information_schema.processlist where user = 'bench'"
    [[ $SOURCE_ENGINE != postgres ]] || sessions="pg_stat_activity where application_name = 'pgbench'"
    stop_writer
    process_running bench || fail "$(cat "$SANDBOX"/bench.{out,err})"
    process_kill bench
    wait_until 60 prints 0 db_sql source "select count(*) from $sessions"
}

# kill_within MILLISECONDS: kills the daemon at a random moment, and notes the appliers that were copying.
kill_within() {
    local delay=$((RANDOM % $1))
    sleep "${delay}e-3"
    grep -l '^state copying' "$MNT"/graphs/g/appliers/*/status >>"$BATS_TEST_TMPDIR/copying" || true
    mount_kill
    process_kill consumer
    mount_start
    start_consumer
}

@test "a sample database and a running benchmark are copied and followed through twenty kills" {
    local target absent
    SEEN=$BATS_TEST_TMPDIR/seen
    for target in "${TARGETS[@]}"; do
        absent=$(db_installed "$target" 2>&1) || skip "$absent"
        db_new "$target" "$target"
        db_create "$target/replica"
        connect "$target" "$target/replica"
        create "graphs/g/appliers/$target" 'channel = c' "target = $target"
    done
    load_samples
    cd /
    start_channel c
    create "$GROUP"
    start_consumer
    start_loads
    control graphs/g start

    RANDOM=${KILL_SEED:-1}
    for _ in {1..8}; do
        kill_within 800
    done
    for target in "${TARGETS[@]}"; do
        grep -q "/$target/status" "$BATS_TEST_TMPDIR/copying" || fail "no kill hit the copy to $target"
        wait_for_status "graphs/g/appliers/$target" state normal 120
    done
    for _ in {1..12}; do
        kill_within 1200
    done
    stop_loads

    control graphs/g sync
    for target in "${TARGETS[@]}"; do
        db_expect_same "$SOURCE" "$target/replica"
    done
    wait_for_status "$GROUP" backlog_events 0
    expect_numbering "$MNT/$CHANNEL/history"
    expect_rows "$SOURCE" 'select count(*) from rounds' "$(grep -c '"table":"rounds"' "$MNT/$CHANNEL/history")"
    expect_equal gaps "$(grep -c '"op":"gap"' "$MNT/$CHANNEL/history")" 0
    awk '/^{/ && !seen[$0]++' "$SEEN" | diff - "$MNT/$CHANNEL/history"
    expect_equal 'events seen again after their commit' \
        "$(awk -F '[ :,]' '/^committed/ { done = $2 } /^{/ && $2 <= done' "$SEEN")" ''
}
