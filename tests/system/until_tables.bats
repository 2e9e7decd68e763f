#!/usr/bin/env bats
# An applier with `until` leaves the target with the tables that the source had at that place.

# engines: postgres-postgres mariadb-mariadb
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/schema_changes.bash
source "$BATS_TEST_DIRNAME/schema_changes.bash"

# mark_place: commits a row on the source, and makes its transaction the applier's `until`.
mark_place() {
    control "$CHANNEL" sync
    db_sql "$SOURCE" "insert into goods values (99, 0, 'late')"
    control "$CHANNEL" sync
    echo "until = trx:$(jq 'select(.after.id == 99).trx' "$CHANNEL/history")" >>"$APPLIER/config"
}

# run_to_place TABLES: starts the applier, and expects it to stop with just these on the target.
run_to_place() {
    control "$CHANNEL" sync
    control "$APPLIER" start
    wait_for_status "$APPLIER" until_reached yes
    wait_for_status "$APPLIER" state stopped
    expect_equal tables "$(columns_of "$TARGET" | cut -d '|' -f 1 | uniq | paste -sd ' ')" "$1"
}

@test "a table that is created after until is left out, and comes once until is removed" {
    replicate_goods
    control "$APPLIER" stop
    db_sql "$SOURCE" "insert into goods values (3, 30, 'c')"
    mark_place
    db_sql "$SOURCE" 'create table later (id int primary key)' 'insert into later values (1)'
    run_to_place goods
    expect_rows "$TARGET" 'select id from goods order by id' '1 2 3'
    mount_kill_and_start
    run_to_place goods

    create "$APPLIER" 'channel = c' 'target = target'
    control "$APPLIER" start
    expect_mirror
}

@test "tables that are created on the way have the columns and rows of that time" {
    replicate_goods
    control "$APPLIER" stop
    db_sql "$SOURCE" 'create table early (id int primary key, brief int)' 'insert into early values (1, 1)' \
        'alter table early drop column brief' \
        'create table lost (id int primary key)' 'insert into lost values (7)' \
        'create table bare (id int primary key)'
    mark_place
    db_sql "$SOURCE" 'alter table early add n int' 'insert into early values (2, 2)' 'drop table lost' \
        'insert into bare values (1)' 'alter table goods rename to wares'
    run_to_place 'bare early goods lost'
    expect_rows "$TARGET" 'select * from early union all select * from lost union all select * from bare' '1 7'

    create "$APPLIER" 'channel = c' 'target = target'
    control "$APPLIER" start
    expect_mirror
}

@test "a running applier with ddl = stop builds a new table, and passes over a later one" {
    replicate_goods 'ddl = stop' 'until = trx:3'
    db_sql "$SOURCE" 'create table early (id int primary key)' 'insert into early values (1)' \
        'create table later (id int primary key)' 'insert into later values (1)'
    wait_for_status "$APPLIER" state stopped
    run_to_place 'early goods'
    expect_rows "$TARGET" 'select id from early' 1
}

@test "an older table that needs a copy is refused, although its first event is ddl after until" {
    db_sql "$SOURCE" 'create table older (id int primary key)' 'insert into older values (1)'
    replicate_goods 'exclude = *.older'
    control "$APPLIER" stop
    create "$APPLIER" 'channel = c' 'target = target'
    mark_place
    db_sql "$SOURCE" 'alter table older add n int'
    control "$CHANNEL" sync
    refused ERANGE "$APPLIER/control" start
    expect_error "$APPLIER" 'beyond .until.'
}
