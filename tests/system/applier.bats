#!/usr/bin/env bats
# An applier's tables, copy, position row and verbs.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

# Makes `a` and `b` with rows on the source, and empty on the target.
create_two_tables() {
    on_both 'create table a (id int primary key, n int)' 'create table b (like a including all)' &&
        pg_sql "$SOURCE" 'insert into a values (1, 0), (2, 0), (90, 0), (91, 0)' 'insert into b table a'
}

# start_copy_until TABLE: starts the applier, whose copy waits at row 90 of TABLE for the session.
start_copy_until() {
    session_open "$TARGET" "begin; insert into $1 values (90)" && start_applier a c &&
        wait_for_blocked "$TARGET" 1
}

@test "a graph's start starts its channel, and creates and copies the tables" {
    pg_sql "$SOURCE" 'create schema shop' 'create table empty (id int primary key)' \
        "create table shop.t (gone int, b serial, a varchar(5) not null, note text default 'x',
            primary key (a, b))" 'alter table shop.t drop gone' "insert into shop.t (a) values ('p'), ('q')"
    create "$CHANNEL" 'source = source'
    create "$APPLIER" 'channel = c' 'target = target'
    control graphs/g start
    control graphs/g sync
    expect_equal states "$(head -qn 1 {"$CHANNEL",graphs/g,"$APPLIER"}/status | sort -u)" 'state normal'
    pg_expect_same "$SOURCE" "$TARGET" shop.t empty
    expect_rows "$TARGET" "select attname, format_type(atttypid, atttypmod), attnotnull from pg_attribute
        where attrelid = 'shop.t'::regclass and attnum > 0 order by attnum" \
        'b|integer|t a|character varying(5)|t note|text|f'
    expect_rows "$TARGET" "select pg_get_constraintdef(oid) from pg_constraint
        where conrelid = 'shop.t'::regclass and contype = 'p'" 'PRIMARY KEY (a, b)'
    expect_equal 'events in the log' "$(wc -l <"$CHANNEL/history")" 0
}

@test "what is written during the copy arrives once" {
    create_two_tables
    pg_sql "$SOURCE" 'create table keyless (n int)' 'alter table keyless replica identity full'
    start_channel c
    # This row is in the copy, and enters the log only afterwards.
    control "$CHANNEL" stop
    pg_sql "$SOURCE" 'insert into keyless values (1)'
    start_copy_until a
    control "$CHANNEL" start
    expect_equal state "$(status_of "$APPLIER" state)" copying
    expect_equal tables_to_copy "$(status_of "$APPLIER" tables_to_copy)" 3
    pg_sql "$SOURCE" 'insert into keyless values (2)' 'update a set n = 1' 'delete from b where id = 2'
    session_run rollback
    expect_replica
}

@test "F40: a kill during the copy repeats only the unfinished table" {
    local version
    create_two_tables
    start_channel c
    start_copy_until b
    version=$(pg_sql "$TARGET" 'select xmin from a where id = 91')
    mount_kill
    session_run rollback
    pg_sql "$SOURCE" 'delete from b where id = 1' 'update b set n = 7 where id = 2' \
        'update b set id = 0 where id = 90' 'insert into a values (3, 3)'
    mount_start
    expect_replica
    expect_rows "$TARGET" 'table b order by id' '0|0 2|7 91|0'
    expect_rows "$TARGET" 'select xmin from a where id = 91' "$version"
}

@test "a copy whose source crashes is made again" {
    create_two_tables
    # More than the connections' buffers hold, so that the source is still sending.
    pg_sql "$SOURCE" 'alter table a add pad text' \
        "insert into a select generate_series(100, 30000), 0, repeat('x', 1000)"
    pg_sql "$TARGET" 'alter table a add pad text'
    start_channel c
    session_open "$TARGET" 'begin; lock a in share mode'
    start_applier a c
    wait_for_blocked "$TARGET" 1
    pg_crash source
    pg_start source
    session_run rollback
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "a table that is rewritten between the snapshot and its read is copied whole" {
    create_two_tables
    start_channel c
    # A running channel would log a gap, and so mend an empty copy.
    control "$CHANNEL" stop
    start_copy_until a
    # It commits only once the copy waits for it, so a look at the table before its lock sees no change.
    # shellcheck disable=SC2016
    start_shell rewriter 'pg_sql "$1" "$2"' "$SOURCE" "alter table b alter n type int using n + 1;
        do 'begin while not exists (select from pg_locks where relation = ''b''::regclass and not granted)
            loop perform pg_sleep(0.02); end loop; end'"
    wait_until 60 prints 1 pg_sql "$SOURCE" "select count(*) from pg_locks
        where relation = 'b'::regclass and mode = 'AccessExclusiveLock'"
    session_run rollback
    process_expect rewriter 0
    wait_for_status "$APPLIER" tables_to_copy 0
    pg_expect_same "$SOURCE" "$TARGET"
}

@test "Pagila goes into its own dumped schema, whose triggers and foreign keys stay idle" {
    load_pagila
    control "$CHANNEL" start
    pg_tool pg_dump --schema-only "$(pg_url "$SOURCE")" | pg_sql "$TARGET" >/dev/null
    replicate
    in_one_batch <<'SQL'
update film set title = lower(title), rating = 'R', special_features = '{x}' where film_id % 10 = 0;
update actor set actor_id = 1000 where actor_id = 1;
update payment set payment_date = '2022-03-03 00:00+00' where payment_id % 100 = 0;
delete from payment where customer_id = 5;
truncate film_category;
SQL
    expect_replica
}

@test "the target's triggers and cascades do not act a second time" {
    on_both 'create table shelves (id int primary key, label text)' \
        'create table boxes (id int primary key, shelf int references shelves on delete cascade)' \
        'create table audit (op text)' 'alter table audit replica identity full' \
        "create function audit() returns trigger language plpgsql
            as 'begin insert into public.audit values (tg_op); return null; end'" \
        'create trigger audit after insert or update or delete on shelves for each row execute function audit()'
    pg_sql "$SOURCE" "insert into shelves values (1, 'a'), (2, 'b'), (4, 'd')" \
        'insert into boxes values (10, 1), (20, 2), (40, 4)'
    replicate
    in_one_batch "update shelves set label = 'z' where id = 1" "insert into shelves values (3, 'c')" \
        'update boxes set shelf = 3 where id = 20' 'delete from shelves where id in (2, 4)'
    expect_replica
    expect_rows "$TARGET" 'table boxes order by id' '10|1 20|3'
}

@test "a role that cannot silence triggers is refused only where there are some" {
    pg_sql "$SOURCE" 'create table t (id int primary key, parent int)' 'insert into t values (1, 1)'
    new_role "$TARGET" ''
    create connections/target "url = $ROLE_URL"
    replicate
    control "$APPLIER" stop
    pg_sql "$TARGET" 'alter table t add foreign key (parent) references t'
    refused EACCES "$APPLIER/control" start
    expect_error "$APPLIER" public.t "GRANT SET ON PARAMETER session_replication_role TO \"?$ROLE"
}

@test "the position row is in the chosen schema, and changes in the rows' own transaction" {
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    connect target "$TARGET" 'apply_position_schema = Progress'
    replicate
    pg_sql "$SOURCE" 'insert into t values (1)'
    expect_replica
    expect_rows "$TARGET" "select p.xmin = t.xmin from \"Progress\".${POSITION_TABLE#grdl.} p, t" t
    expect_rows "$TARGET" "select to_regnamespace('grdl') is null" t
}

@test "an applier that cannot make its position table prints statements that work" {
    pg_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    new_role "$TARGET" ''
    pg_sql "$TARGET" "revoke create on database ${TARGET#*/} from $ROLE"
    create connections/target "url = $ROLE_URL"
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused EACCES "$APPLIER/control" start
    expect_error "$APPLIER" 'position table'
    sed -n 's/^hint: //p' "$APPLIER/error" | pg_sql "$TARGET"
    control "$APPLIER" start
    expect_replica
}

@test "stopping, restarting or breaking one applier leaves the other alone" {
    local other=graphs/g/appliers/b backend
    local backends="select pid from pg_stat_activity where datname = 'other' and pid <> pg_backend_pid()
        and application_name ~ 'cdcfs'"
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    pg_sql target 'create database other'
    connect other target/other
    replicate
    create "$other" 'channel = c' 'target = other'
    control graphs/g start
    control graphs/g sync
    backend=$(pg_sql target "$backends")

    control "$APPLIER" stop
    pg_sql "$SOURCE" 'insert into t values (1), (2)'
    control "$other" sync
    refused ESRCH "$APPLIER/control" sync
    expect_equal backlog_events "$(status_of "$APPLIER" backlog_events)" 2
    expect_rows "$TARGET" 'select count(*) from t' 0

    pg_sql "$TARGET" 'insert into t values (2)'
    control "$APPLIER" restart
    expect_abnormal "$APPLIER" public.t
    pg_sql "$SOURCE" 'insert into t values (3)'
    control "$other" sync
    pg_expect_same "$SOURCE" target/other
    expect_rows target "$backends" "${backend:?}"
}

@test "an existing table may have other columns, another order and an identity" {
    pg_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 1), (2, 2)'
    pg_sql "$TARGET" "create table t (extra text default 'new', n bigint,
        id int generated always as identity primary key)"
    replicate
    pg_sql "$TARGET" "update t set extra = 'mine'"
    in_one_batch 'update t set n = 5 where id = 1' 'insert into t values (7, 7)' \
        'delete from t where id = 2' 'insert into t values (2, 3)'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'table t order by id' 'mine|5|1 new|3|2 new|7|7'
}

@test "with ddl = ignore, a column added with a default stops the applier, and then every row gets its value" {
    pg_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    replicate 'ddl = ignore'
    pg_sql "$SOURCE" 'insert into t values (2)' 'alter table t add quota int default 40' \
        'alter table t alter quota set default 50' 'insert into t values (3, null), (4, default)'
    expect_abnormal "$APPLIER" public.t 'ADD COLUMN "?quota"? integer'
    pg_sql "$TARGET" 'alter table t add quota int'
    wait_for_status "$APPLIER" state normal
    expect_replica
    expect_rows "$TARGET" 'table t order by id' '1|40 2|40 3| 4|50'
}

@test "with ddl = ignore, a renamed column stops the applier until the target follows" {
    pg_sql "$SOURCE" 'create table t (id int primary key, cost int)' 'insert into t values (1, 10)'
    replicate 'ddl = ignore'
    pg_sql "$SOURCE" 'alter table t rename cost to net' 'insert into t values (2, 20)'
    expect_abnormal "$APPLIER" public.t net
    expect_rows "$TARGET" 'table t' '1|10'
    pg_sql "$TARGET" 'alter table t rename cost to net'
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "with ddl = ignore, a type change that rewrites the values still has the table copied again" {
    pg_sql "$SOURCE" 'create table t (id int primary key, v numeric(8,2))' 'insert into t values (1, 1.25)'
    replicate 'ddl = ignore'
    pg_sql "$SOURCE" 'alter table t alter v type bigint using v * 100' 'insert into t values (2, 300)'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'table t order by id' '1|125.00 2|300.00'
}
