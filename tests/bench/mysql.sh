# shellcheck shell=bash
# The MySQL servers `mysource` and `mytarget`, each with a database `bench`. No connection that is
# timed uses TLS, whether it is cdcfs's or a peer's.

without_tls=(--ssl-mode=disabled --get-server-public-key)

# The source syncs nothing, as it is only read while the clock runs. The target has MySQL's default
# durability, and its binary log records what every contestant applies.
mysql_servers_start() {
    local sizes=(--innodb-buffer-pool-size=1G --innodb-redo-log-capacity=1G)
    my_new mysource mysql "${sizes[@]}"
    my_new mytarget mysql "${sizes[@]}" --innodb-flush-log-at-trx-commit=1 --sync-binlog=1 \
        --innodb-flush-method=O_DIRECT --innodb-doublewrite=ON --innodb-use-native-aio=1 \
        --replica-parallel-workers=4
}

# Dirty pages would charge one contestant for the work of another.
mysql_servers_rest() {
    local server
    for server in mysource mytarget; do
        my_sql "$server" 'set global innodb_max_dirty_pages_pct_lwm = 0, innodb_max_dirty_pages_pct = 0'
        wait_until 300 prints 'Innodb_buffer_pool_pages_dirty|0' \
            my_sql "$server" "show global status like 'Innodb_buffer_pool_pages_dirty'"
        my_sql "$server" \
            'set global innodb_max_dirty_pages_pct = default, innodb_max_dirty_pages_pct_lwm = default'
    done
    sync --file-system "$SANDBOX"
}

mysql_clock_start() {
    mysql_servers_rest
    clock_start_now
}

# mysql_round_begin WORKLOAD: loads the source, and mounts with the connections `source` and `target`.
mysql_round_begin() {
    my_sql mysource 'create database bench'
    "$1_load"
    mount_new
    create connections/source "url = $(my_url mysource)?ssl-mode=disabled"
    create connections/target "url = $(my_url mytarget/bench)?ssl-mode=disabled"
}

mysql_round_end() {
    mount_stop
    rm -r "$MNT.state"
    my_sql mysource 'drop database bench'
}

# mysql_channel_new NAME: a stopped channel, which will go on from the source's present position.
mysql_channel_new() {
    create "channels/$1" 'source = source' 'tables = bench.*'
    control "channels/$1" start
    control "channels/$1" sync
    control "channels/$1" stop
}

mysql_target_empty() {
    my_sql mytarget 'drop database if exists bench' 'create database bench' 'reset binary logs and gtids'
}

# Without --set-gtid-purged=off, loading the dump would bypass the target's binary log.
mysql_dump() {
    my_tool mysource mysqldump "${without_tls[@]}" --single-transaction --set-gtid-purged=off bench
}

mysql_load_dump() {
    my_tool mytarget mysql "${without_tls[@]}" bench
}

# mysql_summary SERVER: prints the row count, checksum and indexes of each of the source's tables.
mysql_summary() {
    local table
    for table in $(my_sql mysource/bench 'show tables'); do
        my_sql "$1/bench" "select count(*) from $table" "checksum table $table" \
            "select index_name, column_name from information_schema.statistics
            where table_schema = 'bench' and table_name = '$table' order by index_name, seq_in_index"
    done
}

# mysql_target_check SUMMARY: fails unless the target's summary is that one.
mysql_target_check() {
    local actual
    actual=$(mysql_summary mytarget)
    expect_equal 'rows, checksums and indexes on the target' "$actual" "$1"
}
