#!/usr/bin/env bats
# What only MySQL and MariaDB can send to SQLite.

# engines: mariadb-sqlite
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

@test "unsigned keys keep every digit, also through cascades, beside NUL and zero dates" {
    db_sql "$SOURCE" "set sql_mode=''" 'create table t (id bigint unsigned primary key, s text, d date, l time, b bit(64))' \
        "insert into t values (18446744073709551614, 'a\\0b', '0000-00-00', '-838:59:59', 0xffffffffffffffff), (5, '', null, null, 1)" \
        'create table c (id int primary key, p bigint unsigned, foreign key (p) references t (id) on delete cascade on update cascade)' 'insert into c values (1, 5), (2, 18446744073709551614)'
    replicate
    expect_replica
    db_sql "$SOURCE" 'update t set id = 18446744073709551615 where id = 5' 'delete from t where id = 18446744073709551614'
    expect_replica
    expect_rows "$TARGET" 'select quote(p) from c' "'18446744073709551615'"
}
