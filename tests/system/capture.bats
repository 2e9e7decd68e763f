#!/usr/bin/env bats
# What a channel puts in its log for each kind of table and transaction.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

@test "a transaction that the source spills to disk comes whole" {
    pg_sql "$SOURCE" 'create table t (id int primary key)' \
        "alter database ${SOURCE#*/} set logical_decoding_work_mem = '64kB'"
    start_channel c
    pg_sql "$SOURCE" 'insert into t select generate_series(1, 20000)'
    expect_ids 20000
    expect_equal next_trx "$(status_of "$CHANNEL" next_trx)" 2
}

@test "F8: an unsent large value is named as unchanged, and never null" {
    pg_sql "$SOURCE" 'create table t (id int primary key, n int, body text)' \
        'alter table t alter body set storage external' \
        "insert into t values (1, 0, repeat('a', 9000)), (2, 0, repeat('b', 9000))"
    start_channel c
    pg_sql "$SOURCE" 'update t set body = null where id = 2' 'update t set n = 1'
    expect_equal events "$(changes '[.after, .unchanged]')" \
        '[{"id":2,"n":0,"body":null},null] [{"id":1,"n":1},["body"]] [{"id":2,"n":1,"body":null},null]'
}

@test "a large key is whole in an update that leaves it unchanged" {
    pg_sql "$SOURCE" 'create table t (k text primary key, n int)' \
        'alter table t alter k set storage external' "insert into t values (repeat('k', 2500), 0)"
    replicate
    pg_sql "$SOURCE" 'update t set n = 1'
    expect_equal 'length of the key' "$(changes '.key.k | length')" 2500
    expect_replica
}

@test "key and before follow the table's replica identity" {
    pg_sql "$SOURCE" <<'SQL'
create table pair (a int, n int, b int, primary key (b, a));
create table indexed (id int primary key, n int, code int not null unique);
alter table indexed replica identity using index indexed_code_key;
create table whole (id int primary key, n int); alter table whole replica identity full;
create table keyless (id int, n int); alter table keyless replica identity full;
insert into pair values (1, 0, 2); insert into indexed values (1, 0, 7);
insert into whole values (1, 0); insert into keyless values (1, null);
SQL
    replicate
    pg_sql "$SOURCE" 'update pair set n = 1' 'update indexed set id = 2' 'update whole set n = 1' \
        'update keyless set n = 1' 'delete from keyless'
    expect_equal keys "$(changes '.key // {none: 0} | to_entries | sort | from_entries')" \
        '{"a":1,"b":2} {"code":7} {"id":1} {"none":0} {"none":0}'
    expect_equal 'old rows' "$(changes .before)" 'null null {"id":1,"n":0} {"id":1,"n":null} {"id":1,"n":1}'
    expect_replica
}

@test "F11: a table without a usable key is refused unpublished, until prepare" {
    pg_sql "$SOURCE" 'create table bare (n int)' 'create table lanes (id int primary key deferrable)' \
        'insert into bare values (1)' 'insert into lanes values (1)'
    create "$CHANNEL" 'source = source'
    refused EINVAL "$CHANNEL/control" start
    expect_error "$CHANNEL" 'REPLICA IDENTITY FULL'
    expect_match precheck "$(<"$CHANNEL/precheck")" 'failed[^:]*public.bare' 'failed[^:]*public.lanes'
    pg_sql "$SOURCE" 'update bare set n = 2' 'update lanes set id = 2'

    control "$CHANNEL" prepare
    control "$CHANNEL" start
    pg_sql "$SOURCE" 'update bare set n = 3' 'update lanes set id = 3'
    expect_equal 'old rows' "$(changes .before)" '{"n":2} {"id":2}'
}

@test "partitions come under their root's name, whatever their column order" {
    pg_sql "$SOURCE" <<'SQL'
create table t (id int primary key, word text) partition by range (id);
create table low partition of t for values from (0) to (10);
create table high (word text, gone int, id int not null) partition by hash (id);
alter table high drop gone;
create table high0 partition of high for values with (modulus 1, remainder 0);
alter table t attach partition high for values from (10) to (20);
insert into t values (2, 'copied'), (12, 'copied');
SQL
    replicate
    pg_sql "$SOURCE" "insert into t values (1, 'a')" 'update t set id = 11 where id = 1' \
        "update high0 set word = 'b' where id = 11"
    expect_equal events "$(changes '"\(.table):\(.op):\(.key.id):\(.after.word)"')" \
        't:insert:1:a t:delete:1:null t:insert:11:a t:update:11:b'
    expect_replica
    pg_sql "$SOURCE" 'truncate t'
    expect_replica
}

@test "a keyless partitioned table gives true old rows after prepare" {
    pg_sql "$SOURCE" 'create table t (id int, word text) partition by list (id)' \
        'create table leaf partition of t default' 'alter table t replica identity full' \
        "insert into t values (1, 'old')"
    create "$CHANNEL" 'source = source'
    refused EINVAL "$CHANNEL/control" start
    control "$CHANNEL" prepare
    control "$CHANNEL" start
    pg_sql "$SOURCE" "update t set word = 'new'"
    expect_equal 'old row' "$(changes .before)" '{"id":1,"word":"old"}'
}

@test "a cascading truncate gives an event for each table, in one transaction" {
    pg_sql "$SOURCE" 'create table parent (id int primary key)' \
        'create table child (id int primary key references parent)'
    start_channel c
    pg_sql "$SOURCE" 'truncate parent cascade'
    expect_equal events "$(changes '"\(.trx):\(.op):\(.table):\(.last)"')" \
        '1:truncate:parent:false 1:truncate:child:true'
}

@test "F13: a generated column is left out, and precheck says so" {
    pg_sql "$SOURCE" \
        'create table t (id int primary key, area int generated always as (side * side) stored, side int)' \
        'alter table t replica identity full'
    start_channel c
    expect_match precheck "$(<"$CHANNEL/precheck")" 'note.*generated'
    pg_sql "$SOURCE" 'insert into t (id, side) values (1, 3)' 'update t set side = 5'
    expect_equal rows "$(changes '[.before, .after]')" \
        '[null,{"id":1,"side":3}] [{"id":1,"side":3},{"id":1,"side":5}]'
}
