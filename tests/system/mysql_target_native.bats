#!/usr/bin/env bats
# From MySQL or MariaDB to either.

# engines: mysql-mysql mysql-mariadb mariadb-mysql mariadb-mariadb
# shellcheck source=tests/system/mysql_target.bash
source "$BATS_TEST_DIRNAME/mysql_target.bash"

LENIENT="set sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'"

# expect_same QUERY: syncs, and fails unless the query gives the same on both sides.
expect_same() {
    control "$APPLIER" sync && expect_rows "$TARGET" "$1" "$(db_sql "$SOURCE" "$1" | paste -sd ' ')"
}

@test "columns keep their types and extremes, with a key and without" {
    local types=('bigint unsigned' year mediumint 'mediumint unsigned' 'tinyint unsigned' 'bit(64)' float double
        'decimal(65,30)' date 'datetime(3)' 'timestamp(6)' 'time(1)' 'char(3)' 'varchar(9)' tinytext 'binary(3)'
        'varbinary(9)' blob "enum('0','b''c')" "set('a','b')" point geometry)
    local columns
    columns=$(for i in "${!types[@]}"; do echo "c$i ${types[i]} null"; done | paste -sd ,)
    set_global time_zone "'+05:00'"
    db_sql "$SOURCE" "$LENIENT" "create table bag ($columns, n int)" "create table t ($columns, n int primary key)" \
        "insert into bag values
        (18446744073709551614, 2155, -2, 16777214, 254, 18446744073709551615, 16777217, 0.30000000000000004,
         '-12345678901234567890123456789012345.000000000000000000000000000001', '2019-02-31',
         '2019-05-00 01:02:03.4', '2025-10-26 01:30:00.000001', '-838:59:58.9', 'a', 'q ', '🚀\\0''', x'27',
         x'5c00', x'ff', 'b''c', 'a,b', point(1, 2), st_geomfromtext('linestring(0 0, 1 1)'), 1),
        (0, 0, 0, 0, 0, 0, -1.17549435e-38, 1e308, 0, 0, 0, 0, 0, '', '', '', '', '', '', 'wrong', '', null, null, 2)" \
        "insert into bag (c19, n) values ('0', 3), (null, 4), ('wrong', 5)" 'insert into t select * from bag'
    replicate
    expect_types bag "${types[@]}" int
    expect_replica
    in_one_batch "$LENIENT" 'update bag set n = n + 10' 'insert into t select * from bag' 'update t set c2 = 1'
    expect_replica
    db_sql "$SOURCE" 'delete from bag where n < 13' 'update t set n = -n'
    expect_replica
    expect_same 'select c19 + 0, unix_timestamp(c11) from t order by n'
}

@test "a keyless table's rows are told apart by every bit" {
    db_sql "$SOURCE" 'create table bag (w varchar(9) collate utf8mb4_general_ci, f float, d double, j json, g geometry)' \
        "insert into bag (w) values ('a'), ('A'), ('a '), ('á'), (''), (null), (null)" \
        'insert into bag (f) values (1.0000001), (1.0000002), (1)' \
        'insert into bag (d) values (-1.2345678901234567e-300), (-1.2345678901234569e-300)' \
        "insert into bag (j) values ('1'), ('1.0'), ('\"a\"'), ('\"A\"'), ('null')" \
        'insert into bag (g) values (point(1, 1)), (point(1, 2))' 'create table singly like bag' \
        'insert into singly select * from bag'
    replicate
    local doomed="hex(w) in ('41', '6120') or f > 1.00000015 or d < -1.2345678901234568e-300 or st_y(g) = 2
        or hex(cast(j as char)) in (hex('1.0'), hex('\"A\"'), hex('null'))"
    in_one_batch "delete from bag where $doomed"
    for _ in {1..8}; do
        db_sql "$SOURCE" "delete from singly where $doomed limit 1"
        control "$APPLIER" sync
    done
    for table in bag singly; do
        expect_same "select hex(w), f * 1e0, d = -1.2345678901234567e-300, hex(cast(j as char)), hex(g) from $table
            order by 1, 2, 3, 4, 5"
    done
}

@test "text keeps its charset, and its collation where the target has that" {
    local -A own=([mysql]=utf8mb4_0900_ai_ci [mariadb]=utf8mb4_uca1400_ai_ci)
    local -A exact=([mysql]=utf8mb4_0900_bin [mariadb]=utf8mb4_nopad_bin)
    local expected=${exact[$TARGET_ENGINE]}
    [[ $SOURCE_ENGINE != "$TARGET_ENGINE" ]] || expected=${own[$SOURCE_ENGINE]}
    db_sql "$SOURCE" "create table t (k char(3) collate ${own[$SOURCE_ENGINE]} primary key,
        w varchar(9) collate latin1_swedish_ci, u text collate utf16_bin, s varchar(9) collate sjis_bin)" \
        "insert into t values ('a', x'809981E9', '🚀', '表'), ('b', '', '', '')"
    replicate
    in_one_batch "insert into t select 'c', w, u, s from t where k = 'a'" "update t set k = 'A' where k = 'a'" \
        "delete from t where k = 'b'"
    expect_same 'select k, hex(w), hex(u), hex(s) from t order by k'
    expect_rows "$TARGET" 'select distinct collation(k), collation(w) from t' "$expected|latin1_swedish_ci"
}

@test "a document's numbers arrive to the last digit" {
    db_sql "$SOURCE" 'create table t (id int primary key, j json)' \
        "insert into t values (1, json_object('a''\"\\\\', json_array(0.9999999999999999e0, 19.90, 1e-300, true, null,
            123456789012345678901234.5, 18446744073709551615, 'é\\n', json_object()), 'b', 0.21291890726713458e0))" \
        "insert into t values (2, json_extract(json_array(0.21291890726713458e0), '\$[0]')), (3, '{\"a\": [0.5]}')"
    replicate
    in_one_batch 'insert into t select id + 10, j from t' 'update t set id = -id where id > 10'
    expect_same 'select id, j from t order by id'
}

@test "keys on the start of a text or a blob, and on odd types, find their rows" {
    db_sql "$SOURCE" 'create table t (k text, b tinyblob, n int, primary key (k(700), b(200)))' \
        "insert into t values (concat(repeat('a', 600), 'x'), 'b', 0), (concat(repeat('a', 600), 'y'), 'b', 0)" \
        "create table odd (e enum('2', '1'), b bit(9), y year, f float, at timestamp(1), n int, primary key (e, b, y, f, at))" \
        "insert into odd values ('1', 257, 0, 0.1, '2020-01-01 00:00:00.5', 0), ('2', 1, 2000, 0.2, '2020-01-01', 0)" \
        'create table big (id bigint unsigned primary key, n int)' \
        'insert into big values (18446744073709551613, 0), (18446744073709551614, 0), (18446744073709551615, 0)'
    replicate
    in_one_batch 'update t set n = 1' 'update odd set n = 1' 'update big set n = 1 order by id limit 2'
    expect_replica
    in_one_batch 'delete from t limit 1' 'delete from odd limit 1' 'delete from big order by id limit 2'
    expect_replica
}

@test "a cascade finds its rows by an index, and moves no timestamp" {
    local children="(id int primary key, team int, at timestamp not null default '2000-01-01' on update current_timestamp,
        foreign key (team) references teams (id) on update cascade)"
    on_both 'create table teams (id int primary key)' "create table existing $children"
    db_sql "$SOURCE" "create table created $children" 'insert into teams values (1)' \
        'insert into existing (id, team) values (1, 1)' 'insert into created (id, team) values (1, 1)'
    replicate
    db_sql "$SOURCE" 'update teams set id = 2'
    expect_replica
    expect_rows "$TARGET" "select column_name from information_schema.statistics
        where table_schema = database() and table_name = 'created' order by 1" 'id team'
}

@test "the source's own tables are refused, and another database on its server is not" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    connect target "$SOURCE"
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused ELOOP "$APPLIER/control" start
    TARGET=${SOURCE}_copy
    connect target "$TARGET"
    control "$APPLIER" start
    db_sql "$SOURCE" 'insert into t values (2)'
    expect_replica
}
