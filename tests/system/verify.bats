#!/usr/bin/env bats
# `verify`: what it finds, and what it must not take for a difference.

# engines: postgres-sqlite mariadb-postgres
# shellcheck source=tests/system/verify.bash
source "$BATS_TEST_DIRNAME/verify.bash"

@test "missing, extra and altered rows are listed, until they are mended" {
    create_t
    db_sql "$SOURCE" 'create table same (id int primary key)' 'insert into same values (1)'
    replicate
    expect_clean
    db_sql "$TARGET" 'delete from t where id = 1' "update t set word = 'Two ' where id = 2" \
        'update t set word = null where id = 4' "insert into t values (5, 'five', '5.00')"
    expect_differences "4 rows differ in $SCHEMA.t" "copy $SCHEMA.t" <<'LINES'
["t",{"id":1},{"id":1,"word":"one","price":"1.50"},null]
["t",{"id":2},{"id":2,"word":"two","price":null},{"id":2,"word":"Two ","price":null}]
["t",{"id":4},{"id":4,"word":"","price":"4.00"},{"id":4,"word":null,"price":"4.00"}]
["t",{"id":5},null,{"id":5,"word":"five","price":"5.00"}]
LINES
    expect_no_match error "$(<"$APPLIER/error")" 'Two|five'
    expect_equal state "$(status_of "$APPLIER" state)" normal
    expect_clean same
    refused EINVAL "$APPLIER/control" 'verify nothing'
    control "$APPLIER" 'copy t'
    expect_clean
}

@test "a table without a key is compared as a bag" {
    create_keyless bag
    db_sql "$SOURCE" 'insert into bag values (1), (1), (1), (2), (null), (null)'
    replicate
    expect_clean
    db_sql "$TARGET" 'delete from bag where id = 1' 'insert into bag (id) values (1), (2), (null)'
    expect_differences '4 rows differ' <<'LINES'
["bag",null,{"id":1},null]
["bag",null,{"id":1},null]
["bag",null,null,{"id":2}]
["bag",null,null,{"id":null}]
LINES
}

@test "all differences are counted, and a thousand are listed" {
    db_sql "$SOURCE" 'create table t (id int primary key, n int)' \
        "insert into t select n, n from $(numbers 3000)"
    replicate
    db_sql "$TARGET" 'update t set n = 0 where id % 2 = 0'
    refused EBADMSG "$APPLIER/control" verify
    expect_error "$APPLIER" '1500 rows differ' 'lists 1000'
    expect_equal 'keys listed' "$(jq 'select(.source.n == .key.id and .target.n == 0) | .key.id' \
        "$APPLIER/verify" | sort -u | wc -l)" 1000
}

churn() {
    echo "update hot set n = n + 1 where id = $((RANDOM % 3));
        insert into queue values ($1); delete from queue where id < $1 - 5;"
}

@test "changes in flight raise no alarm, and hide no difference" {
    db_sql "$SOURCE" 'create table hot (id int primary key, n int)' \
        'insert into hot values (0, 0), (1, 0), (2, 0), (3, 0)'
    create_keyless queue
    replicate
    start_writer churn 0.002
    for _ in 1 2 3 4; do
        expect_clean
    done
    db_sql "$TARGET" 'delete from hot where id = 3'
    expect_differences '1 row differs' <<<'["hot",{"id":3},{"id":3,"n":0},null]'
    stop_writer
    expect_replica queue
}

reshape() {
    echo "alter table t add column c$1 int; insert into t (id, c$1) values (100 + $1, 1);
        alter table t drop column c$1; truncate table t; insert into t (id) values ($1);"
}

@test "schema changes and truncates in flight raise no alarm" {
    create_t
    replicate
    start_writer reshape 0.7
    for _ in 1 2 3 4; do
        expect_clean
    done
    stop_writer
}

@test "rows are compared as the rules make them" {
    db_sql "$SOURCE" 'create table t (id int primary key, word varchar(20), secret int, luck int)' \
        "insert into t values (1, 'one', 1, 0), (2, 'draft', 2, 0), (3, 'three', 3, 0)"
    send_old_rows t
    replicate "where = $SCHEMA.t: word <> 'draft'" "set = $SCHEMA.t: word = upper(word)" \
        "set = $SCHEMA.t: luck = abs(random() % 1000000)" "omit = $SCHEMA.t.secret" \
        "rename = $SCHEMA.t.word -> label" "rename = $SCHEMA.t -> $SCHEMA.u"
    expect_clean
    db_sql "$TARGET" "update u set label = 'one' where id = 1" "insert into u values (2, 'DRAFT', 0)"
    refused EBADMSG "$APPLIER/control" 'verify t'
    expect_equal labels "$(jq -c '[.table, .source.label, .target.label]' "$APPLIER/verify" | sort | paste -sd ' ')" \
        '["t","ONE","one"] ["t",null,"DRAFT"]'
}

@test "a tag confines it to the applier's own rows" {
    create_t
    replicate 'tag = shard: 3'
    db_sql "$TARGET" "insert into t (id, word, shard) values (1, 'other', 4), (9, 'other', 4)"
    expect_clean
    db_sql "$TARGET" 'update t set shard = 3 where id = 9'
    refused EBADMSG "$APPLIER/control" verify
    expect_equal keys "$(jq -Sc .key "$APPLIER/verify")" '{"id":9,"shard":3}'
}

@test "a stopped or stuck applier is compared as it is, and said to be behind" {
    create_t
    replicate
    control "$APPLIER" stop
    expect_clean
    insert_ids 5
    expect_differences 'stopped, and 1 transaction behind' <<<'["t",{"id":5},{"id":5,"word":null,"price":null},null]'
    db_sql "$TARGET" "insert into t (id, word) values (5, 'mine')"
    control "$APPLIER" start || true
    wait_for_status "$APPLIER" state abnormal
    expect_differences 'abnormal, and 1 transaction behind' \
        <<<'["t",{"id":5},{"id":5,"word":null,"price":null},{"id":5,"word":"mine","price":null}]'
}

@test "it works after a cutover" {
    create_t
    replicate
    control "$APPLIER" cutover
    expect_clean
    db_sql "$TARGET" 'delete from t where id = 2'
    expect_differences '1 row differs' <<<'["t",{"id":2},{"id":2,"word":"two","price":null},null]'
    expect_no_match error "$(<"$APPLIER/error")" behind
    expect_equal state "$(status_of "$APPLIER" state)" cut-over
}

@test "a table that cannot be compared is named, and the others still are" {
    create_t
    db_sql "$SOURCE" 'create table altered (id int primary key, n int)' \
        'create table dropped (id int primary key)' 'insert into dropped values (1)'
    replicate
    db_sql "$TARGET" 'alter table altered drop column n' 'drop table dropped' 'delete from t where id = 2'
    expect_differences '2 rows differ' "cannot compare $SCHEMA.altered" <<'LINES'
["dropped",{"id":1},{"id":1},null]
["t",{"id":2},{"id":2,"word":"two","price":null},null]
LINES
}

@test "it waits for a copy" {
    db_sql "$SOURCE" 'create table t (id int primary key)' "insert into t select n from $(numbers 20000)"
    start_channel c
    start_applier a c
    expect_clean
    expect_rows "$TARGET" 'select count(*) from t' 20000
}
