#!/usr/bin/env bats
# Topics as a channel's source: offsets, gaps, records that cannot be read, and appliers without a copy.

# engines: postgres-postgres
# shellcheck source=tests/system/kafka_source.bash
source "$BATS_TEST_DIRNAME/kafka_source.bash"

IDS='select id from t order by id'

@test "each committed record enters once, also from topics and partitions that come later" {
    create "$CHANNEL" 'source = kafka'
    refused EINVAL "$CHANNEL/control" start
    expect_error "$CHANNEL" 'needs a .topic'
    read_topics debezium 'exclude = hidden'
    expect_match precheck "$(<"$CHANNEL/precheck")" "no topic matches $T.\\* yet"

    { inserts t 1 && inserts hidden 1; } | produce a
    inserts t 2 | produce a -X transactional.id="$T"
    expect_events .after.id 1 2
    mount_kill_and_start && cd "$MNT"
    admin grow a 700
    inserts t 3 | produce a -p 699
    expect_events .after.id 1 2 3
    inserts u 4 | produce b
    expect_events '"\(.table):\(.position)"' "t:$T.a:0:0" "t:$T.a:0:2" "t:$T.a:699:0" "u:$T.b:0:0"
    expect_equal tables "$(cd "$CHANNEL/tables" && echo *)" 'public.t public.u'

    mount_kill_and_start && cd "$MNT"
    sed -i /exclude/d "$CHANNEL/config"
    control "$CHANNEL" reload
    inserts hidden 5 | produce a -p 0
    expect_events 'select(.offset > 4) | "\(.op):\(.table)"' gap:hidden insert:hidden
    expect_numbering "$CHANNEL/history"
}

@test "a record that cannot be read stops the channel after those before it, until it is skipped" {
    local deep
    deep=$(printf '[%.0s' {1..100})
    { inserts t 1 && echo '{"secret' && inserts t 2 && echo "$deep" && inserts t 3; } | produce a
    read_topics debezium
    expect_abnormal "$CHANNEL" "offset 1 of partition 0 of $T.a" 'no JSON' skip-gap
    expect_no_match error "$(<"$CHANNEL/error")" secret
    expect_equal events "$(jq .after.id "$CHANNEL/history")" 1
    control "$CHANNEL" skip-gap
    wait_for_match "$CHANNEL/error" 'offset 3 .* nested more than 64'
    control "$CHANNEL" skip-gap
    expect_events '.after.id // .op' 1 gap 2 gap 3

    start_applier a c
    skip_stuck 'trx 2 .*does not hold'
    skip_stuck 'trx 4 '
    expect_target "$IDS" '1 2 3'
}

@test "records that are gone are a gap, and so is a topic that is made anew, however full" {
    inserts t 1 | produce a
    read_topics debezium
    expect_events .after.id 1
    control "$CHANNEL" stop
    inserts t 2 3 4 | produce a
    admin trim a 3
    refused ENOTRECOVERABLE "$CHANNEL/control" start
    expect_error "$CHANNEL" "partition 0 of $T.a no longer has the records from offset 1 to 2"
    control "$CHANNEL" skip-gap
    expect_events '.after.id // .op' 1 gap 4

    create "$APPLIER" 'channel = c' 'target = target'
    refused ERANGE "$APPLIER/control" start
    expect_error "$APPLIER" 'missed the first records' 'copy = no'

    control "$CHANNEL" stop
    admin delete a
    inserts t {11..16} | produce a
    refused ENOTRECOVERABLE "$CHANNEL/control" start
    expect_error "$CHANNEL" "$T.a has been deleted, or made anew"
    control "$CHANNEL" skip-gap
    expect_events '.after.id // .op' 1 gap 4 gap {11..16}

    cd / && unset OLDPWD # a new shell looks at both
    kill -STOP "$(mount_pid)"
    admin delete a && inserts t {21..29} | produce a
    kill -CONT "$(mount_pid)"
    wait_for_match "$MNT/$CHANNEL/error" "$T.a has been deleted, or made anew"
}

@test "event lines keep their transactions whole, across a crash" {
    line() {
        printf '{"trx":%s,"last":%s,"time":"2027-01-02T08:30:00.123456Z","position":"0/1","op":"%s",' "${@:1:3}"
        printf '"schema":"public","table":"t","key":{"id":%s},"after":%s%s}\n' "${@:4:2}" "${6:+,$6}"
    }
    { line 7 true insert 1 '{"id":1,"n":"9007199254740993","v":"a"}' && line 8 false insert 2 '{"id":2}'; } | produce a
    read_topics json 'retention = 3650d' # which counts from the lines' own time
    expect_events '[.trx, .time, .position]' '[1,"2027-01-02T08:30:00.123456Z","0/1"]'
    mount_kill_and_start && cd "$MNT"
    { line 8 true update 1 '{"id":3,"n":5}' '"unchanged":["v"]' && line 9 true delete 2 null; } | produce a
    expect_events '[.trx, .op, .key.id, .unchanged]' \
        '[1,"insert",1,null]' '[2,"insert",2,null]' '[2,"update",1,["v"]]' '[3,"delete",2,null]'
    start_applier a c
    expect_target 'select *, pg_typeof(n) from t' '3|5|a|bigint'
    line 10 true insert 3 '{"id":3}' | produce a
    wait_for_match "$APPLIER/error" 'stuck on trx 4'
}

@test "records that come again overwrite, unless the table has no key or on_conflict says otherwise" {
    twice() {
        change c t '{"id":1}' null '{"id":1,"v":"a"}'
        change u t '{"id":1}' null '{"id":1,"v":"b"}'
        change c t '{"id":2}' null '{"id":2,"v":"c"}'
        change d t '{"id":2}' '{"id":2,"v":null}' null
    }
    { twice && twice; } | produce a
    read_topics debezium
    start_applier a c
    expect_target 'select * from t' '1|b'
    expect_equal conflicts "$(jq -c '[.conflict, .action]' "$APPLIER/conflicts")" '["exists","applied"]'
    start_applier b c 'on_conflict = stop' 'rename = public.* -> strict.*'
    expect_abnormal graphs/g/appliers/b 'stuck on trx 5'

    local scn
    for scn in 10 11 10; do change c bag '' null '{"n":1}' "\"commit_scn\":\"$scn\""; done | produce b
    wait_for_match "$APPLIER/error" 'public.bag .* may be sending changes again'
    expect_rows "$TARGET" 'select count(*) from bag' 2
}

@test "a table without a key gets a gap before what may be a repeat, and stops the channel where none could be told" {
    row() { change "$1" "$2" '' null "{\"n\":$3}" "$4"; }
    at_lsn() { row c pg "$1" "\"lsn\":$2,\"sequence\":\"[\\\"5\\\",\\\"$2\\\"]\""; }
    in_binlog() { row c my "$1" "\"file\":\"b.000002\",\"pos\":9,\"row\":$2"; }
    { row r pg 1 '"lsn":30,"snapshot":"last"' && row r pg 1 '"lsn":30,"snapshot":"last"' && at_lsn 2 20 && at_lsn 2 21 &&
        at_lsn 3 21 && at_lsn 2 21 && at_lsn 3 21 && at_lsn 4 20; } | produce pg
    { in_binlog 1 0 && in_binlog 1 1; } | produce my
    read_topics debezium
    expect_events 'select(.table == "pg") | .after.n // .op' 1 gap 1 2 2 3 gap 2 3 gap 4
    mount_kill_and_start && cd "$MNT"
    { in_binlog 1 1 && in_binlog 2 2; } | produce my
    expect_events 'select(.table == "my") | .after.n // .op' 1 1 gap 1 2

    admin create spread 2
    row c spread 1 '"lsn":7' | produce spread
    expect_abnormal "$CHANNEL" 'public.spread has no key, .* several partitions' 'accept = repeats'

    echo '{"database":"d","table":"bag","type":"INSERT","data":[{"n":"1"}],"pkNames":null}' | kafka_cat k -P -t "$T-canal"
    create channels/d 'source = kafka' "topic = $T-canal" 'format = canal'
    control channels/d start
    expect_abnormal channels/d 'd.bag has no key, .* no position' 'accept = repeats'
    echo 'accept = repeats' >>channels/d/config
    control channels/d restart
    CHANNEL=channels/d expect_events .op insert
}

@test "copy says what becomes of the target's rows, and verbs that need a source refuse" {
    { inserts t 1 2 && inserts u 3; } | produce a
    db_sql "$TARGET" 'create table t (id serial primary key)' 'insert into t values (1), (9)'
    create "$CHANNEL" 'source = kafka' "topic = $T.a" 'format = debezium'
    create "$APPLIER" 'channel = c' 'target = target' 'tables = t'
    refused ENOTEMPTY graphs/g/control start
    create "$APPLIER" 'channel = c' 'target = target' 'tables = t' 'copy = replace'
    control "$APPLIER" start
    expect_target "$IDS" '1 2'

    refused ENOTSUP "$APPLIER/control" verify
    refused ENOTSUP "$APPLIER/control" copy
    refused ENOTSUP "$APPLIER/control" 'restart snapshot'
    create "$CHANNEL/groups/g" 'format = debezium' 'schema_envelope = yes'
    refused ENOTSUP "$CHANNEL/groups/g/offset" snapshot
    refused ENOTSUP "$CHANNEL/groups/g/offset" position:1
    expect_equal group "$(jq .payload.after.id "$CHANNEL/groups/g/backlog" | paste -sd ' ')" '1 2 3'

    create "$APPLIER" 'channel = c' 'target = target'
    refused ERANGE "$APPLIER/control" restart
    expect_error "$APPLIER" 'first rows of public.u'
    create "$APPLIER" 'channel = c' 'target = target' 'tables = t'
    control "$APPLIER" restart
    control "$APPLIER" cutover
    expect_rows "$TARGET" 'insert into t default values returning id' 3
}

@test "compaction stops a channel that may have missed a delete, and is a gap if updates leave values out" {
    fill() { inserts "$1" 9 | produce "$1"; }
    inserts t 1 2 | produce t
    change c u '{"id":1}' null '{"id":1,"big":"a"}' | produce u
    read_topics debezium
    control "$CHANNEL" $'sync\nstop'
    { change d t '{"id":1}' '{"id":1}' null && printf '{"id":1}\t\n'; } | produce t
    local big
    for big in b c __debezium_unavailable_value; do change u u '{"id":1}' null "{\"id\":1,\"big\":\"$big\"}"; done | produce u
    compact "$T.t" delete.retention.ms=0
    compact "$T.u"
    compact_away "$T.t" '"id":1' fill t
    compact_away "$T.u" '"big":"c"' fill u
    control "$CHANNEL" start
    expect_abnormal "$CHANNEL" "compaction has removed records of $T.t before the one at offset [0-9]+ of partition 0" delete.retention.ms
    control "$CHANNEL" $'skip-gap\nsync'
    expect_equal gaps "$(jq -sc 'map(select(.op == "gap").table) | unique' "$CHANNEL/history")" '["t","u"]'
}
