#!/usr/bin/env bats
# What every source gives a channel.

# engines: postgres-postgres mysql-postgres mariadb-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

GROUP=$CHANNEL/groups/g

create_tables() {
    db_sql "$SOURCE" "$(printf 'create table %s (id int primary key, v int);' "$@")"
}

expect_events() {
    expect_equal events "$(changes '[.op, .table, .key.id // empty | tostring] | join(":")')" "$1"
}

# Each transaction adds 1 to the sum of t, and a row to u.
count_in_both_tables() {
    echo "begin; update t set v = v + 1 where id = $((RANDOM % 3000 + 1)); insert into u values ($1, 0); commit;"
}

has_no_readers() {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        prints 0 db_sql "$SOURCE" 'select count(*) from (select from pg_replication_slots
            union all select from pg_publication) made'
    else
        # The server notices that a replica has gone only when it has something to send.
        db_sql "$SOURCE" 'update t set v = v + 1' && prints 0 db_sql "$SOURCE" \
            "select count(*) from information_schema.processlist where user = 'root' and id <> connection_id()"
    fi
}

@test "an event has the documented fields, in order" {
    db_sql "$SOURCE" 'create table t (id int primary key, total numeric(6,2))' 'insert into t values (1, 0)'
    send_old_rows t
    start_channel c
    db_sql "$SOURCE" 'insert into t values (7, 19.9)' \
        'begin; update t set total = null where id = 7; update t set id = 8 where id = 7; commit' \
        'delete from t where id = 8' 'truncate t'
    control "$CHANNEL" sync
    diff - <(sed -E 's/"time":"[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z","position":"[^"]+"/AT/' "$CHANNEL/history") <<JSON
{"offset":1,"trx":1,"last":true,AT,"op":"insert","schema":"$SCHEMA","table":"t","key":{"id":7},"before":null,"after":{"id":7,"total":"19.90"}}
{"offset":2,"trx":2,"last":false,AT,"op":"update","schema":"$SCHEMA","table":"t","key":{"id":7},"before":{"id":7,"total":"19.90"},"after":{"id":7,"total":null}}
{"offset":3,"trx":2,"last":true,AT,"op":"update","schema":"$SCHEMA","table":"t","key":{"id":7},"before":{"id":7,"total":null},"after":{"id":8,"total":null}}
{"offset":4,"trx":3,"last":true,AT,"op":"delete","schema":"$SCHEMA","table":"t","key":{"id":8},"before":{"id":8,"total":null},"after":null}
{"offset":5,"trx":4,"last":true,AT,"op":"truncate","schema":"$SCHEMA","table":"t","key":null,"before":null,"after":null}
JSON
    expect_equal next_offset "$(status_of "$CHANNEL" next_offset)" 6
    expect_equal 'commits of the last ten minutes' \
        "$(changes 'now - (.time[:19] + "Z" | fromdate) | fabs < 600')" 'true true true true true'
}

@test "a key has all its columns, and a keyless table has none" {
    db_sql "$SOURCE" 'create table pair (a int, n int, b int, primary key (b, a))'
    create_keyless keyless
    start_channel c
    db_sql "$SOURCE" 'insert into pair values (1, 0, 2)' 'update pair set a = 3' 'insert into keyless values (1)' \
        'update keyless set id = null' 'delete from keyless'
    expect_equal keys "$(changes 'select(.table == "pair") | [.key.a, .key.b, (.key | length)]')" '[1,2,2] [1,2,2]'
    expect_equal 'keyless rows' "$(changes 'select(.table == "keyless") | [.key, .before, .after]')" \
        '[null,null,{"id":1}] [null,{"id":1},{"id":null}] [null,{"id":null},null]'
}

@test "only committed changes appear, and empty transactions take no number" {
    create_tables t other
    start_channel c "tables = $SCHEMA.t"
    db_sql "$SOURCE" <<'SQL'
begin; insert into t (id) values (90); rollback;
begin; insert into t (id) values (1); savepoint s; insert into t (id) values (91); rollback to s;
    insert into t (id) values (2); insert into other (id) values (92); commit;
insert into other (id) values (93);
insert into t (id) values (3);
SQL
    expect_ids 3
    expect_equal transactions "$(changes .trx)" '1 1 2'
}

@test "interleaved transactions come once, in commit order, across kills" {
    create_tables t
    start_channel c
    session_open "$SOURCE" 'begin; insert into t (id) values (2)'
    insert_ids 1
    expect_ids 1
    mount_kill_and_start
    session_run 'insert into t (id) values (3), (4), (5); commit'
    expect_ids 5
    mount_kill_and_start
    insert_ids 6
    mount_kill_and_start
    expect_ids 6
}

@test "a large transaction comes whole and once, although the daemon is killed as it passes" {
    create_tables t
    start_channel c
    db_sql "$SOURCE" "insert into t (id) select n from $(numbers 30000) order by n"
    mount_kill_and_start
    expect_ids 30000
    expect_equal next_trx "$(status_of "$CHANNEL" next_trx)" 2
}

@test "every commit after start is captured, none before it, and sync waits for each" {
    local id
    create_tables t
    insert_ids 90
    start_channel c
    for id in 1 2 3 4 5; do
        insert_ids "$id"
        control "$CHANNEL" sync
        expect_equal next_offset "$(status_of "$CHANNEL" next_offset)" $((id + 1))
    done
    expect_ids 5

    # The channel is behind when sync begins, and gets no time to catch up afterwards.
    control "$CHANNEL" stop
    for id in {1..8}; do
        echo "insert into t (id) select n + ${id}00000 from $(numbers 20000);"
    done | db_sql "$SOURCE"
    control "$CHANNEL" $'start\nsync\nstop'
    expect_equal next_offset "$(status_of "$CHANNEL" next_offset)" 160006
}

@test "a stopped channel reads nothing, and then misses nothing" {
    create_tables t
    start_channel c
    insert_ids 1
    expect_ids 1
    control "$CHANNEL" stop
    control "$CHANNEL" stop
    insert_ids 2
    refused ESRCH "$CHANNEL/control" sync
    expect_equal next_offset "$(status_of "$CHANNEL" next_offset)" 2
    control "$CHANNEL" start
    control "$CHANNEL" start
    control "$CHANNEL" restart
    expect_ids 2
}

@test "a source can shut down under a channel, which resumes when it is back" {
    create_keyless t
    replicate
    insert_ids 1
    db_stop source
    expect_abnormal "$CHANNEL" '127\.0\.0\.1:[0-9]+|terminating'
    run -1 control "$APPLIER" sync
    mount_kill_and_start
    expect_abnormal "$CHANNEL" 'cannot connect'
    db_start source
    insert_ids 2
    wait_for_status "$CHANNEL" state normal
    expect_ids 2
    expect_equal error "$(<"$MNT/$CHANNEL/error")" ''
    expect_replica
}

@test "a crash of the source loses and repeats nothing" {
    create_keyless t
    replicate
    insert_ids 1 2 3
    expect_ids 3
    db_crash source
    db_start source
    insert_ids 4
    control "$CHANNEL" restart
    expect_ids 4
    expect_replica
}

@test "DDL is an event with its sql and the new columns, also when it is read late" {
    create_tables t
    start_channel c
    control "$CHANNEL" stop
    db_sql "$SOURCE" 'insert into t values (1, 1)' 'alter table t add w int' 'insert into t values (2, 2, 2)'
    control "$CHANNEL" start
    expect_equal rows "$(changes .after)" '{"id":1,"v":1} {"id":2,"v":2,"w":2}'
    expect_equal ddl "$(jq -c 'select(.op == "ddl") | [.offset, .schema, .table, .sql, (.columns | map(.name))]' \
        "$CHANNEL/history")" "[2,\"$SCHEMA\",\"t\",\"alter table t add w int\",[\"id\",\"v\",\"w\"]]"
    expect_match columns "$(<"$CHANNEL/tables/$SCHEMA.t/columns")" '"name":"w"'
}

@test "a new table is captured and replicated, and a dropped one goes" {
    create_tables t dropped
    replicate
    create_tables later
    control "$CHANNEL" sync
    db_sql "$SOURCE" 'insert into later values (1, 1)' 'drop table dropped' 'insert into t values (2, 2)'
    expect_events 'insert:later:1 insert:t:2'
    expect_equal tables "$(cd "$CHANNEL/tables" && echo *)" "$SCHEMA.later $SCHEMA.t"
    expect_replica
}

@test "reload adds and removes tables while running, with a gap for one that has rows" {
    create_tables kept leaving filled vacant
    start_channel c 'tables = kept, leaving'
    start_applier a c
    follow reader "$CHANNEL/events"
    create "$CHANNEL" 'source = source' 'tables = kept, filled, vacant'
    db_sql "$SOURCE" 'insert into filled values (1, 0)' 'insert into leaving values (1, 0)'
    control "$CHANNEL" sync
    expect_equal config_changed "$(status_of "$CHANNEL" config_changed)" yes
    control "$CHANNEL" reload
    expect_equal tables "$(cd "$CHANNEL/tables" && echo *)" "$SCHEMA.filled $SCHEMA.kept $SCHEMA.vacant"
    db_sql "$SOURCE" "$(printf 'insert into %s values (2, 0);' kept leaving filled vacant)"
    expect_events 'insert:leaving:1 gap:filled insert:kept:2 insert:filled:2 insert:vacant:2'
    wait_until 60 cmp -s "$SANDBOX/reader.out" "$CHANNEL/history"
    expect_equal 'still published' "$(if_postgres "select from pg_publication_tables where tablename = 'leaving'" | wc -l)" 0

    echo 'tables = leaving' >>"$CHANNEL/config"
    control "$CHANNEL" reload
    expect_match events "$(changes '.op + ":" + .table')" ' gap:leaving$'
    expect_replica
}

@test "a group seeks to the source's position" {
    local offset position
    create_tables t
    start_channel c
    db_sql "$SOURCE" 'insert into t (id) values (1), (2)' 'insert into t (id) values (3), (4)'
    # Positions go on in another file.
    [[ $SOURCE_ENGINE == postgres ]] || db_sql "$SOURCE" 'flush binary logs'
    insert_ids 5
    expect_ids 5
    create "$GROUP"
    for offset in 5 1 3; do
        position=$(changes "select(.offset == $offset).position")
        echo "position:$position" >"$GROUP/offset"
        expect_equal "offset at $position" "$(<"$GROUP/offset")" "$offset"
    done
    expect_equal backlog "$(jq -s -c 'map(.offset)' "$GROUP/backlog")" '[3,4,5]'
    refused EINVAL "$GROUP/offset" position:x
}

@test "a group's snapshot under a write load joins the changes exactly" {
    local seen=$SANDBOX/reader.out
    create_tables t u
    db_sql "$SOURCE" "insert into t select n, 0 from $(numbers 3000)"
    start_channel c
    create "$GROUP"
    start_writer count_in_both_tables
    wait_until 60 has_lines "$CHANNEL/history" 50
    echo snapshot >"$GROUP/offset"
    follow reader "$GROUP/events"
    wait_for_match "$seen" '"op":"insert"'
    stop_writer
    db_sql "$SOURCE" 'insert into u values (0, 0)'
    wait_for_match "$seen" '"key":\{"id":0\}'

    python3 - "$seen" >"$SANDBOX/rebuilt" <<'PYTHON'
import json, sys
rows, point = {}, None
for event in map(json.loads, open(sys.argv[1])):
    if event["op"] in ("reset", "snapshot"):
        assert point is None, event
        if event["last"]:
            assert sum(v if t == "t" else -1 for (t, _), v in rows.items()) == 1, "torn before u's last row"
    else:
        assert event["offset"] == point + 1, event
    point = event["offset"]
    if event["after"]:
        key, value = (event["table"], event["after"]["id"]), event["after"]["v"]
        assert value == rows[key] + 1 if event["op"] == "update" else key not in rows, event
        rows[key] = value
for (table, id), value in sorted(rows.items()):
    print(table, id, value, sep="|")
PYTHON
    diff "$SANDBOX/rebuilt" <(db_sql "$SOURCE" "select 't', id, v from t union all select 'u', id, v from u order by 1, 2")
}

@test "rmdir leaves nothing on the source, and a new channel starts afresh" {
    create_tables t
    start_channel c
    db_sql "$SOURCE" 'insert into t values (90, 0)'
    expect_events insert:t:90
    run -1 has_no_readers
    rmdir "$CHANNEL"
    wait_until 60 has_no_readers
    start_channel c
    insert_ids 1
    expect_ids 1
}
