#!/usr/bin/env bats
# A MySQL or MariaDB target: its accounts, settings and existing tables.

# engines: postgres-mysql postgres-mariadb
# shellcheck source=tests/system/mysql_target.bash
source "$BATS_TEST_DIRNAME/mysql_target.bash"

@test "an account gets by with the grants that the hints name" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    use_account
    echo "apply_position_schema = own$BATS_TEST_NUMBER" >>connections/target/config
    expect_refusal 'cannot create the position table' 'CREATE TABLE IF NOT EXISTS'
    follow_hint
    expect_refusal 'lacks SELECT, INSERT, UPDATE, DELETE on'
    follow_hint
    if [[ $TARGET_ENGINE == mysql ]]; then
        expect_refusal 'cannot see whether triggers' 'GRANT TRIGGER ON'
        follow_hint
    fi
    expect_refusal 'lacks CREATE on'
    follow_hint
    control "$APPLIER" start
    db_sql "$SOURCE" 'insert into t values (2)' 'truncate t' 'insert into t values (3)'
    expect_replica
}

@test "grants count through a role and a pattern, and a missing database is created" {
    local -A word=([mysql]=to [mariadb]=for)
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    my_sql target "drop database ${TARGET#*/}" 'create role writer' 'grant all on grdl.* to writer' \
        "grant all on \`te_t%\`.* to writer"
    use_account writer
    my_sql target "set default role writer ${word[$TARGET_ENGINE]} $ACCOUNT"
    replicate
    expect_replica
}

@test "triggers are named, also to an account without TRIGGER, and fire in order on request" {
    create_simple
    db_sql "$TARGET" 'create table fired (n serial, value int)' \
        'create trigger note after update on t for each row insert into fired (value) values (new.n)'
    expect_refusal 'has triggers on the target.*: note' 'triggers = fire'
    use_account 'all on grdl.*' "select, insert, update, delete on ${TARGET#*/}.*"
    expect_refusal 'triggers'
    replicate 'triggers = fire'
    in_one_batch 'update t set n = 1 where id = 1' 'update t set n = 2 where id = 1'
    expect_replica t
    expect_rows "$TARGET" 'select value from fired order by n' '1 2'
}

@test "a view and a table that cannot roll back are refused" {
    db_sql "$SOURCE" 'create table t (id int primary key)'
    db_sql "$TARGET" 'create view t as select 1 as id'
    expect_refusal 'is not a table on the target'
    db_sql "$TARGET" 'drop view t' 'create table t (id int primary key) engine = myisam'
    expect_refusal 'has the engine myisam'
    follow_hint
    control "$APPLIER" start
}

@test "a column that is missing, or would alter values without a warning, is refused" {
    db_sql "$SOURCE" 'create table t (id int primary key, y smallint, s text, more numeric(5, 2))' \
        "insert into t values (1, 5, 'b,a', 1.5)"
    db_sql "$TARGET" "create table t (id int primary key, y year, s set('a', 'b'))"
    expect_refusal 't.y is year on the target'
    follow_hint
    expect_refusal 't.s is set'
    follow_hint
    expect_refusal 'has no column more' 'ADD COLUMN .more. decimal\(5,2\)'
    follow_hint
    replicate
    expect_replica
}

@test "a float(m,d) takes the values that it need not round" {
    db_sql "$SOURCE" 'create table t (id int primary key, f real)' 'insert into t values (1, 1.14)'
    db_sql "$TARGET" 'create table t (id int primary key, f float(7, 2))'
    replicate
    db_sql "$SOURCE" 'insert into t values (2, 1.145)'
    expect_abnormal "$APPLIER" '"id":2' 'column f would round'
    follow_hint
    control "$APPLIER" restart
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select round(f * 100000) from t order by id' '114000 114500'
}

@test "a refusal and a mere note both stop the applier, and show no value" {
    db_sql "$SOURCE" 'create table t (id int primary key, w text, u text, d numeric(9, 3))'
    db_sql "$TARGET" 'create table t (id int primary key, w text charset latin1, u varchar(20) unique,
        d decimal(9, 3), g decimal(9, 1) as (d) stored)'
    replicate
    db_sql "$SOURCE" "insert into t values (1, 'a', 'private', 1), (2, '漢private', 'b', 1)"
    expect_abnormal "$APPLIER" '"id":2' 'charset cannot hold, for the column w'
    run ! grep -i 'private\|xE6' "$APPLIER/error"

    db_sql "$TARGET" 'alter table t modify w text charset utf8mb4'
    control "$APPLIER" restart
    expect_replica
    db_sql "$SOURCE" "insert into t values (3, '', 'private', 1)"
    expect_abnormal "$APPLIER" '"id":3' "same value for key '(t.)?u'"
    run ! grep private "$APPLIER/error"

    db_sql "$TARGET" 'alter table t drop index u'
    control "$APPLIER" restart
    expect_replica
    db_sql "$SOURCE" "insert into t values (4, '', '', 1), (5, '', '', 1.234), (6, '', '', 1)"
    expect_abnormal "$APPLIER" '"id":5' "truncated for column 'g'"
    expect_rows "$TARGET" 'select count(*) from t' 3
}

@test "F44: keys that a collation merges stop the applier, and again after a restart" {
    db_sql "$SOURCE" 'create table codes (k varchar(9) primary key, n int)'
    db_sql "$TARGET" 'create table codes (k varchar(9) collate utf8mb4_general_ci primary key, n int)'
    replicate
    db_sql "$SOURCE" "insert into codes values ('q', 1)" "insert into codes values ('Q', 2), ('q ', 3)"
    expect_abnormal "$APPLIER" 'collation utf8mb4_general_ci of the column k'
    run control "$APPLIER" restart
    expect_abnormal "$APPLIER" utf8mb4_general_ci
    expect_rows "$TARGET" 'select * from codes' 'q|1'
    follow_hint
    control "$APPLIER" restart
    expect_replica
}

@test "a change never reaches another row that a collation takes for the same" {
    local change
    db_sql "$SOURCE" 'create table codes (k varchar(9) primary key, n int)' \
        "insert into codes values ('Q', 0), ('r ', 0)"
    db_sql "$TARGET" 'create table codes (k varchar(9) collate utf8mb4_general_ci primary key, n int)' \
        "insert into codes values ('q', 7), ('r', 7)"
    for change in 'update codes set n = 1' 'delete from codes'; do
        replicate 'copy = no'
        db_sql "$SOURCE" "$change"
        expect_abnormal "$APPLIER" 'no such row'
        expect_rows "$TARGET" 'select * from codes' 'q|7 r|7'
        rmdir "$APPLIER" "$CHANNEL"
    done
}

@test "an update of a missing row neither inserts it nor overwrites one with its unique value" {
    on_both 'create table t (id int primary key, seat int unique, n int)'
    db_sql "$SOURCE" 'insert into t values (1, 10, 0), (2, 20, 0)'
    replicate
    db_sql "$TARGET" 'update t set id = 9 where id = 2'
    db_sql "$SOURCE" 'update t set n = 1'
    expect_abnormal "$APPLIER" '"id":2' 'no such row'
    expect_rows "$TARGET" 'select * from t order by id' '1|10|0 9|20|0'
}

@test "the target's own columns keep their values, and a zero stays in an auto_increment column" {
    local stamp='datetime not null default "2000-01-01" on update current_timestamp'
    db_sql "$SOURCE" 'create table t (id int primary key, n int, twice int, at timestamp(0))' \
        "insert into t values (0, 1, 2, '2001-01-01'), (1, 1, 2, '2001-01-01')" \
        'create table plain as select id, n, at from t' 'alter table plain add primary key (id)'
    db_sql "$TARGET" "create table t (id int auto_increment primary key, n int, twice int as (n * 2),
        at $stamp, note text, seen $stamp)" "create table plain (id int primary key, n int, at $stamp)"
    replicate
    db_sql "$TARGET" "update t set note = 'mine', at = at, seen = seen"
    in_one_batch 'update t set n = 2, twice = 4' 'update t set id = 5 where id = 1' 'update plain set n = 2'
    expect_replica
    expect_rows "$TARGET" 'select id, note, year(seen) from t order by id' '0|mine|2000 5|mine|2000'
}

@test "a column that the source computes must be generated on the target, or absent" {
    db_sql "$SOURCE" 'create table tiles (id int primary key,
        area int generated always as (side * side) stored, side int)' 'insert into tiles (id, side) values (1, 3)'
    db_sql "$TARGET" 'create table tiles (id int primary key, area int, side int)'
    expect_refusal 'area is generated on the source'
    db_sql "$TARGET" 'alter table tiles drop area' 'alter table tiles add area int as (side * side)'
    replicate
    db_sql "$SOURCE" 'insert into tiles (id, side) values (2, 4)' 'update tiles set side = 5 where id = 1'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select area from tiles order by id' '25 16'
}

@test "a server that demands primary keys gets an invisible one" {
    local -A setting=([mysql]=sql_require_primary_key [mariadb]=innodb_force_primary_key)
    set_global "${setting[$TARGET_ENGINE]}" 1
    db_sql "$SOURCE" 'create table bag (n int)' 'alter table bag replica identity full' \
        'insert into bag select g / 2 from generate_series(1, 40) g'
    replicate
    db_sql "$SOURCE" 'delete from bag where n > 1' 'update bag set n = 7'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select * from bag' '7 7 7'
}

@test "statements are split to fit max_allowed_packet, and a row that cannot fit is named" {
    set_global max_allowed_packet $((1 << 20))
    db_sql "$SOURCE" 'create table t (id int primary key, b bytea)' 'create table bag (b bytea)' \
        'alter table bag replica identity full' \
        "insert into t select g, convert_to(repeat(chr(36 + g), 630000), 'utf8') from generate_series(1, 4) g" \
        "insert into t select g, convert_to(repeat('x', 3000), 'utf8') from generate_series(10, 999) g" \
        'insert into bag select b from t where id < 3'
    replicate
    in_one_batch "update t set b = b || '\\x00ff5c27'" "update bag set b = b || '\\x00'" \
        'update t set id = -id where id < 20'
    control "$APPLIER" sync
    db_sql "$SOURCE" "insert into t values (5, convert_to(repeat('x', 1100000), 'utf8'))"
    expect_abnormal "$APPLIER" '"id":5' 'max_allowed_packet is 1048576'
    my_sql target "set global max_allowed_packet = $((16 << 20))"
    control "$APPLIER" restart
    expect_replica
}

@test "a backlog takes few statements, which use the index, and updates are logged as updates" {
    local statements scanned
    db_sql "$SOURCE" 'create table t (id int primary key, n int)' \
        'create table pair (a int, b varchar(9), n int, primary key (b, a))' \
        'insert into t select g, 0 from generate_series(1, 20000) g' \
        'insert into pair select id / 7, id % 7, 0 from t'
    replicate
    my_sql target 'flush binary logs'
    statements=$(counter Questions) scanned=$(counter Handler_read_rnd_next)
    in_one_batch 'update t set n = 1 where id % 10 = 0' 'delete from t where id % 10 = 1' \
        'update pair set n = 1 where a % 10 = 0' 'delete from pair where a % 10 = 1'
    control "$APPLIER" sync
    (($(counter Questions) - statements < 300))
    (($(counter Handler_read_rnd_next) - scanned < 15000))
    expect_equal 'logged changes to t' "$(my_tool target mysqlbinlog -v --read-from-remote-server \
        "$(my_sql target 'show binary logs' | tail -n 1 | cut -d '|' -f 1)" |
        awk '/^### .*[.]`t`$/ { n[$2]++ } END { print n["INSERT"] + 0, n["UPDATE"], n["DELETE"] }')" '0 2000 2000'
    expect_replica
}

@test "many deletes from a keyless table take few passes over it" {
    local scanned
    db_sql "$SOURCE" 'create table bag (n int, w text)' 'alter table bag replica identity full' \
        "insert into bag select g / 3, 'w' from generate_series(1, 6000) g" \
        "insert into bag select null, 'many' from generate_series(1, 200)"
    replicate
    scanned=$(counter Handler_read_rnd_next)
    in_one_batch 'delete from bag where n % 5 = 0 or ctid in (select min(ctid) from bag group by n)'
    control "$APPLIER" sync
    (($(counter Handler_read_rnd_next) - scanned < 10 * 6200))
    expect_replica
}

@test "a successor waits for an open transaction on its position row, and goes on after it" {
    create_simple
    replicate 'source_id = heir'
    control "$APPLIER" stop
    db_sql "$SOURCE" 'insert into t values (3, 0)' 'insert into t values (4, 0)'
    control "$CHANNEL" sync
    session_open "$TARGET" "begin; insert into t values (3, 0); update $POSITION_TABLE
        set trx_id = trx_id + 1, internal_id = null where source_id = 'heir'"
    # shellcheck disable=SC2016
    start_shell starter 'echo start >"$1"' "$MNT/$APPLIER/control"
    wait_until 60 prints 1 my_sql target "select count(*) from information_schema.processlist
        where info like '%GRADELY%FOR UPDATE%' and id <> connection_id()"
    session_run commit
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "tables whose names differ in case alone are kept apart" {
    db_sql "$SOURCE" 'create table "Up" (id int primary key)' 'create table up (id int primary key)' \
        'insert into "Up" values (1)' 'insert into up values (2)'
    replicate
    expect_replica
}

@test "a table whose first copy was cut short takes the shape that the source has by the next" {
    db_sql "$SOURCE" "create table t (id int primary key, f float8); insert into t values (1, 1), (2, 'NaN')"
    start_channel c
    start_applier a c
    expect_abnormal "$APPLIER" NaN
    expect_rows "$TARGET" 'select count(*) from t' 0
    control "$APPLIER" stop
    db_sql "$SOURCE" 'alter table t add note text' "update t set f = 2, note = 'x'"
    control "$CHANNEL" sync
    control "$APPLIER" start
    expect_replica
}

@test "a table that was created anew is copied, although its first copy was cut short" {
    db_sql "$SOURCE" 'create table t (id int primary key); insert into t values (1), (2)'
    replicate
    control "$APPLIER" stop
    db_sql "$TARGET" 'drop table t'
    session_open "$TARGET" "begin; select * from ${POSITION_TABLE/APPLY_POSITION/COPY_STATE} for update"
    control "$APPLIER" start
    wait_until 60 prints 1 db_sql "$TARGET" "select count(*) from information_schema.processlist
        where info like 'DELETE FROM %COPY_STATE%'"
    control "$APPLIER" stop
    session_run rollback
    control "$APPLIER" start
    expect_replica
}
