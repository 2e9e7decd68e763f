#!/usr/bin/env bats
# Exactly once on Kafka: under kill -9, beside a rival, while the broker hangs, for a copy beside the
# stream, and for work that outlasts a transaction. KILL_SEED chooses other moments.

# engines: postgres mariadb
# shellcheck source=tests/system/kafka_target.bash
source "$BATS_TEST_DIRNAME/kafka_target.bash"

# A rule that lets every row pass, in about a millisecond.
SLOWLY='where = t: length(hex(zeroblob(500000 + id % 2))) > 0'

change_some() {
    echo "begin; insert into t values ($((1000 + $1)), 0); update t set n = n + 1 where id in ($((RANDOM % 50)), $((RANDOM % 1000)));
        delete from t where id = $((RANDOM % 1000 + 1000)); insert into u values ($1); commit;"
}

# expect_each_change_once TOPIC...: they hold the channel's lines, numbered without gaps, and each
# partition has them in order.
expect_each_change_once() {
    local topic
    control "$APPLIER" sync || return 1
    for topic; do
        kafka_read k "$topic" -f '%p %h %s\n' >"$SANDBOX/lines" &&
            cmp <(cut -d ' ' -f 3 "$SANDBOX/lines" | sort -n) <(seq "$(wc -l <"$SANDBOX/lines")") &&
            awk '{ split($8, head, /[:,]/) } head[2] != "null" {
                if (head[2] <= latest[$1]) exit 1; latest[$1] = head[2] + 0 }' "$SANDBOX/lines" || return 1
    done
    cmp <(for topic; do kafka_read k "$topic"; done | grep -v '^{"offset":null' | sort) <(sort "$MNT/$CHANNEL/history")
}

# has_committed TOPIC: true once a consumer gets a record.
has_committed() {
    [[ $(kafka_read k "$1" -c 1 2>/dev/null) ]]
}

has_failed() {
    mount_log | grep -q 'appliers/a".*"abnormal"'
}

has_passed() {
    (($(status_of "$APPLIER" trx) > $1))
}

@test "every change arrives once and in order, however often the daemon and the broker are killed" {
    db_sql "$SOURCE" 'create table t (id int primary key, n int)' "insert into t select n, 0 from $(numbers 1000)"
    create_keyless u
    publish
    start_writer change_some
    RANDOM=${KILL_SEED:-1}
    for round in {1..8}; do
        wait_until 120 has_passed "$(status_of "$APPLIER" trx)"
        sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
        if ((round % 4 == 2)); then
            kafka_crash k && kafka_start k
        else
            mount_kill_and_start && cd "$MNT"
        fi
    done
    stop_writer
    wait_for_status "$APPLIER" state normal
    expect_each_change_once "$T.t" "$T.u"
    expect_equal 'copied rows' "$(kafka_read k "$T.t" | grep -c '"op":"snapshot"')" 1000
}

# bats test_tags=mariadb
@test "MySQL's tables are copied through rules, and followed through their creation and alteration" {
    db_sql "$SOURCE" "create table t (id bigint unsigned primary key, v set('a', 'b'), secret text)" \
        "insert into t values (18446744073709551615, 'a,b', 'x'), (1, '', 'y')"
    publish 'omit = t.secret' "where = t: v <> ''"
    db_sql "$SOURCE" "update t set v = 'a' where id = 1" 'create table u (id int primary key)' \
        'insert into u values (1)' 'alter table u add n int' 'insert into u values (2, 3)'
    expect_records "$T.t" '.value | [.op, .after]' \
        '["reset",null] ["snapshot",{"id":"18446744073709551615","v":"a,b"}] ["insert",{"id":1,"v":"a"}]'
    expect_records "$T.u" '.value | .after // .sql' \
        'create table u (id int primary key) {"id":1} alter table u add n int {"id":2,"n":3}'
}

# bats test_tags=postgres
@test "a transaction that outlasts Kafka's goes in parts, and on from the last after a kill" {
    db_sql "$SOURCE" 'create table t (id int primary key)'
    start_channel c
    start_applier a c "topic = $T" 'copy = no' 'transaction_timeout = 2s' "$SLOWLY"
    db_sql "$SOURCE" 'insert into t select generate_series(1, 20000)'
    wait_until 60 has_committed "$T"
    mount_kill_and_start && cd "$MNT"
    sed -i /^where/d "$APPLIER/config"
    control "$APPLIER" restart
    expect_each_change_once "$T"
    expect_equal ends "$(kafka_read k "$T" -f '%h %k\n' | awk '$3 == 1 { print $NF }' | jq .key.id)" 20000
}

# bats test_tags=postgres
@test "a copy that outlasts Kafka's transaction and is interrupted leaves consumers the right rows" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t select generate_series(1, 5000)'
    start_channel c
    start_applier a c "topic = $T.{table}" 'format = debezium' 'transaction_timeout = 2s' "$SLOWLY"
    wait_until 60 has_committed "$T.t"
    mount_kill
    db_sql "$SOURCE" 'delete from t where id <= 4990'
    mount_start && cd "$MNT"
    expect_equal 'live keys' "$(live_ids "$T.t")" "$(seq -s ' ' 4991 5000)"
}

# expect_rows_in TABLE: a consumer that follows the table's records has the source's ids and values of
# n. No change comes twice, and the last copy has one end.
expect_rows_in() {
    local all
    all=$(records "$T.$1") && expect_equal "rows in $T.$1" "$(jq -rs '
        if map(.value.offset // empty) | . != unique then error("a change is repeated") else . end |
        .[map(.value.op) | rindex("reset"):] |
        if map(select(.value.offset == null).end) | index(true) != length - 1 then error("ends") else . end |
        reduce .[1:][].value as $line ({}; ($line.key.id | tostring) as $id |
            if has($id) != ($line.op == "update" or $line.op == "delete") then error("\($line) does not fit")
            elif $line.op == "delete" then del(.[$id]) else .[$id] = $line.after.n end) |
        to_entries[] | "\(.key)|\(.value)"' <<<"$all" | sort)" "$(db_sql "$SOURCE" "select id, n from $1" | sort)"
}

# hold_copy_and_flow ID: while a copy of t has its point but gets no row, t changes, and u gets that row.
hold_copy_and_flow() {
    control "$APPLIER" 'copy t'
    wait_for_blocked "$SOURCE" 1
    session_run "update t set n = n + 1; delete from t where id = $1; insert into u values ($1)"
    wait_until 60 has_row "$T.u" "$1"
    expect_equal state "$(status_of "$APPLIER" state)" copying
}

has_resets() {
    (($(kafka_read k "$1" | grep -c '"op":"reset"') >= $2))
}

has_row() {
    kafka_read k "$1" | grep -q "\"after\":{\"id\":$2}"
}

# bats test_tags=mariadb
@test "the others flow while a table is copied anew, and its cascades are told or made up for after a kill" {
    local lock='lock tables t write, u write, kids write'
    db_sql "$SOURCE" 'create table t (id int primary key, n int)' 'create table u (id int primary key)' \
        'create table kids (id int primary key, n int, foreign key (n) references t (id) on delete cascade)' \
        'insert into t values (1, 0), (2, 0), (3, 0)' 'insert into kids select id, id from t'
    publish
    session_open "$SOURCE" "$lock"
    hold_copy_and_flow 1
    session_run 'unlock tables'
    expect_records "$T.t" 'select(.headers.cascade) | .value.key.id' 1
    expect_records "$T.kids" 'select(.value.op == "reset").number' 1
    session_run "$lock"
    hold_copy_and_flow 2
    mount_kill_and_start && cd "$MNT"
    session_run 'unlock tables'
    expect_rows_in t
    expect_rows_in kids
    expect_records "$T.u" '.value.key.id // empty' '1 2'
}

# bats test_tags=postgres
@test "a new copy takes turns with the stream, and nothing is lost or repeated if it is killed" {
    db_sql "$SOURCE" "create table t (id int primary key, n int, pad text default repeat('x', 9000))" \
        'create table u (id int primary key)' 'insert into t select generate_series(0, 399), 0'
    publish "$SLOWLY" 'omit = t.pad'
    start_writer change_some 0.1
    control "$APPLIER" 'copy t'
    wait_until 60 has_resets "$T.t" 2
    mount_kill_and_start && cd "$MNT"
    control "$APPLIER" sync
    stop_writer
    expect_rows_in t
    expect_records "$T.u" '.value.key.id // empty' "$(db_sql "$SOURCE" 'select id from u order by id' | paste -sd ' ')"
}

# bats test_tags=postgres
@test "a second applier with the same position fences the first, and nothing comes twice" {
    db_sql "$SOURCE" 'create table t (id int primary key)'
    start_channel c
    start_applier a c "topic = $T" 'copy = no' "source_id = $T"
    start_applier b c "topic = $T" 'copy = no' "source_id = $T"
    insert_ids {1..50}
    wait_until 60 has_failed
    insert_ids {51..100}
    control graphs/g/appliers/b stop
    control "$APPLIER" restart
    expect_each_change_once "$T"
}

# bats test_tags=postgres
@test "memory is bounded while the broker hangs, and stop does not wait for it" {
    db_sql "$SOURCE" 'create table t (id int primary key, v text)'
    publish 'set = t: v = hex(zeroblob(50000 + id % 2))' 'partition_by = none'
    insert_ids 0
    control "$APPLIER" sync
    on_close kafka_resume k
    kafka_pause k
    db_sql "$SOURCE" 'insert into t select generate_series(1, 4000)'
    wait_for_match "$APPLIER/status" '^waiting_on .*Kafka'
    control "$APPLIER" stop 20
    kafka_resume k
    control "$APPLIER" start
    control "$APPLIER" sync
    expect_equal 'records' "$(kafka_read k "$T.t" -f '%k\n' | wc -l)" 4002
    [[ ${CDCFS_SANITIZED:-} ]] || (($(mount_peak_kb) < 200000)) || fail "400 MB of records took $(mount_peak_kb) KiB"
}
