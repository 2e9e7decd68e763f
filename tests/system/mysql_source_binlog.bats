#!/usr/bin/env bats
# What happens to a binlog's files: rotation, purges, resets, restores and damage.

# engines: mysql-sqlite mariadb-sqlite
# shellcheck source=tests/system/mysql_source.bash
source "$BATS_TEST_DIRNAME/mysql_source.bash"

# replicate_first_row: the log has row 1 of t, which has no key.
replicate_first_row() {
    create_keyless t && replicate && insert_ids 1 && expect_ids 1
}

# recovers PATTERN: after row 1 the channel must stop, and skip-gap must go on from the present.
recovers() {
    expect_stop insert:t "$1" && control "$CHANNEL" skip-gap && insert_ids 9 &&
        expect_equal events "$(changes '[.op, .after.id, (.position | test("@2$"))]')" \
            '["insert",1,false] ["gap",null,true] ["insert",9,true]' && expect_replica
}

# damage FILE:OFFSET: changes a byte of the source's binlog.
damage() {
    printf '\xa5' | dd of="$SANDBOX/${SOURCE%/*}.my/data/${1%:*}" bs=1 seek="${1#*:}" conv=notrunc status=none
}

@test "F31: positions go on through rotations, and through a file number that grows a digit" {
    reset_binlog 999999
    replicate_first_row
    sql 'flush binary logs' 'insert into t values (2)'
    expect_ids 2
    control "$CHANNEL" stop
    sql 'flush binary logs' 'flush binary logs' 'insert into t values (3)' 'flush binary logs'
    control "$CHANNEL" start
    expect_equal files "$(changes '.position | split(":")[0]')" 'binlog.999999 binlog.1000000 binlog.1000002'
    expect_match position "$(status_of "$CHANNEL" position)" '^binlog\.1000003:[0-9]+$'
    expect_replica
    create "$CHANNEL/groups/g"
    echo position:binlog.1000000:4 >"$CHANNEL/groups/g/offset"
    expect_equal offset "$(<"$CHANNEL/groups/g/offset")" 2
    reset_binlog
}

@test "checksums can be switched off and on, under a channel and behind its back" {
    replicate_first_row
    set_global binlog_checksum none
    insert_ids 2
    expect_ids 2
    control "$CHANNEL" restart
    insert_ids 3
    expect_ids 3
    control "$CHANNEL" stop
    sql 'set global binlog_checksum = crc32' 'insert into t values (4)' 'set global binlog_checksum = none' \
        'insert into t values (5)' 'set global binlog_checksum = crc32'
    control "$CHANNEL" start
    insert_ids 6
    expect_ids 6
}

@test "a purge of what has been read loses nothing" {
    replicate_first_row
    control "$CHANNEL" stop
    purge_binlog
    insert_ids 2
    control "$CHANNEL" start
    expect_ids 2
}

@test "a purge of what has not been read is a gap" {
    replicate_first_row
    control "$CHANNEL" stop
    insert_ids 2
    purge_binlog
    refused ENOTRECOVERABLE "$CHANNEL/control" start
    recovers purged
}

@test "a reset while the channel is stopped is a gap, also if the same offsets come again" {
    local end
    create_keyless t
    reset_binlog
    replicate
    insert_ids 1
    expect_ids 1
    end=$(binlog_end)
    control "$CHANNEL" stop
    reset_binlog
    insert_ids 2
    expect_equal 'the end of the new binlog' "$(binlog_end)" "$end"
    insert_ids 3
    wake_channel
    recovers reset
}

@test "a reset under a running channel is a gap" {
    replicate_first_row
    reset_binlog
    insert_ids 2 3 4 5
    recovers 'reset|cannot send'
}

@test "a reset to a later number under a running channel is a gap" {
    replicate_first_row
    reset_binlog 500
    insert_ids 2 3
    recovers 'reset|cannot send'
    reset_binlog
}

@test "a damaged byte stops the channel just there" {
    local end
    create_keyless t
    replicate
    control "$CHANNEL" stop
    insert_ids 1 2
    end=$(binlog_end)
    insert_ids 3
    damage "${end%:*}:$((${end#*:} - 36))"
    wake_channel
    expect_stop insert:t checksum
    run -1 control "$CHANNEL" skip-gap
    expect_error "$CHANNEL" 'FLUSH BINARY LOGS'
    sql 'flush binary logs'
    wake_channel
    recovers checksum
}

@test "a data directory that is restored is a gap, although its GTIDs come again" {
    local home=$SANDBOX/source.my
    create_keyless t
    my_stop source
    cp -a "$home/data" "$home/backup"
    my_start source
    replicate
    insert_ids 1
    expect_ids 1
    control "$CHANNEL" stop
    my_stop source
    rm -r "$home/data"
    mv "$home/backup" "$home/data"
    my_start source
    insert_ids 2 3 4
    wake_channel
    recovers restored
}

@test "an idle channel keeps its connections, costs nothing, and moves on with other tables' changes" {
    local connections cpu list
    list="select group_concat(id order by id) from information_schema.processlist
        where id <> connection_id() and id > $(sql 'select connection_id()')"
    create_tables t other
    set_global wait_timeout 2
    start_channel c 'tables = t'
    sql 'insert into other values (1, 0)'
    wait_for_status "$CHANNEL" position "$(binlog_end)"
    # The server notices the end of precheck's dump at a heartbeat.
    connections=$(sql "$list" | grep -oE '[0-9]+,[0-9]+$')
    cpu=$(mount_cpu_ms)
    # Longer than a silent server is waited for.
    sleep 17
    expect_match connections "$(sql "$list")" "(^|,)$connections$"
    (($(mount_cpu_ms) - cpu < 200))
    expect_equal source_retained_bytes "$(status_of "$CHANNEL" source_retained_bytes)" 0
    insert_ids 1
    expect_ids 1
}
