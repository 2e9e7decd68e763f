#!/usr/bin/env bats
# A copy's rows and its place in the binlog belong together, and the application does not suffer.

# engines: mysql-sqlite mariadb-sqlite
# shellcheck source=tests/system/mysql_source.bash
source "$BATS_TEST_DIRNAME/mysql_source.bash"

GROUP=$CHANNEL/groups/g
CAPTURING=('replication slave, replication client on *.*' 'select, lock tables on *.*')

# load NAME THREADS SQL...: until stop_load, each thread repeats the statements as one transaction, in
# which `$n` is the thread's number. Any error ends it.
load() {
    {
        echo 'function thread_init() connection = sysbench.sql.driver():connect() end'
        echo 'function event() local n = sysbench.tid'
        # shellcheck disable=SC2016
        printf 'connection:query((string.gsub("%s", "$n", n)))\n' begin "${@:3}" commit
        echo end
    } >"$SANDBOX/$1.lua"
    process_start "$1" sysbench "$SANDBOX/$1.lua" --db-driver=mysql --mysql-host=127.0.0.1 --mysql-user=root \
        --mysql-port="$(my_port "$SOURCE")" --mysql-password="$(my_password "$SOURCE")" --mysql-db="$SCHEMA" \
        --mysql-ignore-errors=0 --threads="$2" --time=120 run
}

stop_load() {
    process_running "$1" || fail 'the application has failed:' "$(cat "$SANDBOX/$1".{out,err})" || return 1
    process_kill "$1"
    wait_until 60 prints 0 sql "select count(*) from information_schema.processlist
        where db = database() and id <> connection_id()"
}

# busy: 16 threads always have open transactions on t and u, neither of which has a key.
busy() {
    create_keyless t && create_keyless u
    # shellcheck disable=SC2016
    load application 16 'select * from t limit 1' 'insert into t values ($n)' 'do sleep(0.02)' \
        'insert into u values ($n)' 'do sleep(0.02)'
    wait_until 60 prints 1 sql 'select count(*) > 50 from u'
}

copies_under_load() {
    busy && start_channel c && start_applier a c && control "$APPLIER" sync 60 && create "$GROUP" &&
        echo snapshot >"$GROUP/offset" && timeout 60 cat "$GROUP/backlog" >"$SANDBOX/seen" &&
        stop_load application && expect_replica || return 1
    expect_equal 'rows of t less those of u, in the snapshot' \
        "$(jq -s 'map(select(.op == "snapshot") | if .table == "t" then 1 else -1 end) | add' "$SANDBOX/seen")" 0
}

@test "busy tables are copied exactly, with the least privileges, and the application never fails" {
    new_account "${CAPTURING[@]}"
    copies_under_load
}

@test "the same with every privilege, and commits that wait for the disk" {
    set_global sync_binlog 1
    copies_under_load
}

@test "an open transaction delays neither a copy nor the application, and arrives once" {
    create_keyless t
    session_open "$SOURCE" 'begin; insert into t values (1)'
    replicate
    insert_ids 2
    session_run commit
    expect_replica
}

@test "F38: a commit that is logged and not yet visible reaches the target once" {
    local role waiting
    role=$(by_flavour source master)
    waiting="select count(*) from information_schema.processlist where state like 'Waiting for semi-sync%'"
    is_mariadb || sql "install plugin rpl_semi_sync_source soname 'semisync_source.so'"
    create_keyless t
    sql "set global rpl_semi_sync_${role}_wait_point = after_sync, global rpl_semi_sync_${role}_timeout = 5000"
    set_global "rpl_semi_sync_${role}_enabled" 1
    # shellcheck disable=SC2016
    start_shell inserting 'my_sql "$1" "insert into t values (1)"' "$SOURCE"
    wait_until 60 prints 1 sql "$waiting"
    start_channel c
    start_applier a c
    expect_rows "$SOURCE" 'select count(*) from t' 0
    process_expect inserting 0
    expect_replica
}

@test "F39, F40: rows that change under a copy, and while it is down, arrive whatever their key" {
    sql 'create table skus (code varchar(9) collate utf8mb4_general_ci primary key, n int, filler text)' \
        "insert into skus select concat(elt(n % 4 + 1, 'a', 'B', 'c', 'D'), n), 0, repeat('x', 500) from $(numbers 40000)"
    start_channel c
    start_applier a c
    wait_until 60 prints 1 sql "select count(*) from information_schema.processlist
        where info like 'SELECT %FROM \`$SCHEMA\`.\`skus\`%'"
    cd /
    process_signal "${MNT##*/}" STOP
    sql "update skus set n = 1 where code = 'a4'" "delete from skus where code = 'D3'" "insert into skus values ('ay', 2, '')"
    mount_kill
    sql "delete from skus where code = 'a8'" "update skus set code = 'a0' where code = 'D7'"
    mount_start
    sql "update skus set n = 3 where code in ('B1', 'D11')"
    expect_replica
}

@test "tables without transactions are copied exactly under writes" {
    sql 'create table t (id int) engine = MyISAM' "create table u (id int) engine = $(by_flavour MEMORY Aria)" \
        "insert into t select n from $(numbers 20000)"
    load application 2 'insert into t values (1)' 'insert into u values (1)' 'do sleep(0.002)'
    wait_until 60 prints 1 sql 'select count(*) > 50 from u'
    replicate
    stop_load application
    expect_replica
}

@test "a stalled reader of a snapshot holds up no writer, nor does a second copy meanwhile" {
    sql 'create table t (id int, filler text)' "insert into t select n, repeat('x', 1000) from $(numbers 30000)"
    start_channel c
    create "$GROUP"
    echo snapshot >"$GROUP/offset"
    process_start reader sh -c "(head -n 5 && exec sleep 100) <$MNT/$GROUP/events"
    wait_until 60 has_lines "$SANDBOX/reader.out" 5
    load application 16 'set lock_wait_timeout = 3' 'insert into t (id) values (0)' 'do sleep(0.05)'
    start_applier a c
    control "$APPLIER" sync
    stop_load application
    expect_replica
}

@test "a table that is rewritten between a snapshot and its read is never taken for empty" {
    local reader
    sql 'create table t (id int, filler text)' "insert into t select n, repeat('x', 4000) from $(numbers 1000)" \
        'create table u (id int)' 'insert into u values (7)'
    start_channel c
    create "$GROUP"
    echo snapshot >"$GROUP/offset"
    exec {reader}<"$GROUP/backlog"
    expect_equal 'the first table' "$(head -n 1 <&"$reader" | jq -r .table)" t
    sql 'alter table u modify id bigint'
    run -1 wc -l <&"$reader"
    exec {reader}<&-
    expect_match reader "$output" 'temporarily unavailable'
    expect_equal 'rows of u' "$(jq 'select(.op == "snapshot" and .table == "u").after.id' "$GROUP/backlog")" 7
}

@test "a column that is dropped between a snapshot and its read makes the reader try again" {
    local reader
    sql 'create table t (id int, filler text)' "insert into t select n, repeat('x', 4000) from $(numbers 1000)" \
        'create table u (id int, gone int)' 'insert into u values (7, 8)' 'create table v (id int) engine = MyISAM'
    start_channel c
    create "$GROUP"
    echo snapshot >"$GROUP/offset"
    exec {reader}<"$GROUP/backlog"
    expect_equal 'the first table' "$(head -n 1 <&"$reader" | jq -r .table)" t
    sql 'alter table u drop column gone'
    run -1 wc -l <&"$reader"
    exec {reader}<&-
    expect_match reader "$output" 'temporarily unavailable'
}
