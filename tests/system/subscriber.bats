#!/usr/bin/env bats
# What PostgreSQL's own subscriptions are known to cope with, or to have failed at.

# shellcheck disable=SC2034
SOURCE_OPTIONS=(max_prepared_transactions=3 logical_decoding_work_mem=64kB)
# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

# as_owner: the channel logs in as a role without an event trigger, which owns all that is there.
as_owner() {
    new_role "$SOURCE" replication && create connections/source "url = $ROLE_URL" &&
        pg_tables "$SOURCE" | sed "s/.*/alter table & owner to $ROLE;/" | pg_sql "$SOURCE"
}

@test "prepared transactions count at their commit, also across a crash of the source" {
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    replicate
    pg_sql "$SOURCE" "begin; insert into t select generate_series(100, 3000); prepare transaction 'no'" \
        "begin; insert into t values (2); savepoint s; insert into t values (9); rollback to s;
            create table u (id int primary key); insert into u values (3); prepare transaction 'yes'" \
        'insert into t values (1)'
    expect_ids 1
    pg_crash source
    mount_kill
    pg_start source
    mount_start
    pg_sql "$SOURCE" "rollback prepared 'no'" "commit prepared 'yes'"
    expect_ids 3
    expect_replica
}

@test "subtransactions that spill, alter, truncate and drop leave only what was not rolled back" {
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    replicate
    pg_sql "$SOURCE" <<'SQL'
begin;
insert into t select generate_series(1, 1000);
savepoint outer_one;
alter table t add x int default 3; insert into t select generate_series(5001, 7000);
savepoint inner_one; truncate t; release inner_one;
rollback to outer_one;
alter table t add y text; insert into t select generate_series(1001, 2000), 'y';
savepoint last_one; drop table t; rollback to last_one;
commit;
begin; alter table t add z int; delete from t; rollback;
SQL
    expect_ids 2000
    expect_replica
}

@test "rewrites, views, temporary and unlogged tables and a renamed schema disturb nothing" {
    on_both "create function twice(int) returns int immutable language sql as 'select 2 * \$1'" \
        'create table t (id int primary key, n int)' 'create index on t (n) where id > twice(1)'
    pg_sql "$SOURCE" 'create schema s' 'create table s.t (id int primary key)' 'insert into t values (1, 1)' \
        'create materialized view seen as table t' 'create unique index on seen (id)' 'create unlogged table u (n int)'
    replicate
    pg_sql "$SOURCE" 'insert into t values (3, 3)' 'refresh materialized view concurrently seen' \
        'refresh materialized view seen' 'vacuum full t' 'reindex table concurrently t' 'update t set n = 0' \
        'create temporary table scratch as select 1 as n' 'update scratch set n = 2' \
        'insert into u values (1)' 'update u set n = 2' \
        'insert into s.t values (1); alter schema s rename to moved; create schema s;
            create table s.t (id int primary key); insert into s.t values (2); insert into moved.t values (3)'
    expect_replica t s.t moved.t
    expect_equal tables "$(pg_tables "$TARGET")" public.t
}

@test "old rows are found after another identity index, and with dropped, generated and defaulted columns" {
    on_both 'create table indexed (a int not null unique, b int not null unique)' \
        'alter table indexed replica identity using index indexed_a_key'
    pg_sql "$SOURCE" 'insert into indexed values (1, 1), (2, 2)' \
        'create table bag (content int, gone int, wanted int generated always as (content + 1) stored)' \
        'alter table bag replica identity full' 'insert into bag values (1, 1), (1, 2), (2, 2)' \
        'alter table bag add late bool default false'
    replicate
    pg_sql "$SOURCE" 'alter table indexed replica identity using index indexed_b_key;
        update indexed set a = -a where a = 1; delete from indexed where a = 2' 'alter table bag drop gone'
    expect_replica
    in_one_batch 'update bag set content = 5 where content = 1' 'delete from bag where content = 2'
    expect_replica
    expect_no_match "the target's log" "$(<"$SANDBOX/target.pg/log")" ambiguous
}

@test "a replica's triggers may suppress changes, and its functions find names as usual" {
    pg_sql "$SOURCE" 'create table t (id int primary key, n int)' 'create table checked (id int primary key)' \
        'insert into t values (1, 0), (2, 0), (3, 0)' 'insert into checked values (1)'
    pg_sql "$TARGET" <<'SQL'
create table t (id int primary key, n int); create table audit (op text);
create function sift() returns trigger language plpgsql as
    'begin insert into audit values (tg_op); return case when new.id < 10 and new.n < 10 then new end; end';
create trigger sift before insert or update or delete on t for each row execute function sift();
alter table t enable replica trigger sift;
create function least_id() returns int immutable language sql as 'select 1';
create function is_id(int) returns bool immutable language plpgsql as 'begin return $1 >= least_id(); end';
create table checked (id int primary key check (is_id(id)));
SQL
    replicate
    pg_sql "$SOURCE" 'insert into t values (10, 0), (4, 0)' 'update t set n = 5 * id where id < 3' \
        'delete from t where id = 3' 'insert into checked values (2)'
    expect_replica checked
    expect_rows "$TARGET" 'table t order by id' '1|5 2|0 3|0 4|0'
    expect_rows "$TARGET" 'select count(*) from audit' 8
    pg_sql "$SOURCE" 'update t set n = 1 where id = 10'
    expect_abnormal "$APPLIER" '"id":10' 'no such row'
}

@test "with triggers firing, a deferrable constraint waits for the whole statement" {
    on_both 'create table t (id int primary key, place int unique deferrable)'
    pg_sql "$SOURCE" 'insert into t values (1, 1), (2, 2)'
    pg_sql "$TARGET" <<'SQL'
create table audit (id int);
create function note() returns trigger language plpgsql as 'begin insert into audit values (new.id); return null; end';
create constraint trigger note after update on t deferrable for each row execute function note();
SQL
    replicate 'triggers = fire'
    in_one_batch 'update t set place = place + 1' 'truncate t' 'insert into t values (3, 1), (4, 2)' \
        'update t set place = 3 - place'
    expect_replica
    expect_rows "$TARGET" 'table audit order by id' '1 2 3 4'
}

@test "a truncate empties just its tables, whatever refers to them on the target" {
    on_both 'create table parent (id serial primary key)' 'create table child (id int primary key references parent)' \
        'create table elder (id int primary key)' 'create table heir (primary key (id)) inherits (elder)'
    pg_sql "$TARGET" 'create table own (id int references parent)'
    pg_sql "$SOURCE" 'insert into parent values (1); insert into child values (1)' \
        'insert into elder values (1); insert into heir values (2)'
    replicate
    pg_sql "$TARGET" 'insert into own values (1)'
    pg_sql "$SOURCE" 'truncate parent restart identity cascade; insert into parent default values; truncate only elder'
    expect_replica
    expect_rows "$TARGET" 'table own union all table elder' '1 2'
}

@test "a target that is partitioned otherwise takes the rows, and names a partition that it lacks or should lose" {
    on_both 'create table t (id int primary key, word text) partition by range (id)' \
        'create table low partition of t for values from (0) to (10)'
    pg_sql "$SOURCE" 'create table high partition of t default' "insert into t values (1, 'a'), (2, 'b')"
    pg_sql "$TARGET" 'create table teens (word text, id int not null) partition by hash (id)' \
        'create table even partition of teens for values with (modulus 2, remainder 0)' \
        'create table odd partition of teens for values with (modulus 2, remainder 1)' \
        'alter table t attach partition teens for values from (10) to (20)'
    replicate
    pg_sql "$SOURCE" 'update t set id = 11 where id = 1' 'update t set id = 13 where id = 11' 'insert into t values (20)'
    expect_abnormal "$APPLIER" '"id":20' 'hint: give .*the partition'
    pg_sql "$TARGET" 'create table rest partition of t default'
    expect_replica
    pg_sql "$SOURCE" 'alter table t detach partition low'
    expect_abnormal "$APPLIER" 'public.low is a partition of public.t on the target'
    pg_sql "$TARGET" 'alter table t detach partition low'
    expect_replica
}

@test "a new value for an identity that is always generated names the remedy" {
    local table
    on_both 'create table keyed (n int generated always as identity primary key)' \
        'create table beside (id int primary key default 1, n int generated always as identity)'
    pg_sql "$SOURCE" 'insert into keyed default values' 'insert into beside default values'
    replicate
    for table in keyed beside; do
        pg_sql "$SOURCE" "update $table set n = default"
        wait_for_match "$APPLIER/error" "$table.*GENERATED BY DEFAULT"
        pg_sql "$TARGET" "$(grep -o 'ALTER TABLE[^;]*' "$APPLIER/error")"
        expect_replica
    done
}

@test "generated columns keep the source's collation, and inherited or generated ones block no change" {
    on_both 'create table elder (id int primary key, v int)' 'create table child (primary key (id)) inherits (elder)'
    pg_sql "$SOURCE" <<'SQL'
create table early (word text collate "tr-x-icu" primary key, loud text generated always as (upper(word)) stored);
create table late (word text collate "tr-x-icu" primary key);
create table tiles (side int primary key, area int generated always as (side * side) stored);
insert into early values ('i'); insert into late values ('i'); insert into tiles values (2);
SQL
    as_owner
    replicate
    pg_sql "$SOURCE" 'alter table late add loud text generated always as (upper(word)) stored' \
        'alter table elder drop v; insert into child values (1)' 'alter table tiles drop area;
        alter table tiles alter side type bigint; alter table tiles add area int generated always as (side * side) stored'
    expect_replica
    expect_rows "$TARGET" 'select loud from early union all select loud from late' 'İ İ'

    local add_loud='add loud text generated always as (upper(word)) stored'
    pg_sql "$SOURCE" "alter table early drop loud, alter word type text; alter table early $add_loud" \
        'alter table late drop loud' 'alter table late alter word type text collate "C"'
    control "$CHANNEL" sync
    pg_sql "$SOURCE" "alter table late $add_loud"
    control "$CHANNEL" sync && control "$APPLIER" sync
    expect_rows "$TARGET" 'select loud from early union all select loud from late' 'I I'
}
