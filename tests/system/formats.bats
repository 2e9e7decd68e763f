#!/usr/bin/env bats
# The formats debezium and canal in consumer groups.
# engines: postgres mysql

# shellcheck source=tests/system/formats.bash
source "$BATS_TEST_DIRNAME/formats.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

# start_with_group TABLE_SQL [LINE...]
start_with_group() {
    db_sql "$SOURCE" "$1" && start_channel c && create $G "${@:2}"
}

# expect_stop PATTERN...: fails unless reading the backlog fails with an error like that.
expect_stop() {
    run ! cat $G/backlog
    expect_match error "$(status_of $G error)" "$@"
}

@test "a key change is a delete and a create, and no commit passes half of it" {
    local size
    start_with_group 'create table badges (id int primary key, tier int)' 'format = debezium'
    commit 'insert into badges values (1, 7)' 'update badges set id = 3' 'update badges set tier = 8'
    expect_lines '[.offset, .trx, .op, .before.id, .after]' '[1,1,"c",null,{"id":1,"tier":7}]' \
        '[null,2,"d",1,null]' '[2,2,"c",null,{"id":3,"tier":7}]' \
        "[3,3,\"u\",$([[ $SOURCE_ENGINE == postgres ]] && echo null || echo 3),{\"id\":3,\"tier\":8}]"
    head -n 2 $G/backlog | jq .offset >$G/commit
    expect_lines .op '"d"' '"c"' '"u"'

    size=$(head -n 1 $G/backlog | wc -c)
    create $G 'format = debezium' 'commit = auto'
    expect_equal 'one line' "$(dd if=$G/backlog bs="$size" count=1 status=none | jq .op)" '"d"'
    expect_equal 'offset after it' "$(<$G/offset)" 2
    echo trx:3 >$G/offset
    expect_lines .op '"u"'
}

@test "source names the database, the table and the position" {
    local event position
    start_with_group 'create table t (id int primary key)' 'format = debezium'
    commit 'insert into t values (1)'
    event=$(<channels/c/history) position=$(jq -r .position channels/c/history)
    expect_lines '.source | [.name, .db, .table, .snapshot, .ts_us]' \
        "[\"c\",\"${SOURCE#*/}\",\"t\",\"false\",$(date -d "$(jq -r .time <<<"$event")" +%s%6N)]"
    if [[ $SOURCE_ENGINE == postgres ]]; then
        expect_lines '.source | [.connector, .schema, .lsn]' \
            "[\"postgresql\",\"public\",$(db_sql "$SOURCE" "select '$position'::pg_lsn - '0/0'")]"
    else
        expect_lines '.source | "\(.connector) \(.file):\(.pos)"' "\"mysql $position\""
    fi
}

@test "F49: canal's old has the changed columns, also one that was null" {
    db_sql "$SOURCE" 'create table cards (id int primary key, note varchar(9), n int)'
    send_old_rows cards
    start_with_group 'select 1' 'format = canal'
    commit 'insert into cards values (1, null, 4)' "update cards set note = 'null'" \
        'update cards set id = 2' 'delete from cards'
    expect_lines '[.offset, .type, .data, .old]' \
        '[1,"INSERT",[{"id":"1","note":null,"n":"4"}],null]' \
        '[2,"UPDATE",[{"id":"1","note":"null","n":"4"}],[{"note":null}]]' \
        '[3,"UPDATE",[{"id":"2","note":"null","n":"4"}],[{"id":"1"}]]' \
        '[4,"DELETE",[{"id":"2","note":"null","n":"4"}],null]'
    expect_lines 'select(.trx == 1) | [.database, .table, .pkNames, .isDdl, .mysqlType, .sqlType]' \
        "[\"$SCHEMA\",\"cards\",[\"id\"],false,"'{"id":"int","note":"varchar(9)","n":"int"},{"id":4,"note":12,"n":4}]'
}

@test "F50: a null stays null in a column with a default" {
    start_with_group 'create table limits (id int primary key, cap int default 25)' 'format = debezium'
    commit 'insert into limits values (1, null), (2, default)' 'update limits set cap = null where id = 2'
    expect_lines .after '{"id":1,"cap":null}' '{"id":2,"cap":25}' '{"id":2,"cap":null}'
    create $G 'format = debezium' 'schema_envelope = yes'
    expect_lines '[.offset, .payload.after.cap]' '[1,null]' '[2,25]' '[3,null]'
    expect_lines 'select(.offset == 1).schema.fields[1].fields[]' \
        '{"type":"int32","optional":false,"field":"id"}' '{"type":"int32","optional":true,"field":"cap"}'
}

@test "every type is written as recorded" {
    local expected=$BATS_TEST_DIRNAME/formats_$SOURCE_ENGINE.txt
    create_every_type
    start_channel c
    insert_every_type
    control channels/c sync
    for format in debezium:after canal:data.0; do
        for types in text native; do
            create $G "format = ${format%:*}" "types = $types"
            echo "# ${format%:*}, $types"
            members "${format#*:}" <$G/backlog
        done
    done >"$SANDBOX/written"
    [[ ! ${RECORD:-} ]] || cp "$SANDBOX/written" "$expected"
    diff "$expected" "$SANDBOX/written"
}

# bats test_tags=postgres
@test "native decimals and times are the numbers that the source computes" {
    start_with_group 'create table t (n numeric, day date, stamp timestamp, days int, micros numeric);
        alter table t replica identity full' \
        'format = debezium' 'types = native'
    commit "insert into t select n, stamp, stamp, stamp::date - '1970-01-01',
            extract(epoch from stamp) * 1000000
        from generate_series(0, 300) bits, generate_series(-1, 1) beside, unnest('{-1,1}'::int[]) sign,
            lateral (select sign * (trunc(2::numeric ^ bits) + beside) * 0.001 as n, timestamp '1970-01-01'
                + (bits - 80) * interval '9973 days' + (beside + 2 * sign) * interval '7:01:02.3' as stamp) v"
    python3 -c '
import base64, json, sys
def number(value):
    return int.from_bytes(base64.b64decode(value["value"]), "big", signed=True)
rows = [json.loads(line)["after"] for line in open(sys.argv[1])]
texts = [json.loads(line)["after"]["n"] for line in open(sys.argv[2])]
assert len(rows) == len(texts) == 1806
for row, text in zip(rows, texts):
    assert (number(row["n"]), row["n"]["scale"]) == (int(text.replace(".", "")), 3), text
    assert row["day"] == row["days"], row
    assert row["stamp"] * 10 ** row["micros"]["scale"] == number(row["micros"]), row
' $G/backlog channels/c/history
}

@test "a truncate has a line, and DDL only if announced; the group moves past it" {
    start_with_group 'create table t (id int primary key)' 'format = debezium'
    commit 'truncate t' 'alter table t add a int' 'insert into t values (1, 2)' 'alter table t add b int' \
        'insert into t values (2, 3, 4)'
    expect_lines '[.op, .after]' '["t",null]' '["c",{"id":1,"a":2}]' '["c",{"id":2,"a":3,"b":4}]'
    head -n 1 $G/backlog | jq .offset >$G/commit
    wait_for_status $G offset 3

    echo earliest >$G/offset
    create $G 'format = canal' 'announce = ddl' 'ops = ddl, truncate'
    expect_lines '[.type, .isDdl, .data]' '["TRUNCATE",true,null]' '["ALTER",true,null]' '["ALTER",true,null]'
    create $G 'format = debezium' 'announce = ddl' 'ops = ddl, truncate' 'schema_envelope = yes'
    expect_lines '.payload | [.op, .databaseName]' '["t",null]' "[null,\"${SOURCE#*/}\"]"{,}
}

@test "no filter hides a gap" {
    db_sql "$SOURCE" 'create table t (id int primary key); create table u (id int primary key);
        insert into u values (1)'
    start_channel c "tables = $SCHEMA.t"
    create channels/c 'source = source'
    control channels/c reload
    commit 'insert into u values (2)'
    create $G 'format = debezium' 'ops = delete'
    expect_lines '[.op, .source.table]' '["gap","u"]'
    create $G 'format = canal' 'ops = delete'
    expect_lines '[.type, .table]' '["GAP","u"]'
}

@test "a snapshot's last row has the offset, although an empty table follows" {
    start_with_group 'create table a (id int primary key); create table b (id int primary key)' \
        'format = debezium'
    echo snapshot >$G/offset
    expect_lines .op ''
    expect_equal 'offset after no rows' "$(<$G/offset)" 1

    commit 'insert into a values (1), (2)'
    echo snapshot >$G/offset
    expect_lines '[.offset, .trx, .op, .after.id, .source.snapshot]' \
        '[null,null,"r",1,"true"]' '[2,null,"r",2,"last"]'
    create $G 'format = canal' 'announce = reset'
    expect_lines '[.offset, .type, .table]' '[null,"TRUNCATE","a"]' '[null,"INSERT","a"]'{,} \
        '[2,"TRUNCATE","b"]'
    echo 2 >$G/commit
    commit 'insert into b values (3)'
    expect_lines .data '[{"id":"3"}]'
}

# bats test_tags=postgres
@test "what PostgreSQL does not send is marked, or left out" {
    start_with_group 'create table t (id int primary key, n int not null, body text, bin bytea);
        alter table t alter body set storage external, alter bin set storage external' \
        'format = debezium' 'ops = update, delete'
    commit "insert into t values (1, 5, repeat('a', 9000), repeat('b', 9000)::bytea)" \
        'update t set n = 6' 'update t set id = 2' 'delete from t'
    local marker='"__debezium_unavailable_value","X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="'
    expect_lines '[.op, .before[]?, .after[]?]' "[\"u\",1,6,$marker]" '["d",1,0,null,null]' \
        "[\"c\",2,6,$marker]" '["d",2,0,null,null]'
    create $G 'format = canal' 'ops = update, delete'
    expect_lines '[.type, .data, .old, .unchanged]' '["UPDATE",[{"id":"1","n":"6"}],null,["body","bin"]]' \
        '["UPDATE",[{"id":"2","n":"6"}],[{"id":"1"}],["body","bin"]]' '["DELETE",[{"id":"2"}],null,null]'
}

@test "a value that a native type cannot hold stops the reader there, and text holds it" {
    local type value id=0 values=('numeric(5,2)=NaN' 'date=infinity' 'int[]={{1},{2}}')
    [[ $SOURCE_ENGINE == postgres ]] ||
        values=('bigint unsigned=18446744073709551615' 'date=0000-00-00' 'datetime=2019-02-00 00:00:00')
    start_channel c
    for value in "${values[@]}"; do
        type=${value%=*} value=${value#*=} id=$((id + 1))
        create $G 'format = debezium' 'schema_envelope = yes'
        echo latest >$G/offset
        commit "$([[ $SOURCE_ENGINE == postgres ]] || echo "set sql_mode = '';") create table t$id
            (id int primary key, v $type)" "insert into t$id values (1, null), (2, '$value')"
        expect_stop "v of the row \{\"id\":2\} of $SCHEMA.t$id " 'hint: set types = text'
        expect_equal 'rows before it' "$(grep '^{' <<<"$output" | jq .payload.after.id)" 1
        create $G 'format = debezium'
        expect_match text "$(tail -n 1 <(cat $G/backlog) | members after | tr '[]' '{}')" \
            "v=\"?${value//[{\}]/.}"
    done
}

# bats test_tags=postgres
@test "a key that the format has no use for is refused" {
    start_with_group 'create table t (id int primary key)' 'format = canal' 'schema_envelope = yes'
    expect_stop 'schema_envelope is only for format = debezium'
    create $G 'types = native'
    expect_stop 'types is only for format = debezium or canal'
}

# bats test_tags=postgres
@test "the manual's records are those of the update that it describes" {
    local format fixed='del(.. | (.ts_ms?, .ts_us?, .ts_ns?, .es?, .ts?, .lsn?, .db?))'
    db_sql "$SOURCE" 'create table orders (id int primary key, total numeric(8,2))'
    send_old_rows orders
    start_channel orders
    db_sql "$SOURCE" 'insert into orders values (7, 19.90)'
    db_sql "$SOURCE" 'update orders set total = 5'
    control channels/orders sync
    for format in Debezium Canal; do
        create channels/orders/groups/g "format = $format" 'ops = update'
        expect_equal $format "$(jq -c "$fixed" channels/orders/groups/g/backlog)" \
            "$(block docs/formats.md "$format" json 1 | jq -c "$fixed")"
    done
}
