#!/usr/bin/env bats
# Values that MySQL has, and MariaDB does not.

# engines: mysql
# shellcheck source=tests/system/mysql_values.bash
source "$BATS_TEST_DIRNAME/mysql_values.bash"

@test "F22: a partial JSON update gives the whole document" {
    db_sql "$SOURCE" 'create table carts (id int primary key, rev int, doc json)'
    start_channel c
    db_sql "$SOURCE" "insert into carts values (1, 1, json_object('qty', 1, 'pad', repeat('z', 500)))" \
        "set binlog_row_value_options = 'PARTIAL_JSON'" "update carts set rev = 2, doc = json_set(doc, '$.qty', 9)"
    expect_match 'binary log' "$(my_binlog_events source)" Update_rows_partial
    expect_equal events "$(changes '.after | [.rev, (.doc | fromjson | .qty, (.pad | length))]')" \
        '[1,1,500] [2,9,500]'
}

@test "the empty JSON value is null, and a padding session pads no char" {
    db_sql "$SOURCE" 'create table t (c char(3), doc json not null)'
    start_channel c
    db_sql "$SOURCE" "set sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'" "insert ignore into t values ('a', null)"
    expect_values '["a","null"]'
}
