# shellcheck shell=bash
# The workload `sysbench` on MySQL. Reading a binary log does not use it up, so all runs drain one
# backlog: each race has its own channel, and a target that is loaded anew from one dump.
# sysbench_NAME RACE drains the backlog against the clock and checks the result.

declare -A sysbench_peer=([capture]=mysqlbinlog [apply]=replica [engine]=embedded)
declare -A sysbench_target=([capture]=2 [apply]=4 [engine]=5)

# shellcheck disable=SC2154
sysbench_compare() {
    local job races=() race contestant
    mysql_round_begin sysbench
    for job in "${jobs[@]}"; do
        for contestant in $([[ $job != engine ]] || echo warm) $(turns "$job" "${sysbench_peer[$job]}"); do
            races+=("${contestant}_${#races[@]}")
            [[ $contestant != "$job" ]] || mysql_channel_new "${races[-1]}"
            [[ $contestant != @(warm|embedded) ]] || embedded_enter "${races[-1]}" mysource/bench
        done
    done
    mysql_dump >"$SANDBOX/sysbench.sql"
    sysbench_backlog
    for race in "${races[@]}"; do
        "sysbench_${race%_*}" "$race"
    done
    rm "$SANDBOX/sysbench.sql"
    mysql_round_end
    for job in "${jobs[@]}"; do
        report_speed sysbench "$job" "${sysbench_peer[$job]}" "${sysbench_target[$job]}"
        [[ $job != engine ]] || engine_report_memory sysbench
    done
}

sysbench_run() {
    quietly sysbench oltp_write_only --db-driver=mysql --mysql-host=127.0.0.1 \
        --mysql-port="$(my_port mysource)" --mysql-user=root --mysql-password="$(my_password mysource)" \
        --mysql-db=bench --tables=4 --table-size="$(scaled 100000)" --threads=4 \
        --rand-type="${RAND_TYPE:-special}" --rand-seed=1 "$@"
}

sysbench_load() {
    sysbench_run prepare
    my_sql mysource/bench 'create table finish (id int primary key)'
}

# 50,000 transactions of four changes each, and the row in `finish` that marks their end, in a
# binary log of their own. Sets what the races need to know of them.
# shellcheck disable=SC2154
sysbench_backlog() {
    my_sql mysource 'flush binary logs'
    IFS='|' read -r backlog_file _ < <(my_sql mysource 'show binary log status')
    gtids_before=$(my_sql mysource 'select @@gtid_executed')
    sysbench_run --time=0 --events=$((changes[sysbench] / 4)) run
    my_sql mysource/bench 'insert into finish values (1)'
    gtids_after=$(my_sql mysource 'select @@gtid_executed')
    summary_after=$(mysql_summary mysource)
}

sysbench_capture() {
    daemon_renew
    mysql_clock_start
    capture_drain sysbench "$1" "${1%_*}"
    rmdir "$MNT/channels/$1"
}

sysbench_engine() {
    sysbench_capture "$1"
}

sysbench_embedded() {
    mysql_clock_start
    embedded_drain sysbench "$1"
}

sysbench_warm() {
    embedded_drain sysbench "$1"
    rm "$SANDBOX"/sysbench.embedded.*
}

# shellcheck disable=SC2154
sysbench_mysqlbinlog() {
    local lines=$SANDBOX/mysqlbinlog.txt
    mysql_clock_start
    my_tool mysource mysqlbinlog "${without_tls[@]}" --read-from-remote-server --verbose \
        --to-last-log "$backlog_file" >"$lines"
    clock_stop sysbench mysqlbinlog
    expect_changes sysbench "$lines" '^### (INSERT|UPDATE|DELETE) '
    rm "$lines"
}

sysbench_target_renew() {
    mysql_target_empty
    mysql_load_dump <"$SANDBOX/sysbench.sql"
}

sysbench_apply() {
    sysbench_target_renew
    applier_new "$1" 'target = target' 'copy = no'
    daemon_renew
    mysql_clock_start
    applier_drain sysbench apply "$1"
    mysql_target_check "$summary_after"
    applier_remove "$1"
}

sysbench_replica() {
    local timed_out
    sysbench_target_renew
    my_sql mytarget "set global gtid_purged = '+$gtids_before'" \
        "change replication source to source_host = '127.0.0.1', source_port = $(my_port mysource),
        source_user = 'root', source_password = '$(my_password mysource)', source_auto_position = 1,
        source_ssl = 0, get_source_public_key = 1"
    mysql_clock_start
    timed_out=$(my_sql mytarget 'start replica' "select wait_for_executed_gtid_set('$gtids_after', 900)")
    clock_stop sysbench replica
    ((!timed_out)) || fail 'the replica did not catch up:' "$(my_sql mytarget 'show replica status')"
    my_sql mytarget 'stop replica' 'reset replica all'
    mysql_target_check "$summary_after"
}
