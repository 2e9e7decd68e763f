#!/usr/bin/env bats
# Which tables a channel captures, also as they come and go.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

add_partitioned_table() {
    sql 'create table p (id int primary key, v text) partition by range (id)' \
        'create table p1 partition of p for values from (0) to (10)'
}

# A table that the trigger sees is captured from its first row; a survey finds it with rows.
picks_up_later_tables() {
    local first_row=gap:later
    ! streams_notes || first_row=insert:later:1
    add_partitioned_table
    start_channel c 'exclude = unwanted'
    start_applier a c
    sql 'create table later (id int primary key, v text); insert into later values (1)'
    add_tables empty unwanted
    wait_until 60 prints 'public.empty public.later public.p' captured_tables
    commit_sql 'insert into later values (2)' 'insert into empty values (3)' \
        'insert into unwanted values (4)' \
        'create table p2 partition of p for values from (10) to (20)' 'insert into p values (15)'
    expect_match events "$(changes)" \
        "^$first_row (insert:later:1 )?insert:later:2 insert:empty:3 insert:p:15$"
    expect_replica later empty p
}

follows_replaced_and_renamed_tables() {
    add_tables t old outside_a
    start_channel c 'exclude = outside_*'
    start_applier a c
    sql 'insert into t values (1)' 'insert into old values (1)' 'insert into outside_a values (1)'
    expect_replica t old
    commit_sql 'drop table t; create table t (id int primary key, v text); insert into t values (2)' \
        'alter table old rename to new' 'alter table outside_a rename to inside'
    commit_sql 'insert into t values (3)' 'insert into new values (3)' 'insert into inside values (3)'
    expect_equal tables "$(captured_tables)" 'public.inside public.new public.t'
    for table in t new inside; do
        expect_match "events of $table" "$(changes "channels/c/tables/public.$table/history")" \
            "gap:$table .*insert:$table:3$"
    done
    expect_replica

    commit_sql 'create table swap (like t including all); insert into swap values (4);
        drop table t; alter table swap rename to t' 'alter table new rename to outside_b'
    commit_sql 'insert into t values (5)' 'insert into outside_b values (5)'
    expect_equal tables "$(captured_tables)" 'public.inside public.t'
    expect_match events "$(changes)" 'gap:t.* insert:t:5$'
    expect_replica t inside

    # An empty successor must make readers forget the rows too.
    commit_sql 'create table swap (like t including all); drop table t; alter table swap rename to t'
    expect_match events "$(changes)" 'insert:t:5 .*gap:t'
}

spares_a_table_without_a_key() {
    add_tables t
    start_channel c
    sql 'create table keyless (id int)' 'insert into keyless values (1)' 'update keyless set id = 2'
    wait_for_match channels/c/error public.keyless
    expect_equal state "$(status_of channels/c state)" abnormal
    refused EINVAL channels/c/control sync
    sql 'update keyless set id = 3' 'insert into t values (1)'
    wait_until 60 prints insert:t:1 changes

    control channels/c prepare
    commit_sql 'select'
    commit_sql 'delete from keyless'
    expect_equal events "$(changes)" 'insert:t:1 gap:keyless delete:keyless'
    expect_equal state "$(status_of channels/c state)" normal
}

@test "globs and exclude choose the tables" {
    sql 'create schema s'
    add_tables a1 a22 a_log '"A3"' b s.a1 s.b s.c '"x+y"' xxy
    start_channel c 'tables = public.a?, s.*' 'tables = a_*, x+y' 'exclude = *.*_log, c'
    expect_equal tables "$(captured_tables)" 'public.a1 public.x+y s.a1 s.b'
    expect_equal 'tables in status' "$(status_of channels/c tables)" 4
    commit_sql "$(printf 'insert into %s values (1);' a1 a22 a_log '"A3"' b s.a1 s.b s.c '"x+y"' xxy)"
    expect_equal events "$(fields '.schema + "." + .table' channels/c/history)" \
        'public.a1 s.a1 s.b public.x+y'
}

@test "a name without a wildcard must exist, and a glob need not match yet" {
    add_tables orders
    create channels/c 'source = source' 'tables = public.order'
    run ! control channels/c start
    expect_match error "$(<channels/c/error)" 'public\.order'
    start_channel c 'tables = future_*'
    add_tables future_1
    sync_channel
    commit_sql 'insert into future_1 values (1)' 'insert into orders values (1)'
    expect_equal events "$(changes)" insert:future_1:1
}

@test "F37: a transaction that is open while its table is added does not arrive in part" {
    add_tables t late
    start_channel c 'tables = t'
    start_applier a c
    begin_transaction writer 'insert into late values (1); insert into t values (1)'
    echo 'tables = late' >>channels/c/config
    start_verb reloader channels/c reload
    wait_for_match channels/c/status '^waiting_on .*"writer"'
    sql "set statement_timeout = '15s'" 'insert into late values (2)'
    commit_transaction writer
    process_expect reloader 0
    commit_sql 'insert into late values (3)'
    expect_equal events "$(changes)" 'insert:t:1 gap:late insert:late:3'
    expect_replica
}

@test "tables and partitions created later are picked up by a superuser" {
    picks_up_later_tables
}

@test "tables and partitions created later are picked up by an ordinary role" {
    use_ordinary_role
    picks_up_later_tables
}

@test "replaced and renamed tables get a gap from a superuser" {
    follows_replaced_and_renamed_tables
}

@test "replaced and renamed tables get a gap from an ordinary role" {
    use_ordinary_role
    follows_replaced_and_renamed_tables
}

@test "a new table without a key stays writable under a superuser" {
    spares_a_table_without_a_key
}

@test "a new table without a key stays writable under an ordinary role" {
    use_ordinary_role
    spares_a_table_without_a_key
}

@test "what happens to tables while the channel is stopped is found at its start" {
    use_ordinary_role
    add_tables t dropped
    start_channel c
    start_applier a c
    sql 'insert into t values (1)'
    expect_replica
    control channels/c stop
    sql 'insert into t values (2)' 'insert into dropped values (1)' 'drop table t, dropped'
    add_tables t fresh
    sql 'insert into t values (3)' 'insert into fresh values (4)'
    control channels/c start
    commit_sql 'insert into t values (5)'
    expect_equal tables "$(captured_tables)" 'public.fresh public.t'
    expect_equal events "$(changes)" \
        'insert:t:1 insert:t:2 insert:dropped:1 gap:t gap:fresh insert:t:5'
    expect_replica
}

@test "the application's statements go on working when a table loses its key" {
    add_tables t
    sql 'create table indexed (id int not null)' 'create unique index i on indexed (id)' \
        'alter table indexed replica identity using index i' 'insert into t values (1)' \
        'insert into indexed values (1)' 'create role application' \
        'grant create on schema public to application' 'alter table t owner to application'
    start_channel c
    start_applier a c
    expect_replica
    control channels/c stop
    sql 'drop index i; update indexed set id = 2' 'set role application' \
        "alter table t drop constraint t_pkey; update t set v = 'keyless'" \
        'alter table t add primary key (id)' \
        'create table made as select 1 as id; update made set id = 2; drop table made' \
        'create temporary table brief (id int primary key); drop table brief' \
        'reset role' 'alter table indexed add primary key (id), replica identity default'
    control channels/c start
    commit_sql 'insert into t values (2)'
    expect_match events "$(changes)" gap:t gap:indexed
    expect_replica
}

@test "an ordinary role takes a table that has lost its key out of the publication" {
    use_ordinary_role
    add_tables t
    start_channel c
    sql 'insert into t values (1)' 'alter table t drop constraint t_pkey'
    wait_for_status channels/c state abnormal
    sql "update t set v = 'keyless'" 'alter table t add primary key (id)'
    wait_for_status channels/c state normal
    commit_sql 'delete from t'
    expect_match events "$(changes)" 'gap:t delete:t:1$'
}

@test "before = full demands whole old rows, also of a later partition" {
    add_tables t
    add_partitioned_table
    create channels/c 'source = source' 'before = full'
    refused EINVAL channels/c/control start
    expect_match precheck "$(<channels/c/precheck)" 'public.p1 REPLICA IDENTITY FULL' \
        'public.t REPLICA IDENTITY FULL'
    printf 'prepare\nstart\n' >channels/c/control
    commit_sql 'create table p2 partition of p for values from (10) to (20)' \
        "insert into t values (1, 'a')" "insert into p values (2, 'b'), (13, 'c')" \
        "update t set v = 'z'" 'delete from p'
    expect_equal 'old rows' "$(fields 'select(.before) | [.key, .before] | tojson' channels/c/history)" \
        '[{"id":1},{"id":1,"v":"a"}] [{"id":2},{"id":2,"v":"b"}] [{"id":13},{"id":13,"v":"c"}]'
}

@test "an ordinary role shows no false old values of a later partition" {
    use_ordinary_role
    add_partitioned_table
    create channels/c 'source = source' 'before = full'
    printf 'prepare\nstart\n' >channels/c/control
    commit_sql "create table p2 partition of p for values from (10) to (20);
        insert into p values (11, 'a'), (12, 'b'); delete from p where id = 11"
    commit_sql 'delete from p'
    expect_match 'old values' "$(fields 'select(.op == "delete" or .op == "gap")
        | if .before then .before.v else .op end' channels/c/history)" '^(a|delete|null gap)( gap)? b$'
}

@test "partitions come under their own names when the parent is excluded" {
    add_partitioned_table
    start_channel c 'exclude = p'
    commit_sql 'insert into p values (1)'
    expect_equal events "$(changes)" insert:p1:1
}

@test "a DBA's slot and publication are used from where they stand, and never changed" {
    add_tables t other unpublished
    sql "create role reader login replication password 'reader'"
    connect_as reader
    create channels/c 'source = source' 'tables = t' 'slot = theirs' 'publication = Their pub'
    refused ENOENT channels/c/control start
    expect_match precheck "$(<channels/c/precheck)" 'CREATE PUBLICATION "Their pub"' \
        "pg_create_logical_replication_slot\('theirs'"
    sql 'create publication "Their pub" for table t, other' \
        "select pg_create_logical_replication_slot('theirs', 'pgoutput')" \
        'insert into t values (1)' 'insert into other values (1)'
    control channels/c start
    commit_sql 'insert into t values (2)'
    expect_equal events "$(changes)" 'insert:t:1 insert:t:2'

    echo 'tables = unpublished' >>channels/c/config
    refused EINVAL channels/c/control reload
    expect_match error "$(<channels/c/error)" 'ADD TABLE public.unpublished'
    rmdir channels/c
    expect_equal 'left on the source' "$(sql 'select slot_name from pg_replication_slots' \
        'select tablename from pg_publication_tables order by 1' | xargs)" 'theirs other t'
}

@test "a DBA's publication that withholds changes is refused" {
    add_tables t
    sql "create publication partial for table t with (publish = 'insert')"
    create channels/c 'source = source' 'publication = partial'
    refused EINVAL channels/c/control start
    expect_match error "$(<channels/c/error)" partial hint:
}
