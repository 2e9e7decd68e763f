#!/usr/bin/env bats
# An applier that publishes to Kafka: its records, copies, rules, verbs and refusals.

# engines: postgres
# shellcheck source=tests/system/kafka_target.bash
source "$BATS_TEST_DIRNAME/kafka_target.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

OPS='.value | "\(.op):\(.key.id)"'

create_t() {
    db_sql "$SOURCE" 'create table t (id int primary key, v text)' "$@"
}

@test "the manual's example publishes a table" {
    WORK=$(mktemp -d "$SANDBOX/work-XXX")
    db_sql "$SOURCE" 'create table orders (id int primary key)' 'insert into orders values (7)'
    create channels/orders 'source = source'
    block docs/kafka-target.md 'Kafka as a target' sh 1 |
        sed "s#/mnt/cdc#$MNT#; s#k1:9092#$(kafka_address k)#" >"$WORK/example"
    expect_equal output "$(follow example | jq -sc 'map(.key.id) | sort')" '[null,7]'
    expect_equal complaints "$(<"$WORK/stderr")" ''
}

@test "a copy, then each event's own line, with a row's changes in one partition" {
    db_sql "$SOURCE" 'create table t (id int primary key, v text[], m money)' "insert into t values (1, '{a}', 2)"
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target' "topic = $T.{channel}.{schema}.{table}" "source_id = $T"
    local topic=$T.c.public.t
    control "$APPLIER" check
    expect_match precheck "$(<"$APPLIER/precheck")" "the topic $topic would be created for public.t"
    expect_no_match topics "$(kafka_topics k)" "$T"
    control graphs/g start
    expect_records "$topic" '.value | [.op, .offset, .trx, .last, .after]' \
        '["reset",null,null,false,null] ["snapshot",null,null,true,{"id":1,"v":["a"],"m":"2.00"}]'

    db_sql "$SOURCE" 'insert into t select generate_series(2, 30)' "update t set v = '{b,c}'" \
        'delete from t where id > 20' 'alter table t add n int' 'update t set id = 99 where id = 1' 'truncate t'
    records "$topic" >"$SANDBOX/records"
    cmp <(kafka_read k "$topic" | grep -v '^{"offset":null' | sort) <(sort "$CHANNEL/history")
    jq -se 'all(.key == (.value | {trx, schema, table, key} | tojson) and .end == .value.last) and
        (map(select(.value.key)) | (group_by(.value.key) | all(map(.partition) | unique | length == 1)) and
            (map(.partition) | unique) == [0, 1, 2])' "$SANDBOX/records"

    expect_match position "$(<"$APPLIER/position")" "source_id $T" "trx_id $(jq -s '.[-1].trx' "$CHANNEL/history")"
    expect_match topics "$(kafka_topics k)" "grdl.position.$T"
    expect_match graph "$(<graphs/g/graph.dot)" 'target.nkafka'
    refused ENOTSUP "$APPLIER/control" verify
    control "$APPLIER" cutover
    insert_ids 7
    wait_for_match alarms changed_after_cutover
}

@test "rules and filters apply to copies and changes, and the last line that is published says so" {
    create_t "insert into t values (1, 'A'), (100, 'B')" 'create table u (id int primary key, secret text)' \
        'create table hidden (id int primary key)'
    publish 'exclude = hidden' 'where = public.t: id < 100' 'set = public.t: v = lower(v)' \
        'omit = public.u.secret' 'rename = public.u -> public.w' 'ops = insert, update' 'copy = merge'
    db_sql "$SOURCE" "begin; insert into t values (2, 'C'); insert into u values (1, 'x');
        insert into t values (3, 'D'), (101, 'E'); insert into hidden values (1); commit" \
        'delete from t' "alter table u alter secret set not null, add n int"
    expect_records "$T.t" '[.value.after.v, .value.last, .end]' '["a",true,true] ["c",false,false] ["d",true,true]'
    expect_records "$T.w" '[.value.op, .value.after, .value.last, .end]' \
        '["insert",{"id":1},false,true] ["ddl",null,true,true]'
    expect_no_match "$T.w" "$(kafka_read k "$T.w")" secret
    expect_no_match topics "$(kafka_topics k)" "$T.hidden"
}

@test "one partition holds everything in order, up to until, and again after a restart further back" {
    create_t 'create table u (id int primary key)'
    start_channel c
    db_sql "$SOURCE" 'insert into t values (1)' 'begin; insert into u values (2); insert into t values (3); commit' \
        'insert into u values (4)'
    control "$CHANNEL" sync
    local keys=("topic = $T" 'partition_by = none' 'copy = no')
    start_applier a c "${keys[@]}" 'until = 3'
    wait_for_status "$APPLIER" state stopped
    expect_equal 'up to until' "$(kafka_read k "$T" -c 1 | jq .key.id) $(status_of "$APPLIER" trx)" '1 1'
    start_applier a c "${keys[@]}"
    control "$APPLIER" sync
    control "$APPLIER" 'restart trx:3'
    expect_records "$T" '"\(.partition):\(.value.offset):\(.end)"' '0:1:true 0:2:false 0:3:true 0:4:true 0:4:true'
}

@test "a new table is followed from its creation, and one with a gap is copied again or stops it" {
    create_t
    publish
    create graphs/g/appliers/b 'channel = c' 'target = target' "topic = $T.b" 'copy = no' 'tables = t'
    control graphs/g/appliers/b start
    db_sql "$SOURCE" 'create table u (id int primary key)' 'insert into u values (1)' 'drop table u' \
        "insert into t values (1, 'a')"
    expect_records "$T.u" "$OPS" 'ddl:null insert:1 ddl:null'
    db_sql "$SOURCE" 'alter table t alter v type int using 5'
    expect_records "$T.t" 'select(.value.op != "ddl") | .value | "\(.op):\(.after.v)"' \
        'reset:null insert:a reset:null snapshot:5'

    local b=graphs/g/appliers/b
    expect_abnormal "$b" 'public.t has changed in ways'
    control "$b" "skip $(status_of "$b" stuck_trx)"$'\nsync'
    expect_records "$T.b" 'select(.value.op != "ddl") | .value.op' 'insert gap'
}

@test "F48: a row too large for its topic stops it, until the limit is raised or the row is skipped" {
    create_t
    publish 'partitions = 1' 'compression = none'
    set_topic "$T.t" max.message.bytes=20000
    in_one_batch "insert into t select n, repeat('e', 900) from generate_series(101, 200) n" \
        "insert into t values (1, 'short')" "insert into t values (2, repeat('e', 60000))" \
        "insert into t values (3, 'short')" "insert into t values (4, repeat('e', 3000000))" 'insert into t values (5)'
    expect_abnormal "$APPLIER" '\{"id":2\} of public.t' '6[0-9]{4} bytes' "$T.t is 20000"
    expect_equal 'the last row' "$(kafka_read k "$T.t" | jq -s '.[-1].key.id')" 1

    set_topic "$T.t" max.message.bytes=2000000
    wait_for_match "$APPLIER/error" '"id":4'
    control "$APPLIER" "skip $(status_of "$APPLIER" stuck_trx)"
    expect_records "$T.t" '.value.key.id // empty' "$(seq -s ' ' 101 200) 1 2 3 5"
    expect_equal conflicts "$(jq -c '[.key.id, .action]' "$APPLIER/conflicts")" '[4,"skipped"]'
}

@test "F48: a row too large stops a copy too, in each format, and the copy then has each row once" {
    db_sql "$SOURCE" 'create table t (id int primary key, v bytea)' "insert into t values (1, ''), (2, repeat('e', 60000)::bytea), (3, '')"
    start_channel c
    local format
    for format in json debezium canal; do
        kafka_admin k create "$T.$format" 1
        wait_until 60 kafka_read k "$T.$format"
        set_topic "$T.$format" max.message.bytes=20000
        create "graphs/g/appliers/$format" 'channel = c' 'target = target' "topic = $T.$format" "format = $format"
    done
    control graphs/g start
    for format in json debezium canal; do
        expect_abnormal "graphs/g/appliers/$format" '\{"id":2\} of public.t' "$T.$format is 20000"
        set_topic "$T.$format" max.message.bytes=200000
    done
    for format in json debezium canal; do
        wait_for_status "graphs/g/appliers/$format" state normal
        APPLIER=graphs/g/appliers/$format expect_records "$T.$format" '.value | .after // .data[0] | values.id' '1 2 3'
    done
}

@test "names are made legal, and collisions, used topics and keys for other targets are refused" {
    db_sql "$SOURCE" 'create table "a b" (id int primary key)' 'create table "a+b" (id int primary key)' \
        'create table "é" (id int primary key)'
    start_channel c
    create connections/sql "url = sqlite://$SANDBOX/$T.db"
    refuses() {
        create "$APPLIER" 'channel = c' "${@:3}"
        refused "$1" "$APPLIER/control" start
        expect_error "$APPLIER" "$2"
    }
    refuses EEXIST "would collide in the topic $T.a_b" 'target = target' "topic = $T.{table}"
    refuses EINVAL 'makes no name of a topic' 'target = target' 'topic = {tabel}'
    refuses EINVAL 'partitions is no number' 'target = target' 'partitions = 0'
    refuses EINVAL 'on_conflict is only for a target of SQL tables' 'target = target' 'on_conflict = ignore'
    refuses EINVAL 'format is only for a target of Kafka topics' 'target = sql' 'format = json'

    start_applier a c "topic = $T.{table}" 'exclude = a+b'
    expect_records "$T._u00e9" .value.table é
    expect_records "$T.a_b" .value.table 'a b'
    control "$APPLIER" stop
    refuses ENOTEMPTY 'already has records' 'target = target' "topic = $T.{table}" 'exclude = a+b' "source_id = $T"
}

@test "a position that is another log's is refused" {
    create_t
    publish "source_id = $T"
    insert_ids 1 2
    control "$APPLIER" sync
    control "$APPLIER" stop
    rmdir "$APPLIER" "$CHANNEL"
    start_channel c
    insert_ids 3 4 5
    control "$CHANNEL" sync
    create "$APPLIER" 'channel = c' 'target = target' "topic = $T.{table}" "source_id = $T"
    refused ESTALE "$APPLIER/control" start
    expect_error "$APPLIER" "not in this channel's log"
}

@test "debezium: a key's records share Java's partition, and no stale row outlives a copy or a truncate" {
    create_t
    publish 'format = debezium'
    db_sql "$SOURCE" "insert into t values (1, 'a'), (2, 'b')" 'update t set id = 3 where id = 1' 'delete from t where id = 2'
    expect_records "$T.t" '"\(.key | fromjson | .id):\(.value.op):\(.headers.trx)"' \
        '1:c:1 2:c:1 1:d:2 1:null:2 3:c:2 2:d:3 2:null:3'

    db_sql "$SOURCE" 'insert into t select generate_series(4, 20)'
    records "$T.t" | jq -r '"\(.partition) \(.key)"' | sort -u >"$SANDBOX/places"
    cut -d ' ' -f 2 "$SANDBOX/places" | sed 's/$/|x/' | kafka_cat k -P -t "$T.java" -K '|' -X partitioner=murmur2
    cmp "$SANDBOX/places" <(kafka_read k "$T.java" -f '%p %k\n' | sort)

    control "$APPLIER" stop
    db_sql "$SOURCE" 'delete from t where id > 5'
    control "$CHANNEL" sync
    set_topic "$T.t" cleanup.policy=compact
    control "$APPLIER" 'restart snapshot'
    expect_equal 'after a copy' "$(live_ids "$T.t")" '3 4 5'
    db_sql "$SOURCE" 'begin; insert into t values (6); truncate t; insert into t values (4); commit'
    expect_equal 'after a truncate' "$(live_ids "$T.t")" 4

    create graphs/g/appliers/b 'channel = c' 'target = target' "topic = $T.{table}" 'copy = replace'
    refused EINVAL graphs/g/appliers/b/control start
    expect_error graphs/g/appliers/b 'compacted topic .* would lose records'
}

@test "a new copy erases only the rows of its own tag, and without one no other writer's" {
    create_t 'insert into t values (1), (2)'
    local keys=("topic = $T.{table}" 'format = debezium' 'partition_by = table')
    replicate "${keys[@]}" 'tag = shard: 1'
    start_applier b c "${keys[@]}" 'tag = shard: 2'
    control graphs/g sync
    control graphs/g stop
    db_sql "$SOURCE" 'delete from t where id = 2'
    control "$APPLIER" 'restart snapshot'
    expect_equal 'rows of both' "$(live_ids "$T.t")" '1 1 2'
    expect_records "$T.t" 'select(.value.op == "t") | .headers.tag' 1

    control "$APPLIER" stop
    start_applier a c "topic = $T.own.{table}" 'format = debezium'
    control "$APPLIER" sync
    kafka_cat k -P -t "$T.own.t" -K '|' <<<'{"id":9}|{}'
    control "$APPLIER" copy
    expect_abnormal "$APPLIER" "would erase another writer's rows"
    echo 'copy = replace' >>"$APPLIER/config"
    control "$APPLIER" $'restart\nsync'
    expect_match records "$(kafka_read k "$T.own.t" -Z -f '%k=%s\n')" '\{"id":9\}=NULL'
}

@test "a topic that has been deleted is made and filled again" {
    create_t 'insert into t values (1)'
    publish
    control "$APPLIER" stop
    delete_topic "$T.t"
    insert_ids 2
    control "$APPLIER" start
    control "$APPLIER" sync
    expect_equal ids "$(kafka_read k "$T.t" | jq -sc 'map(.key.id) | sort')" '[null,1,2]'
}
