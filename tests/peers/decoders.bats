#!/usr/bin/env bats
# Flink's decoders and Kafka Connect's converter read our records, with their default settings.
# engines: postgres mysql

# shellcheck source=tests/peers/peers.bash
source "$BATS_TEST_DIRNAME/peers.bash"

ORDERS='ROW<id INT NOT NULL, note STRING, total DECIMAL(8,2)>'

@test "Flink reads a copy, updates, key changes and deletes, past DDL and tombstones" {
    local format
    db_sql "$SOURCE" "create table orders (id int primary key, note varchar(9), total decimal(8,2));
        insert into orders values (1, null, 19.90)"
    send_old_rows orders
    start_channel c
    publish_as debezium 'format = debezium'
    publish_as canal 'format = canal'
    publish_as wrapped 'format = debezium' 'schema_envelope = yes' 'types = text'
    commit "update orders set note = 'null'" 'alter table orders add extra int' \
        'update orders set note = null, total = 5' 'update orders set id = 2' 'delete from orders'

    local expected='+I 1|null|19.90
-U 1|null|19.90
+U 1|"null"|19.90
-U 1|"null"|19.90
+U 1|null|5.00
-D 1|null|5.00
+I 2|null|5.00
-D 2|null|5.00'
    for format in debezium canal; do
        expect_equal $format "$(published $format orders | decode $format-json "$ORDERS")" "$expected"
    done
    expect_equal 'with schemas' \
        "$(published wrapped orders | decode debezium-json "$ORDERS" schema-include=true)" "$expected"

    create $G 'format = debezium'
    expect_equal 'a group' "$(decode debezium-json "$ORDERS" <$G/backlog)" "$(tail -n +2 <<<"$expected")"
    create $G 'format = canal'
    expect_equal 'a key change in a group' "$(decode canal-json "$ORDERS" <$G/backlog | tail -n 3)" \
        $'-U 1|null|5.00\n+U 2|null|5.00\n-D 2|null|5.00'
}

@test "Flink reads each type" {
    local format type rows
    create_every_type
    start_channel c
    publish_as debezium 'format = debezium'
    publish_as canal 'format = canal'
    insert_every_type
    if [[ $SOURCE_ENGINE == postgres ]]; then
        type="yes BOOLEAN, small SMALLINT, big BIGINT, f4 FLOAT, f8 DOUBLE, fixed DECIMAL(30,4),
            cash DECIMAL(19,2), word STRING, bin BYTES, doc STRING, \`day\` DATE, t3 TIME,
            s3 TIMESTAMP(3), instant TIMESTAMP_LTZ(6), m STRING"
        rows='+I true|7|9007199254740993|1.5|2.25E100|19.9000|4321.09|"é "q"\n"|00ff|"{"a": 1}"|2027-01-02|08:30|2027-01-02T08:30:00.500|2027-01-02T06:30:00.500|"it'\''s"
+I false|-32768|-9223372036854775808|-0.25|1.0E-300|-12345678901234567890123456.7891|-0.01|""||"[]"|1600-02-29|00:00|1969-12-31T23:59:59.999|1969-12-31T23:59:59|"a\b"'
    else
        type="tiny TINYINT, uint BIGINT, ubig DECIMAL(20,0), y INT, f4 FLOAT, amount DECIMAL(30,4),
            word STRING, bin BYTES, m STRING, s STRING, \`day\` DATE, t0 TIME, s6 TIMESTAMP(6)"
        rows='+I 7|4000000000|9223372036854775807|2027|1.5|19.9000|"é "q"\n"|00ff|"glad"|"a,c"|2027-01-02|08:30|2027-01-02T08:30:00.123456
+I -128|0|0|1901|-0.25|-12345678901234567890123456.7891|""||"sad"|""|1600-02-29|00:00|9999-12-31T23:59:59.999999'
    fi
    for format in debezium canal; do
        expect_equal $format "$(published $format kinds -c 2 | decode $format-json "ROW<$type>")" "$rows"
    done
    if [[ $SOURCE_ENGINE == postgres ]]; then
        expect_equal arrays "$(published debezium kinds -c 1 |
            decode debezium-json 'ROW<numbers ARRAY<INT>, days ARRAY<DATE>>')" '+I [1, null]|[2027-01-02]'
    else
        expect_equal "Debezium's instant" "$(published debezium kinds -c 1 |
            decode debezium-json 'ROW<i3 TIMESTAMP_LTZ(3)>')" '+I 2027-01-02T08:30:00.500'
        expect_equal "Canal's instant" "$(published canal kinds -c 1 |
            decode canal-json 'ROW<i3 TIMESTAMP(3)>')" '+I 2027-01-02T08:30:00.500'
    fi
}

@test "Flink stops at a truncate, unless ops hides it" {
    local format
    db_sql "$SOURCE" 'create table orders (id int primary key)'
    start_channel c
    commit 'insert into orders values (1)' 'truncate orders'
    for format in debezium canal; do
        create $G "format = $format"
        run ! decode $format-json "$ORDERS" <$G/backlog
        expect_match complaint "$output" 'Unknown "(op|type)" value "(t|TRUNCATE)"'
        create $G "format = $format" 'ops = insert, update, delete'
        expect_equal $format "$(decode $format-json "$ORDERS" <$G/backlog)" '+I 1|null|null'
    done
}

@test "Kafka Connect reads every key and value as it is written, F50's nulls too" {
    local types part
    create_every_type
    db_sql "$SOURCE" 'create table limits (id int primary key, cap int default 25, n int not null)'
    start_channel c
    for types in native text; do
        publish_as $types 'format = debezium' 'schema_envelope = yes' "types = $types"
    done
    insert_every_type
    commit 'insert into limits values (1, null, 1), (2, default, 2)' \
        'update limits set cap = null where id = 2' 'delete from limits where id = 1' 'truncate limits'
    create $G 'format = debezium' 'schema_envelope = yes' 'announce = ddl' 'ops = ddl'
    commit 'alter table limits add extra int'
    {
        jq -c '{schema, payload}' $G/backlog
        for types in native text; do
            for part in '%k\n' '%s\n'; do
                published $types kinds -f "$part" && published $types limits -f "$part"
            done
        done
    } >"$SANDBOX/written"
    decode connect <"$SANDBOX/written" >"$SANDBOX/read"
    python3 -c '
import decimal, json, sys
number = lambda text: (decimal.Decimal(text),)
parse = json.JSONDecoder(parse_int=number, parse_float=number).decode
written, read = ([parse(line.strip() or "null") for line in open(path)] for path in sys.argv[1:])
assert len(written) == len(read) > 30
for one, other in zip(written, read):
    assert one == other, (one, other)' "$SANDBOX"/{written,read}
    expect_equal caps "$(published native limits -c 3 | decode connect | jq -c .payload.after.cap | xargs)" \
        'null 25 null'
}
