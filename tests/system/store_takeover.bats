#!/usr/bin/env bats
# One channel on three mounts, of which the capturing one dies or stands still.

# engines: postgres mysql
# shellcheck source=tests/system/store.bash
source "$BATS_TEST_DIRNAME/store.bash"

@test "killing the capturing mount and deleting its state directory loses and repeats nothing" {
    local victim rest
    share_on_all
    expect_equal roles "$(for m in "$A" "$B" "$C"; do on "$m" status_of "$CHANNEL" role; done | paste -sd ' ')" \
        'capturing following following'
    start_writer insert_row
    for _ in 1 2; do
        victim=$(holder "$CHANNEL" capturing "$A" "$B" "$C")
        mapfile -t rest < <(others "$victim")
        wait_for_more "$victim"
        lose "$victim"
        wait_for_more "$(holder "$CHANNEL" capturing "${rest[@]}")"
        replace "$victim"
        share "$victim"
    done
    stop_writer
    expect_one_history "$A" "$B" "$C"
    expect_every_row "$A"
}

@test "a capturing mount that is paused is replaced, and follows when it wakes" {
    share_on_all
    start_writer insert_row
    wait_for_more "$A"
    cd /
    signal "$A" STOP
    wait_for_more "$(holder "$CHANNEL" capturing "$B" "$C")"
    signal "$A" CONT
    on "$A" wait_for_status "$CHANNEL" role following
    wait_for_more "$A"
    stop_writer
    expect_one_history "$A" "$B" "$C"
    expect_every_row "$A"
}

# bats test_tags=mysql
@test "a successor has the prepared XA transactions and the tables' definitions" {
    share "$A"
    db_sql "$SOURCE" "alter table t add kind enum('old', 'x')" \
        "xa start 'late'; insert into t values (1, repeat('n', 60000), 'old'); xa end 'late'; xa prepare 'late'"
    control "$CHANNEL" sync
    lose "$A"
    db_sql "$SOURCE" "xa commit 'late'" "insert into t values (2, null, 'x')" 'alter table t rename column kind to sort'
    share "$B"
    expect_equal rows "$(on "$B" changes 'select(.after) | [.op, .after.id, (.after.note | length), .after.kind]')" \
        '["insert",1,60000,"old"] ["insert",2,0,"x"]'
    wait_until 60 prints '' ls "$B.state/$CHANNEL/xa"
}

# bats test_tags=postgres
@test "rows and transactions beyond a Kafka message arrive whole, also if their sender dies midway" {
    share "$A"
    share "$B"
    db_sql "$SOURCE" "insert into t select n, (select string_agg(md5((n * 100 + k)::text), '') from generate_series(1, 100) k)
        from generate_series(1, 8000) n"
    wait_until 60 eval "[[ \$(find '$B.state' -name '*.log' -size +1M) ]]"
    on "$A" mount_kill_and_start
    db_sql "$SOURCE" "insert into t select 8001, string_agg(md5(n::text), '') from generate_series(1, 100000) n"
    expect_one_history "$A" "$B"
    expect_equal sizes "$(jq '.after.note | length' "$B/$CHANNEL/history" | uniq -c | xargs)" '8000 3200 1 3200000'
}

# bats test_tags=postgres
@test "nothing is shown or acknowledged while the broker is away, and nothing is lost when it is killed" {
    local before
    share_on_all
    insert_ids 1
    expect_one_history "$A" "$B" "$C"
    kafka_crash k
    before=$(pg_sql "$SOURCE" 'select pg_current_wal_lsn()')
    insert_ids 2
    on "$A" expect_abnormal "$CHANNEL" Kafka
    expect_equal 'the log' "$(jq .after.id "$A/$CHANNEL/history")" 1
    expect_rows "$SOURCE" "select confirmed_flush_lsn <= '$before' from pg_replication_slots" t
    kafka_start k
    insert_ids 3
    for mount in "$A" "$B" "$C"; do
        on "$mount" wait_for_status "$CHANNEL" next_offset 4 120
        on "$mount" wait_for_status "$CHANNEL" state normal
    done
    expect_one_history "$A" "$B" "$C"
    expect_every_row "$A"
}

# The fifth field of the coordinator's latest record is the status: 0 is unused, 1 open, 5 aborted.
has_no_transaction() {
    kafka_read k __transaction_state -s 'value=>hqhib' -f '%k %s\n' |
        grep -aF "cdcfs-store.$NAME " | tail -n 1 | grep -aq '[05]$'
}

# bats test_tags=postgres
@test "a capturing mount that gives up within a Kafka transaction aborts it" {
    share "$A"
    insert_ids 1
    control "$CHANNEL" sync
    kafka_admin k set "cdcfs-store.$NAME" max.message.bytes=20000
    db_sql "$SOURCE" "insert into t select 2, string_agg(md5(n::text), '') from generate_series(1, 2000) n"
    expect_abnormal "$CHANNEL" 'too large'
    control "$CHANNEL" stop
    wait_until 20 has_no_transaction
}
