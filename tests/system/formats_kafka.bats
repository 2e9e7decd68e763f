#!/usr/bin/env bats
# The formats debezium and canal in Kafka: keys, tombstones and headers.
# engines: postgres

# shellcheck source=tests/system/kafka_target.bash
source "$BATS_TEST_DIRNAME/kafka_target.bash"

# change_badges [LINE...]: publishes a key change and a delete.
change_badges() {
    db_sql "$SOURCE" 'create table badges (id int primary key, tier int)'
    publish "$@"
    control "$APPLIER" sync
    db_sql "$SOURCE" <<<'insert into badges values (1, 7), (2, 8);
        update badges set id = 3 where id = 1; delete from badges where id = 2;'
}

@test "F47: a key change and a delete end in tombstones, with their key's bytes and partition" {
    change_badges 'format = debezium'
    expect_records "$T.badges" '"\(.key):\(.value.op):\(.value.trx):\(.headers.trx)"' \
        "$(echo '{"id":'{1,2}'}:c:1:1' '{"id":1}:'{d:2,null:null}:2 '{"id":3}:c:2:2' '{"id":2}:'{d:3,null:null}:3)"
    expect_records "$T.badges" 'select(.value).headers | to_entries[] | select(.key | startswith("__"))[]' \
        '__debezium.newkey {"id":3} __debezium.oldkey {"id":1}'
    expect_equal 'partitions of each key' \
        "$(records "$T.badges" | jq -sc 'group_by(.key) | map(map(.partition) | unique | length)')" '[1,1,1]'
    expect_equal 'null values' "$(kafka_read k "$T.badges" -f '%S\n' | grep -c -- -1)" 2
    expect_equal 'what compaction leaves' \
        "$(records "$T.badges" | jq -sc 'group_by(.key) | map(last.value | values.after)')" '[{"id":3,"tier":7}]'
}

@test "with the envelope, keys and values have only a schema and a payload" {
    change_badges 'format = debezium' 'schema_envelope = yes'
    expect_records "$T.badges" 'select(.number == 1) | (.key | fromjson), .value | keys' \
        '["payload","schema"] ["payload","schema"]'
    expect_records "$T.badges" '.value.payload | select(.) | [.op, .offset, .trx]' \
        '["c",1,1] ["c",2,1] ["d",3,2] ["c",3,2] ["d",4,3]'
}

@test "F47: canal's key change is a delete and an insert, each under its own key" {
    change_badges 'format = canal'
    expect_records "$T.badges" '"\(.key):\(.value.type):\(.value.trx):\(.headers.trx)"' \
        "$(echo '{"id":"'{1,2}'"}:INSERT:1:1' '{"id":"1"}:DELETE:2:2' '{"id":"3"}:INSERT:2:2' '{"id":"2"}:DELETE:3:3')"
}

@test "rules show in the schema, and a value that its type cannot hold stops the applier" {
    db_sql "$SOURCE" "create table t (id int primary key, n int, ids uuid[], total numeric(5,2));
        insert into t values (1, 2000000000, '{}', 1)"
    publish 'format = debezium' 'schema_envelope = yes' 'set = public.t: n = n * 2' \
        'rename = public.t.total -> sum' 'tag = shard: 3'
    expect_records "$T.t" '.value.payload | [.op, .after]' \
        '["r",{"id":1,"n":4000000000,"ids":[],"sum":"ZA==","shard":3}]'
    expect_records "$T.t" '.value.schema.fields[1].fields | map(.type)' '["int32","int64","array","bytes","int64"]'

    db_sql "$SOURCE" "insert into t values (2, 1, null, 'NaN')"
    wait_for_match "$APPLIER/error" 'sum of the row \{"id":2,"shard":3\} of public.t has a value'
    sed -i 's/^schema_envelope = yes$/&\ntypes = text/' "$APPLIER/config"
    control "$APPLIER" restart
    expect_records "$T.t" '.value.payload.after.sum' 'ZA== NaN'
}
