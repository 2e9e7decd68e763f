#!/usr/bin/env bats
# Every target's position table, created tables and copy, from a like source and an unlike one.

# engines: postgres-postgres mariadb-postgres postgres-mysql mysql-mysql postgres-mariadb mariadb-mariadb postgres-sqlite mysql-sqlite
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

# Makes `a` and `b` with rows on the source, and empty on the target.
create_two_tables() {
    on_both 'create table a (id int primary key, n int)' 'create table b (id int primary key, n int)' &&
        db_sql "$SOURCE" 'insert into a values (1, 0), (2, 0)' 'insert into b select * from a'
}

change_keyed_and_keyless() {
    echo "begin; insert into t values ($1); update counters set n = n + 1 where id = $((RANDOM % 5000 + 1)); commit;"
}

@test "the position row names the last applied transaction" {
    local position
    create_keyless t
    replicate 'source_id = mine'
    db_sql "$SOURCE" 'insert into t values (1)' 'insert into t values (2), (3)'
    expect_replica
    position=$(changes 'select(.offset == 3).position')
    expect_rows "$TARGET" "select thread_id, source_id, trx_id, internal_id from $POSITION_TABLE" "1|mine|2|$position"
    expect_equal position "$(paste -sd ' ' "$APPLIER/position")" \
        "thread_id 1 source_id mine trx_id 2 internal_id $position"
    expect_equal trx "$(status_of "$APPLIER" trx)" 2
}

@test "every start goes on after the target's row, wherever that stands" {
    create_keyless t
    replicate
    insert_ids 1 2 3
    expect_replica
    control "$APPLIER" stop
    db_sql "$TARGET" 'delete from t' "update $POSITION_TABLE
        set trx_id = 1, internal_id = '$(changes 'select(.offset == 1).position')'"
    control "$APPLIER" start
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id from t order by id' '2 3'
}

@test "two appliers with one source_id apply each change once" {
    create_keyless t
    replicate 'source_id = shared'
    start_applier twin c 'source_id = shared'
    control graphs/g sync
    insert_ids {1..30}
    control graphs/g sync
    db_expect_same "$SOURCE" "$TARGET"
}

@test "a channel made anew does not inherit its predecessor's position" {
    create_keyless t
    replicate 'source_id = fixed'
    insert_ids 1
    expect_replica
    rmdir "$APPLIER" "$CHANNEL"
    start_channel c
    insert_ids 2 3
    control "$CHANNEL" sync
    create "$APPLIER" 'channel = c' 'target = target' 'source_id = fixed'
    refused ESTALE "$APPLIER/control" start
    expect_error "$APPLIER" 'trx 1' "not in this channel's log"
    expect_rows "$TARGET" 'select id from t' 1
}

@test "the default source_id differs for each log" {
    create_keyless t
    replicate
    insert_ids 1
    expect_replica
    rmdir "$APPLIER" "$CHANNEL"
    db_sql "$TARGET" 'drop table t'
    replicate
    insert_ids 2
    expect_replica
    expect_rows "$TARGET" "select count(distinct source_id), count(distinct thread_id) from $POSITION_TABLE" '2|2'
}

@test "two appliers fill one target side by side, each with its own row" {
    create_keyless t
    db_sql "$SOURCE" 'create table counters (id int primary key, n int)' "insert into counters select n, 0 from $(numbers 5000)"
    start_channel c
    start_writer change_keyed_and_keyless
    create "$APPLIER" 'channel = c' 'target = target' 'tables = t'
    create graphs/g/appliers/b 'channel = c' 'target = target' 'tables = counters'
    control graphs/g start
    control graphs/g sync
    wait_until 60 has_lines "$CHANNEL/history" 200
    stop_writer
    control graphs/g sync
    db_expect_same "$SOURCE" "$TARGET"
    expect_rows "$TARGET" "select thread_id from $POSITION_TABLE order by 1" '1 2'
}

@test "created tables hold the values exactly, copied or streamed, and have the key and NOT NULL" {
    local -A exact=([mysql]='collate utf8mb4_bin' [mariadb]='collate utf8mb4_bin')
    local -A moment=([postgres]=timestamp)
    db_sql "$SOURCE" "create table t (id int, word varchar(9) ${exact[$SOURCE_ENGINE]}, big bigint not null,
        price decimal(30,10), ratio double precision, flag boolean, day date,
        moment ${moment[$SOURCE_ENGINE]:-datetime}(6), note text, primary key (word, id))" \
        "insert into t values (1, 'a', -9223372036854775808, 19.9, 0.30000000000000004, true, '1000-01-01',
            '9999-12-31 23:59:59.999999', 'ż''😀\"|'), (1, 'A', 9007199254740993,
            -99999999999999999999.9999999999, 1e308, false, '2027-01-02', '1969-12-31 23:59:59.5', ''),
            (1, 'á', 0, null, null, null, null, null, null)" 'create table vacant (id int primary key)'
    replicate
    expect_replica
    db_sql "$SOURCE" 'insert into t select 2, word, big, price, ratio, flag, day, moment, note from t' \
        "update t set note = '007' where id = 1 and word = 'A'" "delete from t where id = 1 and word = 'a'"
    expect_replica
    db_sql "$TARGET" "insert into t (id, word, big) values (3, 'a', 0)"
    run ! db_sql "$TARGET" "insert into t (id, word, big) values (3, 'a', 1)"
    run ! db_sql "$TARGET" "insert into t (id, word, big) values (4, 'a', null)"
}

@test "an existing table may have other columns, in another order" {
    db_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 1), (2, 2)'
    db_sql "$TARGET" "create table t (extra varchar(9) default 'new', n bigint, id int primary key)"
    replicate
    db_sql "$TARGET" "update t set extra = 'mine'"
    in_one_batch 'update t set n = 5 where id = 1' 'insert into t values (7, 7)' \
        'delete from t where id = 2' 'insert into t values (2, 3)'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select * from t order by id' 'mine|5|1 new|3|2 new|7|7'
}

@test "a target table that has rows is refused, and emptied with copy = replace" {
    create_two_tables
    db_sql "$TARGET" 'insert into b values (5, 5)'
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused ENOTEMPTY "$APPLIER/control" start
    expect_error "$APPLIER" '[. ]b\b' 'copy = replace'
    expect_rows "$TARGET" 'select * from a union all select * from b' '5|5'
    start_applier a c 'copy = replace'
    expect_replica

    db_sql "$TARGET" 'insert into b values (5, 5)'
    control "$APPLIER" restart
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select count(*) from b' 3
}

@test "copy = no keeps the target's rows and starts at the oldest event" {
    create_two_tables
    db_sql "$TARGET" 'insert into a values (5, 5)'
    db_sql "$SOURCE" 'create table missing (id int primary key)' 'insert into missing values (1)'
    start_channel c
    db_sql "$SOURCE" 'insert into a values (6, 6)' 'insert into missing values (2)'
    control "$CHANNEL" sync
    replicate 'copy = no'
    expect_rows "$TARGET" 'select * from a order by id' '5|5 6|6'
    expect_rows "$TARGET" 'select * from missing' 2
}

@test "a table that is dropped on the target is copied anew at a restart" {
    create_keyless t
    insert_ids 1
    replicate
    db_sql "$TARGET" 'drop table t'
    control "$APPLIER" restart
    expect_replica
}

@test "a truncate is refused where another applier's rows would go too" {
    create_keyless t
    replicate
    start_applier b c 'copy = no' 'source_id = other'
    insert_ids 2
    control graphs/g sync
    db_sql "$SOURCE" 'truncate t'
    refused EBUSY "$APPLIER/control" sync
    expect_rows "$TARGET" 'select id from t' '2 2'
}

@test "capture goes on while the target cannot be written, and the applier resumes" {
    create_keyless t
    insert_ids 0
    replicate
    if [[ $TARGET_ENGINE == sqlite ]]; then
        session_open "$TARGET" 'begin exclusive'
        insert_ids 1 2
        expect_ids 2
        mount_kill_and_start
        session_run rollback
    else
        db_crash target
        insert_ids 1 2
        expect_ids 2
        expect_abnormal "$APPLIER" '127\.0\.0\.1:[0-9]+|terminating'
        db_start target
    fi
    wait_for_status "$APPLIER" state normal
    expect_replica
}
