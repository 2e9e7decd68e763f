#!/usr/bin/env bats
# An applier's rules give the same rows in the copy and in the stream.

# engines: postgres-postgres postgres-mariadb postgres-sqlite mysql-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/rules.bash
source "$BATS_TEST_DIRNAME/rules.bash"

# send_whole_rows TABLE
send_whole_rows() {
    [[ $SOURCE_ENGINE != postgres ]] || db_sql "$SOURCE" "alter table $1 replica identity full"
}

# expect_refusal PATTERN RULE...: fails unless an applier with those rules does not start.
expect_refusal() {
    create "$APPLIER" 'channel = c' 'target = target' "${@:2}"
    run ! control "$APPLIER" restart
    expect_error "$APPLIER" "$1"
}

@test "the stream arrives at the rows that a copy gives" {
    db_sql "$SOURCE" 'create table t (id int primary key, status varchar(9), email varchar(30),
            total decimal(8, 2), password varchar(9))' \
        "insert into t values (1, 'new', 'Ä@X', 19.90, 'p'), (2, 'draft', 'B@X', 200, 'p'),
            (3, 'new', 'C@X', 100.01, 'p'), (4, 'new', 'D@X', 300, 'p'), (5, 'new', 'E@X', 400, 'p')"
    send_whole_rows t
    replicate "where = $SCHEMA.t: status <> 'draft'" 'where = t: total > 100' \
        'set = t: email = lower(email)' 'set = t: twice integer = id * 2' \
        "omit = $SCHEMA.t.password" "rename = $SCHEMA.t -> u" "rename = $SCHEMA.t.total -> amount"
    expect_rows "$TARGET" 'select * from u order by id' \
        '3|new|c@x|100.01|6 4|new|d@x|300.00|8 5|new|e@x|400.00|10'

    in_one_batch 'update t set total = 1000 where id = 1' "update t set status = 'new' where id = 2" \
        'update t set total = 99.99 where id = 3' "update t set id = 40, email = 'F@X' where id = 4" \
        'delete from t where id in (3, 5)' "insert into t values (6, null, 'G@X', 500, 'p')"
    local rows='1|new|ä@x|1000.00|2 2|new|b@x|200.00|4 40|new|f@x|300.00|80'
    expect_target 'select * from u order by id' "$rows"
    copy_anew u
    expect_target 'select * from u order by id' "$rows"

    db_sql "$SOURCE" 'truncate t'
    expect_target 'select count(*) from u' 0
}

@test "a set key and a set column of a table without a key still find their rows" {
    db_sql "$SOURCE" 'create table codes (k varchar(9) primary key, n int)' \
        "insert into codes values ('a', 1), ('b', 2), ('c', 3)" \
        'create table bag (a varchar(9), b int)' "insert into bag values ('x', 1), ('x', 2), ('y', 3)"
    send_whole_rows bag
    replicate 'set = codes: k = hex(k)' 'set = bag: a = upper(a)' 'omit = bag.b'
    db_sql "$SOURCE" "update codes set k = 'q' where n = 1" 'update codes set n = 20 where n = 2' \
        'delete from codes where n = 3' 'delete from bag where b = 1' "update bag set a = 'z' where b = 3"
    expect_target 'select * from codes order by k' '62|20 71|1'
    expect_target 'select * from bag order by a' 'X Z'
}

@test "a mistake in a rule fails the start, and creates nothing" {
    db_sql "$SOURCE" 'create table orders (id int primary key, email text)' \
        'create table other (id int primary key)'
    start_channel c
    expect_refusal 'not of the form' 'where = id > 1'
    expect_refusal "did you mean \"$SCHEMA.orders\"" "where = $SCHEMA.order: id > 1"
    expect_refusal 'did you mean "email"' 'where = orders: "emial" is null'
    expect_refusal 'did you mean "email"' "set = orders: emial = ''"
    expect_refusal 'part of the key' 'omit = orders.id'
    expect_refusal 'two columns named id' "rename = $SCHEMA.orders.email -> id"
    expect_refusal 'orders.*other|other.*orders' 'rename = orders -> other'
    run ! db_sql "$TARGET" 'select * from orders'
}

@test "a float for a decimal stops the applier, until the rule is mended" {
    db_sql "$SOURCE" 'create table t (id int primary key, total decimal(8, 2))'
    replicate 'set = t: total = total * 3'
    db_sql "$SOURCE" "insert into t values (7, 19.90)"
    expect_abnormal "$APPLIER" '\{"id":7\}' 'total = total \* 3' round_decimal

    create "$APPLIER" 'channel = c' 'target = target' 'set = t: total = round_decimal(total * 3, 2)'
    control "$APPLIER" restart
    expect_target 'select * from t' '7|59.70'
}
