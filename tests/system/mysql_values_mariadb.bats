#!/usr/bin/env bats
# Values that MariaDB has, and MySQL does not.

# engines: mariadb
# shellcheck source=tests/system/mysql_values.bash
source "$BATS_TEST_DIRNAME/mysql_values.bash"

# shellcheck disable=SC2034
SOURCE_OPTIONS=(--default-time-zone=+05:45)

@test "MariaDB's old temporal formats" {
    db_sql source 'set global mysql56_temporal_format = off'
    on_close db_sql source 'set global mysql56_temporal_format = on'
    generate times create
    expect_match definition "$(db_sql "$SOURCE" 'show create table times')" mariadb-5.3
    start_channel c
    generate times insert change
    expect_as_selected
}

@test "a two-digit year has its century" {
    db_sql "$SOURCE" 'create table t (y year(2))'
    start_channel c
    db_sql "$SOURCE" "set sql_mode = ''" 'insert into t values (1950), (2000), (2155), (5000)'
    expect_values '[1950] [2000] [2155] [0]'
}
