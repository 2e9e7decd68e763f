#!/usr/bin/env bats
# Sources with settings that MariaDB can take up on any data directory.

# engines: mariadb-sqlite
# shellcheck source=tests/system/mysql_source.bash
source "$BATS_TEST_DIRNAME/mysql_source.bash"

@test "a binlog that a crash has cut off within a transaction goes on in the next file" {
    local end
    create_tables t
    start_channel c
    control "$CHANNEL" stop
    insert_ids 1 90
    end=$(binlog_end)
    my_crash source
    # Without its commit.
    truncate -s $((${end#*:} - 31)) "$SANDBOX/source.my/data/${end%:*}"
    my_start source
    control "$CHANNEL" start
    expect_ids 1
    insert_ids 2
    expect_ids 2
}

@test "with lower_case_table_names, statements may spell a name in any case, and a config may not" {
    own_source --lower-case-table-names=1
    sql 'create table Orders (Id int primary key)'
    replicate
    sql 'insert into ORDERS values (1)' "truncate ${SCHEMA^^}.OrderS" 'insert into orders values (2)' \
        'create table Later (id int primary key)' 'insert into LATER values (3)'
    expect_equal events "$(changes '[.op, .table, .key]')" \
        '["insert","orders",{"Id":1}] ["truncate","orders",null] ["insert","orders",{"Id":2}] ["insert","later",{"id":3}]'
    expect_replica
    sql 'set binlog_format = statement' 'delete from ORDERS'
    expect_abnormal "$CHANNEL" "$SCHEMA.orders"

    for tables in Orders "${SCHEMA^^}.*"; do
        create channels/other 'source = source' "tables = $tables"
        refused EINVAL channels/other/control start
    done
    connect source "$SERVER/${SCHEMA^^}"
    create channels/other 'source = source'
    refused EINVAL channels/other/control start
    expect_error channels/other "calls the database $SCHEMA"
}

@test "a system-versioned table is its current rows" {
    local period='since timestamp(6) as row start, till timestamp(6) as row end, period for system_time (since, till)'
    sql 'create table t (id int primary key, v int) with system versioning' \
        "create table u (id int primary key, v int, $period) with system versioning" \
        'create table kids (id int primary key, t int, foreign key (t) references t (id) on delete cascade)' \
        'insert into t values (1, 0), (2, 0), (3, 0), (4, 0)' 'delete from t where id = 4' \
        'insert into kids values (1, 1), (2, 2), (3, 3)' 'insert into u (id) values (1), (2)' 'update u set v = 1'
    on_close my_sql source 'set global system_versioning_asof = default'
    sql "set global system_versioning_asof = '2001-01-01 00:00:00'"
    replicate
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select count(*) from t' 3
    sql 'set global system_versioning_asof = default'
    sql 'update t set v = 1 where id = 1' 'delete from t where id = 2' 'replace into t values (3, 3)' \
        'update u set v = 2 where id = 1' 'delete from u where id = 2' 'delete history from t' 'delete history from u'
    expect_events 'update:t:1 delete:t:2 delete:t:3 insert:t:3 update:u:1 delete:u:2'
    expect_equal 'the first event' "$(jq -c '[.key, .after]' "$CHANNEL/history" | head -n 1)" '[{"id":1},{"id":1,"v":1}]'
    expect_replica
    sql 'alter table kids add system versioning' 'update kids set id = 5' 'alter table t drop system versioning' \
        'update t set v = 4'
    expect_replica
}

@test "tables whose changes are not logged as their rows are refused" {
    sql 'create table part (id int primary key) engine MyISAM' \
        'create table whole (id int primary key) engine MERGE union (part)' \
        'create table by_id (id int, since bigint unsigned as row start, till bigint unsigned as row end,
            period for system_time (since, till)) with system versioning'
    run ! start_channel c
    expect_match precheck "$(<"$CHANNEL/precheck")" 'whole is a MERGE table' 'by_id is versioned by transaction ids'
    start_channel c "tables = $SCHEMA.part"
}

@test "a write through an excluded MERGE table gives its parts a gap" {
    sql 'create table part (id int primary key) engine MyISAM' 'create table aside (id int primary key)' \
        'create table whole (id int primary key) engine MERGE union (part) insert_method last' \
        'create trigger pass after insert on aside for each row insert into part values (new.id)'
    start_channel c "tables = $SCHEMA.part"
    sql 'insert into aside values (1)' 'truncate aside' 'insert into whole values (2)' 'truncate whole'
    expect_events 'insert:part:1 gap:part gap:part'
    sql 'set binlog_format = statement' 'insert into whole values (3)'
    expect_stop 'insert:part:1 gap:part gap:part' "$SCHEMA.whole"
}
