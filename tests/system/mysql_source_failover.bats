#!/usr/bin/env bats
# F36: the connection comes to lead to a replica of the server that the channel has read.

# engines: mysql-sqlite mariadb-sqlite
# shellcheck source=tests/system/mysql_source.bash
source "$BATS_TEST_DIRNAME/mysql_source.bash"

# The tests share the servers `source` and `spare`, and each starts with empty binlogs.
setup_file() {
    common_setup_file && { ! db_installed "$SOURCE_ENGINE" || my_new spare "$SOURCE_ENGINE" --log-slave-updates; }
}

setup() {
    # Before the next database is made, which a running replica would make too.
    ! process_running spare.my || my_sql spare 'stop replica'
    common_setup
    SPARE=spare/$SCHEMA
    my_sql spare 'reset replica all' "$(by_flavour 'do 0' "set global gtid_slave_pos = ''")"
    db_create "$SPARE"
    SOURCE=$SPARE reset_binlog 1
    reset_binlog 1
    follow_server spare source
    # The two binlogs' numbers and offsets differ.
    my_sql spare 'flush local binary logs'
    create_keyless t
}

promote() {
    await_replica spare source && my_sql spare 'stop replica' 'reset replica all'
}

# switch: lets the connection lead to the spare server, which becomes $SOURCE.
switch() {
    SOURCE=$SPARE
    connect source "$SOURCE" && wake_channel && { [[ ! -d $MNT/$APPLIER ]] || control "$APPLIER" restart; }
}

@test "F36: a channel and its applier go on by GTID, and miss and repeat nothing" {
    replicate
    insert_ids 1
    sql 'flush local binary logs' "xa start 'x'; insert into t values (5); xa end 'x'; xa prepare 'x'"
    insert_ids 2
    expect_ids 2
    control "$CHANNEL" stop
    insert_ids 3
    await_replica spare source
    my_sql spare 'flush local binary logs'
    insert_ids 4
    promote
    my_sql "$SPARE" "xa commit 'x'" 'insert into t values (6)'
    sql "xa rollback 'x'"
    switch
    expect_ids 6
    expect_equal epochs "$(changes '.position | split("@")[1]')" 'null null 2 2 2 2'
    mount_kill_and_start
    insert_ids 7
    expect_ids 7
    expect_replica
    sql 'alter table t modify id smallint'
    insert_ids 8
    expect_replica
}

@test "tagged GTIDs, and several domains, are followed too" {
    local id apart=()
    for id in 1 2 3; do
        apart[id]=$(by_flavour "set gtid_next = 'automatic:tag$id'" "set gtid_domain_id = $id")
        ! is_mysql_8_0 || apart[id]="set gtid_next = 'automatic'"
    done
    sql "${apart[1]}" 'insert into t values (90)' 'flush local binary logs'
    start_channel c
    sql "${apart[2]}" 'insert into t values (1)' "${apart[1]}" 'insert into t values (2)'
    await_replica spare source
    my_sql spare 'flush local binary logs'
    sql "${apart[2]}" 'insert into t values (3)'
    expect_ids 3
    expect_equal gtids "$(status_of "$CHANNEL" gtids | tr ,: '\n' | sort -u)" \
        "$(sql "select @@global.$(by_flavour gtid_executed gtid_binlog_pos)" | tr ,: '\n' | sort -u)"
    control "$CHANNEL" stop
    sql "${apart[1]}" 'insert into t values (4)' "${apart[3]}" 'insert into t values (5)'
    promote
    switch
    insert_ids 6
    expect_ids 6
}

@test "a replica is a source, and a channel can move from it to its primary" {
    await_replica spare source
    connect source "$SPARE"
    insert_ids 90
    await_replica spare source
    replicate
    insert_ids 1 2
    await_replica spare source
    expect_ids 2
    expect_replica
    my_sql spare 'stop replica'
    insert_ids 3
    SPARE=$SOURCE
    switch
    expect_ids 3
    expect_replica
}

@test "F36: a new server that lacks a captured transaction stops the channel, also once it has written others" {
    replicate
    insert_ids 1
    promote
    insert_ids 2
    expect_ids 2
    switch
    expect_stop 'insert:t insert:t' 'the server has changed, and lacks transactions'
    insert_ids 3 4
    wake_channel
    expect_stop 'insert:t insert:t' 'the server has changed'
    control "$CHANNEL" skip-gap
    insert_ids 5
    expect_events 'insert:t insert:t gap:t insert:t'
    expect_replica
}

@test "a replica that lags will do once it has caught up" {
    start_channel c
    await_replica spare source
    my_sql spare 'stop replica'
    insert_ids 1
    expect_ids 1
    control "$CHANNEL" stop
    insert_ids 2
    switch
    expect_stop insert:t lacks
    my_sql spare 'start replica'
    await_replica spare source
    control "$CHANNEL" start
    expect_ids 2
}

@test "F36: a new server may have purged what was captured, but nothing that is needed" {
    start_channel c
    create channels/late 'source = source'
    control channels/late start
    control channels/late stop
    insert_ids 1
    expect_ids 1
    promote
    purge_binlog spare
    switch
    insert_ids 2
    expect_ids 2
    refused ENOTRECOVERABLE channels/late/control start
    expect_error channels/late 'lacks transactions that are needed'
}

@test "a server that is no replica at all, or one without GTIDs, stops the channel" {
    start_channel c
    insert_ids 1
    expect_ids 1
    own_source --loose-gtid-mode=OFF --skip-log-slave-updates
    create_keyless t
    insert_ids 2 3 4
    wake_channel
    expect_stop insert:t "$(by_flavour 'no GTIDs' 'the server has changed')"
    control "$CHANNEL" skip-gap
    insert_ids 5
    expect_events 'insert:t gap:t insert:t'

    # Nor will a replica do that does not log what it replays.
    sql "change $(by_flavour 'replication source to source' 'master to master')_host = '127.0.0.1',
        $(by_flavour source master)_port = $(my_port source)"
    run -1 control "$CHANNEL" check
    expect_match precheck "$(<"$CHANNEL/precheck")" 'does not log what it replays' 'log_(slave|replica)_updates'
}
