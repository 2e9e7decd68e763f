#!/usr/bin/env bats
# Random and extreme values of every MySQL type reach each target, by copy and as changes.

# engines: mysql-mysql mysql-postgres mariadb-mysql mariadb-mariadb mariadb-sqlite
# shellcheck source=tests/system/mysql_values.bash
source "$BATS_TEST_DIRNAME/mysql_values.bash"

expect_group_replicated() {
    generate "$1" create insert
    replicate
    expect_replica
    generate "$1" change
    expect_replica
    control "$APPLIER" verify || fail "$(head -c 2000 "$APPLIER/verify")"
}

@test "numbers" {
    expect_group_replicated numbers
}

@test "dates and times" {
    expect_group_replicated times
}

@test "strings, labels, geometries and addresses" {
    expect_group_replicated strings
}

@test "JSON documents" {
    expect_group_replicated documents
}

@test "text and labels in every charset" {
    expect_group_replicated charsets
}

# PostgreSQL's stop at a zero date is in across.bats.
# bats test_tags=mysql-postgres, mariadb-mysql, mariadb-sqlite
@test "F15, F18, F19, F20: extremes, latin1, the repeated hour and zero dates, whatever the zones" {
    local zero="'0000-00-00', '0000-00-00 00:00:00'" partial="'2019-05-00', null" table
    [[ $TARGET_ENGINE != postgres ]] || zero="'0001-01-01', null" partial=$zero
    my_teach_zone source
    db_sql source "set global time_zone = 'Europe/Berlin'"
    [[ $TARGET_ENGINE != m* ]] || db_sql target "set global time_zone = '-08:00', global sql_mode = 'TRADITIONAL'"
    mount_stop
    mount_start env TZ=XXX-5:45
    cd "$MNT"
    for table in copied streamed; do
        db_sql "$SOURCE" "create table $table (id bigint unsigned, y year, s mediumint, m mediumint unsigned,
            i int unsigned, t tinyint unsigned, w varchar(9) charset latin1, u varchar(9) charset utf8mb4,
            at timestamp default '2000-01-01', wall datetime, d date not null, ts timestamp null, primary key (at, id))"
    done
    local extremes="18446744073709551614, 2155, -2, 16777214, 4294967294, 254, x'809981E9', x'F09F9A80'"
    db_sql "$SOURCE" "set sql_mode = ''" "insert into copied values
        ($extremes, '2025-10-26 00:30', '2025-03-30 02:30', '0008-07-06', null),
        ($extremes, '2025-10-26 01:30', '2025-10-26 02:30', $zero), ($extremes, '2025-10-26 02:30', null, $partial)"
    replicate
    db_sql "$SOURCE" "set sql_mode = ''" 'insert into streamed select * from copied'
    expect_replica
    [[ $TARGET_ENGINE != m* ]] || expect_rows "$TARGET" 'select distinct hex(w) from copied
        union all select distinct hex(w) from streamed' '809981E9 809981E9'
}

# bats test_tags=mysql-mysql
@test "labels that the servers show as question marks, in a created table and in an existing one" {
    local columns="(id int primary key, e enum('🚀', 'x'), s set('🍕', 'y'))"
    on_both "create table existing $columns"
    db_sql "$SOURCE" "create table created $columns" "insert into created values (1, '🚀', '🍕,y')" \
        'insert into existing select * from created'
    replicate
    db_sql "$SOURCE" "insert into created values (2, '🚀', '🍕')" "insert into existing values (2, '🚀', '🍕')"
    expect_replica
}
