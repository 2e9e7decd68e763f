# shellcheck shell=bash
# An applier's initial copy of a million orders, beside the engine's own tools. Each contestant
# begins with an empty database, and ends with a durable table that has its primary key.
# cdcfs's time includes starting the channel, which has been started once before.

copy_target=0.9

pgcopy_compare() {
    local contestant
    round_begin scatter
    pg_sql source/bench 'drop table finish'
    create connections/target "url = $(pg_url target/copy)"
    for contestant in $(turns copy pipe); do
        pg_sql target 'create database copy'
        "pgcopy_$contestant"
        target_check copy
        pg_sql target 'drop database copy'
    done
    round_end
    report_speed pgcopy copy pipe "$copy_target"
}

pgcopy_copy() {
    channel_new copy
    control channels/copy stop
    applier_new copy 'target = target'
    daemon_renew
    clock_start
    applier_drain pgcopy copy copy
    applier_remove copy
}

# The quickest order: the key is built after the rows have been loaded.
# shellcheck disable=SC2154
pgcopy_pipe() {
    clock_start
    pg_sql source/bench 'copy orders to stdout' |
        pg_sql target/copy begin "create table orders ($order_columns)" 'copy orders from stdin' \
            'alter table orders add primary key (id)' commit
    clock_stop pgcopy pipe
}

mycopy_compare() {
    local contestant summary
    mysql_round_begin mycopy
    summary=$(mysql_summary mysource)
    for contestant in $(turns copy mysqldump); do
        mysql_target_empty
        "mycopy_$contestant"
        mysql_target_check "$summary"
    done
    mysql_round_end
    report_speed mycopy copy mysqldump "$copy_target"
}

mycopy_load() {
    my_sql mysource/bench 'create table orders (
        id bigint primary key, customer int not null, total decimal(12, 2) not null,
        note text, placed datetime(6) not null)' 'set cte_max_recursion_depth = 1000000' \
        "insert into orders with recursive series (n) as (
            select 1 union all select n + 1 from series where n < $(scaled 1000000))
        select n, n % 50000, n % 100000 / 100, md5(n), now(6) + interval n microsecond from series"
}

mycopy_copy() {
    mysql_channel_new copy
    applier_new copy 'target = target'
    daemon_renew
    mysql_clock_start
    applier_drain mycopy copy copy
    applier_remove copy
}

mycopy_mysqldump() {
    mysql_clock_start
    mysql_dump | mysql_load_dump
    clock_stop mycopy mysqldump
}
