#!/usr/bin/env bats
# A value has the text that the server's SELECT gives, both from the binary log and in a copy.

# engines: mysql mariadb
# shellcheck source=tests/system/mysql_values.bash
source "$BATS_TEST_DIRNAME/mysql_values.bash"

# shellcheck disable=SC2034
SOURCE_OPTIONS=(--default-time-zone=+05:45)

expect_group_as_selected() {
    generate "$1" create
    start_channel c
    generate "$1" insert change
    expect_as_selected
}

@test "numbers" {
    expect_group_as_selected numbers
}

@test "dates and times" {
    expect_group_as_selected times
}

@test "strings, labels, geometries and addresses" {
    expect_group_as_selected strings
}

@test "JSON documents, whole and as differences" {
    expect_group_as_selected documents
}

@test "text and labels in every charset" {
    expect_group_as_selected charsets
}

@test "all characters of every charset" {
    local charsets
    mapfile -t charsets < <(db_sql source "select character_set_name from information_schema.character_sets
        where character_set_name <> 'binary'")
    db_sql "$SOURCE" "create table t (id int primary key
        $(for name in "${charsets[@]}"; do echo ", in_$name mediumtext charset $name"; done))"
    start_channel c
    python3 -c 'codes = [*range(0xD800), *range(0xE000, 0x10000), *range(0x10000, 0x110000, 1021)]
print(f"set @all = convert(0x{str().join(map(chr, codes)).encode().hex()} using utf8mb4);")' >"$SANDBOX/all.sql"
    echo "set sql_mode = ''; insert into t values (1 $(printf ', @all%.0s' "${charsets[@]}"));" |
        cat "$SANDBOX/all.sql" - | db_sql "$SOURCE"
    expect_as_selected
}

@test "bytes that are no character are kept apart from question marks" {
    db_sql "$SOURCE" 'create table t (a varchar(9) charset cp1250, b varchar(9) charset sjis,
        c varchar(9) charset ucs2)'
    start_channel c
    db_sql "$SOURCE" "set sql_mode = ''" "insert into t values (x'813f', x'85813f82a0', x'd8000041')"
    expect_values '["\uf781?","\uf785\uf781?\u3042","\uf7d8\uf700A"]'
}

@test "F15: unsigned integers at their maximum, after a year" {
    db_sql "$SOURCE" 'create table tallies (id bigint unsigned primary key, y year, s mediumint,
        m mediumint unsigned, i int unsigned, t tinyint unsigned)'
    start_channel c
    db_sql "$SOURCE" 'insert into tallies values (18446744073709551614, 2155, -2, 16777214, 4294967294, 254)'
    expect_values '["18446744073709551614",2155,-2,16777214,4294967294,254]'
}

@test "F18: latin1 is Windows-1252, with its gaps filled" {
    db_sql "$SOURCE" 'create table signs (id int primary key, w varchar(9) charset latin1,
        u varchar(9) charset utf8mb4)'
    start_channel c
    db_sql "$SOURCE" "insert into signs values (1, x'809981E9', x'F09F9A80')"
    expect_values '[1,"\u20ac\u2122\u0081\u00e9","\ud83d\ude80"]'
}

@test "F19: timestamps are in UTC, and datetimes in no zone" {
    db_sql "$SOURCE" "create table shifts (ts timestamp primary key default '2000-01-01', wall datetime)"
    start_channel c
    db_sql "$SOURCE" "set time_zone = '+02:00'" "insert into shifts values ('2025-10-26 02:30', '2025-03-30 02:30')" \
        "set time_zone = '+01:00'" "insert into shifts values ('2025-10-26 02:30', '2025-10-26 02:30')"
    expect_values '["2025-10-26T00:30:00Z","2025-03-30T02:30:00"] ["2025-10-26T01:30:00Z","2025-10-26T02:30:00"]'
}

@test "F20: zero dates stay literal" {
    db_sql "$SOURCE" 'create table leases (id int primary key, d date not null, ts timestamp null)'
    start_channel c
    db_sql "$SOURCE" "set sql_mode = ''" "insert into leases values (1, '0008-07-06', null),
        (2, '0000-00-00', '0000-00-00 00:00:00'), (3, '2019-05-00', null)"
    expect_values '[1,"0008-07-06",null] [2,"0000-00-00","0000-00-00T00:00:00Z"] [3,"2019-05-00",null]'
}

@test "generated and invisible columns are in both rows, and those of indexes in neither" {
    local index='index ((n + 1)), index ((cast(list as unsigned array)))'
    [[ $SOURCE_ENGINE == mysql ]] || index='unique (words), unique (words, n)'
    db_sql "$SOURCE" "create table t (id int primary key, n int, twice int as (2 * n) virtual,
        next int as (n + 1) stored, words text, loud text as (upper(words)) virtual, list json,
        indexed int as (n + 2) virtual, secret int invisible default 7, DB_ROW_HASH_1 bigint unsigned,
        index (indexed), $index)" 'alter table t add later int unsigned default 4294967295'
    start_channel c
    db_sql "$SOURCE" "insert into t (id, n, words, list) values (1, 1, 'a', '[1]'), (2, 2, 'b', '[]'),
            (3, 3, null, null), (4, 4, 'd', '[4]')" \
        'update t set n = n + 10 where id < 3' "update t set words = 'c' where id = 3" \
        'update t set secret = 8' 'delete from t where id = 2' "replace into t (id, n) values (4, 5)" \
        'insert into t (id) values (1) on duplicate key update secret = 9'
    expect_as_selected
}

@test "a key on prefixes is the whole columns" {
    db_sql "$SOURCE" 'create table t (n int, a text, b int, c varbinary(9), primary key (c(2), b, a(3)))'
    start_channel c
    db_sql "$SOURCE" "insert into t values (1, 'abcdef', 2, 'xyz')"
    expect_equal key "$(changes .key)" '{"a":"abcdef","b":2,"c":"eHl6"}'
}

@test "a copy is whole whatever the server's limits on results" {
    db_sql "$SOURCE" 'create table t (id int primary key, words mediumtext charset latin1, bytes mediumblob)'
    start_channel c
    db_sql "$SOURCE" "insert into t values (1, repeat('é', 200000), repeat(x'00ff', 100000)), (2, '', '')" \
        'set global sql_select_limit = 1, global max_allowed_packet = 131072'
    on_close db_sql source 'set global sql_select_limit = default, global max_allowed_packet = default'
    read_both
    expect_equal lengths "$(jq -c '.after // empty | [.words, .bytes | length]' "$SANDBOX/copy" | paste -sd ' ')" \
        '[200000,266668] [0,0]'
}
