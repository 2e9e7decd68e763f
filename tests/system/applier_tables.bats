#!/usr/bin/env bats
# Unusual tables and set-ups replicate too.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

@test "tables with no column, only a key, or 1,600 columns" {
    pg_sql "$SOURCE" 'create table nothing ()' 'alter table nothing replica identity full' \
        'create table only_key (id int primary key)' \
        "create table wide (id int primary key $(seq -f ', c%g smallint' 1599))" \
        'insert into nothing select from generate_series(1, 3)' \
        'insert into only_key values (1)' 'insert into wide values (1, 1)'
    replicate
    in_one_batch "delete from nothing where ctid = '(0,1)'" 'update only_key set id = id' \
        'update wide set c1599 = 2' 'insert into wide values (2)' 'update wide set id = 3 where id = 1'
    expect_replica only_key wide
    expect_rows "$TARGET" 'select count(*) from nothing' 2
    pg_sql "$SOURCE" 'insert into nothing default values'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select count(*) from nothing' 3
}

@test "an update that sends no value but the key, and one that only respells the key" {
    pg_sql "$SOURCE" 'create table t (id numeric primary key, body text)' \
        'alter table t alter body set storage external' \
        "insert into t values (1.0, repeat('a', 9000)), (2.0, repeat('b', 9000))"
    replicate
    in_one_batch 'update t set body = body' 'update t set id = 2.00 where id = 2'
    expect_replica
}

@test "an inheritance parent and its child keep their own rows" {
    on_both 'create table parent (id int primary key, n int)' \
        'create table child (primary key (id)) inherits (parent)'
    pg_sql "$SOURCE" 'insert into parent values (1, 0), (2, 0)' 'insert into child values (1, 0), (2, 0)'
    replicate
    in_one_batch 'update only parent set n = 1 where id = 1' 'delete from only parent where id = 2'
    expect_replica
    pg_sql "$SOURCE" 'truncate only parent'
    expect_replica
}

@test "a keyless table that is partitioned on the target loses only the row that is meant" {
    pg_sql "$SOURCE" 'create table t (id int, n int)' 'alter table t replica identity full' \
        'insert into t values (1, 0), (2, 0), (1, 0), (2, 0)'
    pg_sql "$TARGET" 'create table t (id int, n int) partition by list (id)' \
        'create table one partition of t for values in (1)' 'create table others partition of t default'
    replicate
    pg_sql "$SOURCE" "delete from t where ctid = '(0,1)'"
    expect_replica
    force_row_by_row "$TARGET" one
    control "$APPLIER" restart
    pg_sql "$SOURCE" "update t set id = 3, n = 1 where ctid = '(0,3)'"
    expect_replica
}

@test "a target on the source's own server can feed a second channel" {
    pg_sql source 'create database middle'
    connect target source/middle
    connect last "$TARGET"
    pg_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 0), (2, 0)'
    replicate
    create channels/second 'source = target' 'tables = public.*'
    create graphs/second/appliers/a 'channel = second' 'target = last'
    control graphs/second start
    control graphs/second sync
    pg_sql "$SOURCE" 'update t set n = 1' 'insert into t values (3, 0)' 'delete from t where id = 2'
    control "$APPLIER" sync
    control graphs/second sync
    pg_expect_same "$SOURCE" "$TARGET"
}

@test "a target that is read-only by default is written all the same" {
    pg_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    pg_sql target "alter database ${TARGET#*/} set default_transaction_read_only = on"
    replicate
    pg_sql "$SOURCE" 'insert into t values (2)'
    expect_replica
}

@test "a copy fails rather than miss the rows that a policy hides" {
    new_role "$SOURCE" replication
    pg_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1), (2)' \
        "alter table t owner to $ROLE" 'alter table t enable row level security, force row level security' \
        'create policy some_rows on t using (id = 1)'
    create connections/source "url = $ROLE_URL"
    start_channel c
    start_applier a c
    expect_abnormal "$APPLIER" public.t BYPASSRLS
    pg_sql "$SOURCE" "alter role $ROLE bypassrls"
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "an applier takes only the tables that its config chooses" {
    pg_sql "$SOURCE" 'create table a1 (id int primary key)' 'create table a2 (like a1 including all)' \
        'create table b (like a1 including all)'
    replicate 'tables = public.a*' 'exclude = a2'
    pg_sql "$SOURCE" 'insert into a1 values (1); insert into a2 values (1); insert into b values (1)'
    expect_replica a1
    expect_equal tables "$(pg_tables "$TARGET")" public.a1
    start_applier a c
    expect_replica
}

@test "blanks that a narrower column would drop stop the copy and the stream" {
    pg_sql "$SOURCE" 'create table t (id int primary key, word text)' "insert into t values (1, 'żż  ')"
    pg_sql "$TARGET" 'create table t (id int primary key, word varchar(2))'
    start_channel c
    start_applier a c
    expect_abnormal "$APPLIER" '\{"id":1\} of public.t' 'column word'
    pg_sql "$SOURCE" "update t set word = 'żż'"
    expect_replica
    pg_sql "$SOURCE" "insert into t values (2, 'a  ')"
    expect_abnormal "$APPLIER" '\{"id":2\} of public.t' 'column word'
    pg_sql "$TARGET" 'alter table t alter word type text'
    expect_replica
}
