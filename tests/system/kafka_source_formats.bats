#!/usr/bin/env bats
# Records as Debezium's and Canal's documentation and source describe them, and their way to a target.

# engines: postgres-postgres
# shellcheck source=tests/system/kafka_source.bash
source "$BATS_TEST_DIRNAME/kafka_source.bash"

# typed NAME TYPE [LOGICAL_NAME [PARAMETERS]]: prints a field of a Kafka Connect schema, and a comma.
typed() {
    printf '{"field":"%s","type":"%s","optional":true,"name":"%s","parameters":{%s}},' "$1" "$2" "${3:-}" "${4:-}"
}

@test "Oracle: the logical types, the commit SCN, and the topics that hold no rows" {
    local time=io.debezium.time data=io.debezium.data connect=org.apache.kafka.connect.data fields
    fields=$(
        typed price bytes $connect.Decimal '"scale":"2","connect.decimal.precision":"10"'
        typed round bytes $connect.Decimal '"scale":"-2","connect.decimal.precision":"3"'
        typed loose struct $data.VariableScaleDecimal
        typed born int32 $time.Date
        typed day int64 $time.Timestamp
        typed micro int64 $time.MicroTimestamp
        typed nano int64 $time.NanoTimestamp
        typed zoned string $time.ZonedTimestamp
        typed clock int32 $connect.Time
        typed span int64 $time.MicroDuration
        typed bits bytes $data.Bits '"length":"9"'
        typed shape struct $data.geometry.Geometry
        typed f float
        echo '{"field":"lob","type":"string","optional":true}'
    )
    local row='"id":1,"price":"+Do=","round":"DA==","loose":{"scale":3,"value":"AQAAAAAAAAAAAA=="},"born":-719163,'
    row+='"day":-1,"micro":1798878600123456,"nano":1798878600123456789,"zoned":"2027-01-01T00:30:00.5+02:00",'
    row+='"clock":30600500,"span":90500000,"bits":"AgE=","shape":{"wkb":"AQ==","srid":4326},"f":1.0E10'
    local source='"connector":"oracle","ts_ms":1798878600000,"scn":"70"'
    {
        change r t '{"id":1}' null "{$row,\"lob\":\"long\"}" "$source"
        change u t '{"id":1}' null "{$row,\"lob\":\"__debezium_unavailable_value\"}" "$source,\"commit_scn\":\"77\""
    } | enveloped "$fields" | produce a
    read_topics debezium
    expect_events 'select(.op == "update") | .time, .unchanged, .after[]' 2027-01-02T08:30:00.000000Z '["lob"]' \
        1 -19.90 1200 4722366482869645213.696 '0001-12-31 BC' 1969-12-31T23:59:59.999 2027-01-02T08:30:00.123456 \
        2027-01-02T08:30:00.123456789 2026-12-31T22:30:00.5Z 08:30:00.5 PT90.5S 100000010 5hAAAAE= 10000000000
    start_applier a c
    expect_target 'select pg_typeof(price), price, span, lob from t' 'numeric|-19.90|00:01:30.5|long'
    expect_rows "$TARGET" "select internal_id from $POSITION_TABLE" 77

    printf '%s\n' '{"ts_ms":1}' '{"status":"BEGIN","id":"5.6.641"}' '{"ddl":"CREATE USER u","tableChanges":[]}' \
        '{"ddl":"ALTER TABLE t ADD n NUMBER","tableChanges":[{"type":"ALTER"}]}' | produce other
    expect_events 'select(.offset > 2) | .sql' 'ALTER TABLE t ADD n NUMBER'
    change c t '{"id":2}' null '{"id":2,"price":"f/////8="}' | enveloped "$fields" | produce a
    expect_abnormal "$CHANNEL" 'offset 2 ' 'public.t.price is no numeric.10,2.'
}

@test "without a schema, types widen and no value is altered" {
    {
        change c t '{"id":1}' null '{"id":1,"n":1,"late":null,"doc":{"a":[1.10]},"s":"\u00e9\ud83d\ude00"}'
        change c t '{"id":2}' null '{"id":2,"n":0.12345678901234567890123,"late":7,"doc":null,"s":5}'
        change c t '{"id":3}' null '{"id":3,"n":1E22,"late":8,"doc":[],"s":"","more":true}'
    } | produce a
    read_topics debezium 'accept = defaults'
    start_applier a c
    expect_target 'select * from t order by id' \
        '1|1||{"a":[1.10]}|é😀| 2|0.12345678901234567890123|7||5| 3|10000000000000000000000|8|[]||t'
    expect_equal types "$(jq -r .type "$CHANNEL/tables/public.t/columns" | paste -sd ' ')" \
        'bigint numeric bigint json text boolean'
    change c t '{"id":4}' null '{"id":4,"s":"\ud83d"}' | produce a
    expect_abnormal "$CHANNEL" 'no JSON in UTF-8'
}

@test "a new column stops the applier, unless a record shows that the older rows have null in it" {
    {
        change c t '{"id":1}' null '{"id":1,"v":"a"}'
        change u t '{"id":1}' '{"id":1,"v":"a","plain":null}' '{"id":1,"v":"a","plain":1}'
        change c t '{"id":2}' null '{"id":2,"v":"b","plain":2,"cap":null}'
    } | produce a
    read_topics debezium
    start_applier a c
    expect_abnormal "$APPLIER" 'public.t .* has a new column' 'accept = defaults'
    db_sql "$TARGET" 'update t set cap = 25'
    skip_stuck 'new column'
    expect_target 'select * from t order by id' '1|a|1|25 2|b|2|'
}

@test "an old shape that another partition brings late is a gap, and a dropped column is none" {
    local cap='{"field":"cap","type":"int32","optional":true,"default":25}'
    admin create a 3
    inserts t 1 | enveloped '' | produce a -p 0
    change c t '{"id":3}' null '{"id":3,"cap":3}' | enveloped "$cap" | produce a -p 0
    read_topics debezium
    expect_events .op insert ddl gap insert
    mount_kill_and_start && cd "$MNT"
    inserts t 2 | enveloped '' | produce a -p 1
    expect_events 'select(.offset > 4) | .op' insert gap

    inserts t 4 | enveloped '' | produce a -p 0
    control "$CHANNEL" sync
    inserts t 5 | enveloped '' | produce a -p 2
    expect_events 'select(.offset > 6) | .op' insert insert
    change c t '{"id":6}' null '{"id":6,"cap":6}' | enveloped "$cap" | produce a -p 0
    expect_events 'select(.offset > 8) | .op' insert gap
}

@test "F50: a null stays null although the schema or the target has a default" {
    db_sql "$TARGET" 'create table t (id int primary key, cap int default 25)'
    {
        change r t '{"id":1}' null '{"id":1,"cap":null}'
        change c t '{"id":2}' null '{"id":2,"cap":25}'
        change u t '{"id":2}' null '{"id":2,"cap":null}'
    } | enveloped '{"field":"cap","type":"int32","optional":true,"default":25}' | produce a
    read_topics debezium
    start_applier a c
    expect_target 'select * from t order by id' '1| 2|'
}

@test "deletes, tombstones, changes of key and truncates" {
    {
        for id in 1 2 3 4; do change c t "{\"id\":$id}" null "{\"id\":$id,\"big\":null}"; done
        change d t '{"id":1}' '{"id":1}' null
        printf '{"id":%s}\t\n' 1 2
        change u t '{"id":3}' null '{"id":3,"big":"text"}'
    } | produce a
    { change d t '{"id":3}' '{"id":3,"big":null}' null && printf '{"id":3}\t\n'; } | produce a -H '__debezium.newkey={"id":5}'
    read_topics debezium
    start_applier a c
    expect_target 'select id from t order by id' '3 4'
    mount_kill_and_start && cd "$MNT"
    change c t '{"id":5}' null '{"id":5,"big":"__debezium_unavailable_value"}' | produce a -H '__debezium.oldkey={"id":3}'
    expect_target 'select * from t order by id' '4| 5|text'
    change t t '' null null | produce a
    expect_target 'select count(*) from t' 0
    expect_equal changes "$(changes 'select(.offset > 4) | "\(.op):\(.key.id)"')" \
        'delete:1 delete:2 update:3 update:3 truncate:null'
}

@test "a schema change is followed where it is certain, and is a gap elsewhere" {
    local a='{"field":"a","type":"int32","optional":true}' b='{"field":"b","type":"string","optional":true}'
    {
        change c t '{"id":1}' null '{"id":1,"a":1}' | enveloped "$a"
        change c t '{"id":2}' null '{"id":2,"a":3000000000,"b":"x"}' | enveloped "${a/32/64},$b"
        change c t '{"id":3}' null '{"id":3,"b":"y"}' | enveloped "$b"
    } | produce a
    read_topics debezium
    start_applier a c
    expect_target 'select * from t order by id' '1| 2|x 3|y'
    change c t '{"id":4}' null '{"id":4,"a":4}' | enveloped "$a" | produce a
    skip_stuck 'public.t has changed in ways'
    expect_target 'select * from t order by id' '1|| 2|x| 3|y| 4||4'

    admin create b 2
    change c u '{"id":1}' null '{"id":1,"b":"new"}' | enveloped "$b" | produce b -p 0
    control "$CHANNEL" sync
    change c u '{"id":2}' null '{"id":2}' | enveloped '' | produce b -p 1
    expect_target 'select * from u order by id' '1|new 2|'
    change t u '' null null | produce b -p 0
    wait_for_match "$APPLIER/error" 'public.u has changed in ways'
}

@test "Canal: types, several rows a message, old values and statements" {
    local types='"id":"int(11)","big":"bigint(20) unsigned","d":"decimal(6,2)","bin":"blob","at":"datetime(3)",'
    types+="\"e\":\"enum('a','it''s')\",\"s\":\"set('x','y','z')\",\"note\":\"varchar(9)\""
    message() {
        printf '{"database":"public","table":"t","es":1798878600000,"pkNames":["id"],"mysqlType":{%s},' "$types"
        printf '"type":"%s","isDdl":false,"data":%s,"old":%s,"sql":"%s"}\n' "${@:1:3}" "${4:-}"
    }
    statement() {
        message "$1" null null "${2:-}" | sed 's/"isDdl":false/"isDdl":true/'
    }
    local rest='"big":"18446744073709551615","d":"1.50","bin":"\u0000ÿ","at":"2027-01-02 08:30:00.500","e":"2","s":"5"'
    {
        message INSERT "[{\"id\":\"1\",$rest,\"note\":null},{\"id\":\"2\",$rest,\"note\":null}]" null
        message UPDATE "[{\"id\":\"1\",$rest,\"note\":\"null\"},{\"id\":\"3\",$rest,\"note\":null}]" '[{"note":null},{"id":"2"}]'
        message DELETE "[{\"id\":\"3\",$rest,\"note\":null}]" null
        statement QUERY 'GRANT ALL ON *.* TO u'
        statement ALTER 'ALTER TABLE t ADD n int DEFAULT NULL'
    } | produce a
    read_topics canal
    expect_events '[.trx, .op, .key.id, .before.note, .after.note]' '[1,"insert",1,null,null]' \
        '[1,"insert",2,null,null]' '[2,"update",1,null,"null"]' '[2,"update",2,null,null]' \
        '[3,"delete",3,null,null]' '[4,"ddl",null,null,null]'
    start_applier a c
    expect_target 'select * from t' "1|18446744073709551615|1.50|\\x00ff|2027-01-02 08:30:00.5|it's|x,z|null"

    types+=',"n":"int"'
    message DELETE '[{"id":"9"}]' null | produce a
    types+=',"untold":"int"'
    message DELETE '[{"id":"9"}]' null | produce a
    skip_stuck 'has a new column'
    expect_equal gaps "$(events 'select(.op == "gap") | .table')" t

    { statement ALTER 'ALTER TABLE t ADD m int NOT NULL' && statement TRUNCATE; } | produce a
    wait_for_match "$APPLIER/error" 'does not hold$'
    skip_stuck 'public.t has changed in ways'
    expect_target 'select count(*) from t' 0
    statement ERASE 'DROP TABLE t' | produce a
    expect_target "select to_regclass('t')" ''

    admin create b 2
    {
        message INSERT '[{"id":"1"}]' null
        statement ALTER 'ALTER TABLE u ADD cap int DEFAULT 25'
        types="$types,\"cap\":\"int\"" message INSERT '[{"id":"3","cap":"3"}]' null
    } | sed 's/"table":"t"/"table":"u"/' | produce b -p 0
    control "$CHANNEL" sync
    message INSERT '[{"id":"2"}]' null | sed 's/"table":"t"/"table":"u"/' | produce b -p 1
    expect_events 'select(.table == "u") | .op' insert ddl gap ddl gap insert insert gap
}

# canal TYPE TABLE DATA [SQL]: prints a message of Canal's without `mysqlType`.
canal() {
    printf '{"database":"public","table":"%s","pkNames":["id"],"type":"%s","isDdl":%s,"data":%s,"sql":"%s"}\n' \
        "$2" "$1" "$([[ ${4:-} ]] && echo true || echo false)" "$3" "${4:-}"
}

@test "Canal without mysqlType: an old shape, and a column that is renamed or comes back, are gaps" {
    admin create spread 2
    {
        canal INSERT t '[{"id":"1"}]' && canal ALTER t null 'ALTER TABLE t ADD cap int DEFAULT 25'
        canal ALTER t null 'ALTER TABLE t ADD INDEX (cap)' && canal INSERT t '[{"id":"3","cap":"3"}]'
        canal ALTER late null 'ALTER TABLE late ADD INDEX (id)' && canal INSERT late '[{"id":"1","cap":"1"}]'
        canal ALTER late null 'ALTER TABLE late ADD COLUMN cap int DEFAULT 25'
    } | produce spread -p 0
    {
        canal INSERT renamed '[{"id":"1","a":"1"}]' && canal ALTER renamed null 'ALTER TABLE renamed CHANGE a b int'
        canal INSERT renamed '[{"id":"2","b":"2"}]'
        canal INSERT back '[{"id":"1","a":"1"}]' && canal INSERT back '[{"id":"2"}]' && canal INSERT back '[{"id":"3","a":"3"}]'
        canal INSERT again '[{"id":"1","a":"1"}]' && canal ALTER again null 'ALTER TABLE again DROP a, ADD a int'
        canal RENAME moved null 'RENAME TABLE old TO moved' && canal INSERT moved '[{"id":"2"}]'
        canal INSERT calm '[{"id":"1","a":"1"}]' && canal DELETE calm '[{"id":"1"}]'
        canal ALTER calm null 'ALTER TABLE calm ADD ab int AFTER a' && canal INSERT calm '[{"id":"2","a":"2","ab":"2"}]'
    } | produce ordered
    read_topics canal
    control "$CHANNEL" sync
    local seen
    seen=$(status_of "$CHANNEL" next_offset)
    { canal INSERT t '[{"id":"2"}]' && canal INSERT late '[{"id":"2"}]'; } | produce spread -p 1
    expect_events "select(.offset >= $seen and .table == \"t\") | .op" insert gap
    expect_events "select(.offset >= $seen and .table == \"late\") | .op" insert gap
    expect_events 'select(.op == "gap" and .table != "t" and .table != "late") | .table' renamed back again moved
}

@test "Debezium's statements must be read if they are there, and those that take or bring rows are gaps" {
    local source="\"connector\":\"mysql\",\"name\":\"$T\",\"file\":\"b.000001\""
    row() { change c "$1" '{"id":1}' null '{"id":1}' "$source,\"pos\":$2"; }
    statement() {
        printf '{"source":{%s,"pos":50,"db":"public","table":"%s","snapshot":"%s"},"tableChanges":[],"ddl":"%s"}\n' \
            "$source" "$1" "${3:-false}" "$2" | kafka_cat k -P -t "$T"
    }
    statement kept 'DROP TABLE IF EXISTS kept' true
    { row kept 10 && row emptied 10; } | produce a
    read_topics debezium
    expect_abnormal "$CHANNEL" "offset 0 of partition 0 of $T.a: only the topic $T tells whether a foreign key cascades into public.kept" \
        'add that to .topic.'
    read_topics debezium "topic = $T, $T.*"
    control "$CHANNEL" sync
    statement emptied '/* all */ truncate emptied'
    statement early 'DROP TABLE early'
    statement fresh 'DROP TABLE IF EXISTS fresh'
    statement moved,old 'RENAME TABLE old TO moved'
    expect_events 'select(.op == "gap") | .table' emptied
    mount_kill_and_start && cd "$MNT"
    { row fresh 90 && row moved 90 && row early 10; } | produce a
    expect_events 'select(.op == "gap") | .table' emptied moved early
}

@test "a duration with an exponent keeps its zeros, and a number that has been rounded stops the applier" {
    local span wide narrow decimal=org.apache.kafka.connect.data.Decimal
    span=$(typed span double io.debezium.time.MicroDuration)
    wide=$(typed d bytes $decimal '"scale":"2","connect.decimal.precision":"6"')
    narrow=$(typed d bytes $decimal '"scale":"1","connect.decimal.precision":"6"')
    change c t '{"id":1}' null '{"id":1,"span":3.6E9,"d":1.25}' | enveloped "$span${wide%,}" | produce a
    read_topics debezium
    start_applier a c
    expect_target 'select * from t' '1|01:00:00|1.25'
    change c t '{"id":2}' null '{"id":2,"span":0,"d":2.5}' | enveloped "$span${narrow%,}" | produce a
    expect_abnormal "$APPLIER" "at $T.a:0:1: public.t has changed its shape"
}
