#!/usr/bin/env bats
# A deep backlog is read through SQL, a stretch of WAL at a time, and must equal the stream.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

setup() {
    common_setup
    pg_sql "$SOURCE" 'create table t (id int primary key, pad text)' \
        "alter database ${SOURCE#*/} set log_statement = 'all'"
    PEEKS_BEFORE=0
    PEEKS_BEFORE=$(peeks)
    replicate
}

# Prints how many stretches this test has asked for.
peeks() {
    echo $(($(grep -c 'statement: COPY (SELECT data FROM pg_logical_slot_peek' \
        "$SANDBOX/source.pg/log") - PEEKS_BEFORE))
}

expect_peeks_from() {
    (($(peeks) >= $1)) || fail "only $(peeks) stretches were read through SQL"
}

# write_rows FIRST LAST: about 1 KiB of WAL a row, 1,000 rows a transaction.
write_rows() {
    pg_sql "$SOURCE" "do \$\$ begin for low in $1 .. $2 by 1000 loop
        insert into t select n, repeat(md5(n::text), 30)
            from generate_series(low, least(low + 999, $2)) n;
        commit; end loop; end \$\$"
}

expect_streaming() {
    wait_until 60 prints 1 pg_sql "$SOURCE" "select count(*) from pg_stat_replication r
        join pg_replication_slots s on s.active_pid = r.pid where database = current_database()"
}

@test "a transaction that is open across stretches comes once, whole, at its commit" {
    control "$CHANNEL" stop
    session_open "$SOURCE" "begin; insert into t values (70001, 'early')"
    write_rows 1 70000
    session_run "insert into t values (70002, 'late'); commit"
    pg_sql "$SOURCE" 'create table u (id int primary key); insert into u values (70003)'
    control "$CHANNEL" start
    control "$CHANNEL" sync
    expect_peeks_from 2
    expect_streaming
    write_rows 70004 70005
    cmp <(changes 'select(.op == "insert") | .after.id') <(seq -s ' ' 70005)
    expect_numbering "$MNT/$CHANNEL/history"
    expect_replica
}

@test "a stretch without a commit says nothing of the delay" {
    control "$CHANNEL" stop
    pg_sql "$SOURCE" "insert into t select n, repeat(md5(n::text), 30) from generate_series(1, 70000) n"
    control "$CHANNEL" start
    until [[ $(status_of "$CHANNEL" next_offset) != 1 ]]; do
        (($(status_of "$CHANNEL" delay_seconds | cut -d. -f1) < 3600))
    done
    expect_peeks_from 2
}

@test "kills inside and between stretches lose and repeat nothing" {
    local pause
    control "$CHANNEL" stop
    write_rows 1 120000
    control "$CHANNEL" start
    for pause in 0 0.05 0.1 0.15 0.2 0.3; do
        sleep "$pause"
        mount_kill_and_start
    done
    expect_ids 120000
    expect_peeks_from 3
    expect_replica
}

@test "a running channel that falls far behind leaves the stream, and returns to it" {
    expect_streaming
    cd /
    on_close process_signal "${MNT##*/}" CONT
    process_signal "${MNT##*/}" STOP
    write_rows 1 100000
    sleep 1.1
    process_signal "${MNT##*/}" CONT
    expect_ids 100000
    expect_peeks_from 1
    expect_streaming
    expect_replica
}

@test "a backlog of large rows is streamed after its first stretch" {
    control "$CHANNEL" stop
    pg_sql "$SOURCE" 'alter table t alter pad set storage external' "do \$\$ begin for n in 1 .. 1000 loop
        insert into t values (n, repeat(md5(n::text), 1000)); commit; end loop; end \$\$"
    control "$CHANNEL" start
    expect_ids 1000
    expect_equal stretches "$(peeks)" 1
    expect_replica
}

@test "a backlog is streamed if the server refuses the temporary file" {
    control "$CHANNEL" stop
    write_rows 1 30000
    pg_sql "$SOURCE" "alter database ${SOURCE#*/} set temp_file_limit = '64kB'" \
        "alter database ${SOURCE#*/} set work_mem = '64kB'"
    control "$CHANNEL" start
    expect_ids 30000
    expect_equal 'stretches tried' "$(peeks)" 1
    grep -q 'exceeds.*temp_file_limit' "$SANDBOX/source.pg/log"
    expect_equal state "$(status_of "$CHANNEL" state)" normal
}
