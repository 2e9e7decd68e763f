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
