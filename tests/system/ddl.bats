#!/usr/bin/env bats
# ddl and gap events.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

# Prints the `sql` of each ddl event that has one, a line each.
statements() {
    jq -r 'select(.op == "ddl") | .sql // empty' channels/c/history
}

# expect_statements LINE...: they are the events' `sql` where the source gives it.
expect_statements() {
    local expected=''
    ! streams_notes || expected=$(printf '%s\n' "$@")
    expect_equal statements "$(statements)" "$expected"
}

# gaps_from OFFSET: prints the tables that have a gap there or later.
gaps_from() {
    jq -rs --argjson from "$1" 'map(select(.offset >= $from and .op == "gap").table) | unique | join(" ")' \
        channels/c/history
}

# expect_gaps TABLES SQL...: the statements give just these tables a gap.
expect_gaps() {
    local from
    from=$(status_of channels/c next_offset)
    commit_sql "${@:2}" && expect_equal "gaps after ${*:2}" "$(gaps_from "$from")" "$1"
}

start_with_rows() {
    sql 'create table t (id int primary key, v text, n int)' \
        'create table p (id int primary key, v text) partition by range (id)' \
        'create table p1 partition of p for values from (0) to (10)' \
        'create table p2 partition of p for values from (10) to (20)' \
        'create table p3 partition of p for values from (20) to (30)' \
        'create table spare (id int primary key, v text)' 'insert into spare values (35)' \
        "insert into t values (1, 'a', 1), (2, 'b', 2)" 'insert into p values (1), (11), (21)'
    start_channel c 'tables = t, p'
}

gaps_where_no_rows_are_sent() {
    local table change
    start_with_rows
    start_applier a c
    expect_replica t p
    while read -r table change; do
        expect_gaps "$table" "$change"
        expect_replica t p
    done <<'CHANGES'
t alter table t alter n type int using n * 10
t alter table t drop v, add v text
p alter table p attach partition spare for values from (30) to (40)
p truncate p1
p alter table p detach partition p2
p drop table p3
CHANGES

    expect_gaps t 'alter table t add r float8 default random()'
    expect_gaps t 'alter table t add d int default 7'
    expect_replica t p

    expect_gaps t 'alter table t rename n to m'
    expect_replica t p
}

no_gap_for_harmless_changes() {
    local change
    start_with_rows
    while read -r change; do
        expect_gaps '' "$change"
    done <<'CHANGES'
vacuum full t
cluster t using t_pkey
vacuum (freeze, analyze)
create index on t (v)
reindex table t
comment on column t.v is 'a remark'
alter table t add nullable int
alter table p add nullable int
alter table t alter n set default 5
alter table t alter n set not null
alter table t alter v set statistics 50
alter table t set (fillfactor = 80)
alter table t add check (id > 0)
grant select (v) on t to public
create table p4 partition of p for values from (40) to (50); insert into p values (41)
truncate t
truncate p
CHANGES
    expect_equal events "$(changes)" 'insert:p:41 truncate:t truncate:p'
}

@test "ddl events cover the whole source, and give the new columns" {
    add_tables t
    start_channel c 'tables = t'
    commit_sql 'create table other (id bigint primary key)'
    commit_sql 'alter table t add price numeric(8,2)' 'insert into t values (1, null, 2.5)'
    commit_sql 'alter table other rename id to code'
    commit_sql 'drop table other'
    expect_equal events "$(fields '"\(.op):\(.table):\(.columns // [] | map(.name) | join(","))"' \
        channels/c/history)" 'ddl:other:id ddl:t:id,v,price insert:t: ddl:other:code ddl:other:'
    expect_equal columns "$(jq -c 'select(.offset == 2).columns[]' channels/c/history)" \
        "$(<channels/c/tables/public.t/columns)"
    expect_statements 'create table other (id bigint primary key)' \
        'alter table t add price numeric(8,2)' 'alter table other rename id to code' \
        'drop table other'
}

@test "an ordinary role gets a ddl event, without sql, before a row with new columns" {
    use_ordinary_role
    add_tables t other
    start_channel c 'tables = t'
    commit_sql 'insert into t values (1); alter table t add n int; insert into t values (2)'
    commit_sql 'alter table other drop v'
    expect_equal events "$(fields '"\(.op):\(.table):\(.columns // .after | length):\(.sql)"' \
        channels/c/history)" 'insert:t:2:null ddl:t:3:null insert:t:3:null ddl:other:1:null'
}

@test "each statement of a query gets its own sql, and no row values" {
    add_tables hidden
    start_channel c 'exclude = hidden'
    commit_sql "create table a (id int primary key, v text default 'x;y');
        insert into hidden values (1, 'private'); create table b (id int primary key);
        create view w as select 1" \
        'begin; create table undone (id int primary key); rollback' \
        'create temporary table brief (id int)'
    expect_statements "create table a (id int primary key, v text default 'x;y')" \
        'create table b (id int primary key)' 'create view w as select 1'
    expect_equal tables "$(fields 'select(.table).table' channels/c/history)" 'a b'
    expect_no_match history "$(<channels/c/history)" private
}

@test "a statement between two dollar quotes is not taken for part of the DDL" {
    add_tables hidden
    start_channel c 'exclude = hidden'
    commit_sql "create table a (id int primary key, v text default \$\$x\$\$);
        insert into hidden values (1, \$\$private\$\$)"
    expect_equal tables "$(fields .table channels/c/history)" a
    expect_no_match history "$(<channels/c/history)" private
}

@test "a migration in one transaction comes in order, and without a gap" {
    local expected='^ddl:t insert:t ddl:made( gap:made)?( insert:made)?( ddl:made)?$'
    ! streams_notes || expected='^ddl:t insert:t ddl:made ddl:made insert:made$'
    add_tables t
    start_channel c
    commit_sql 'alter table t add n int; insert into t values (1); create table made (id int);
        alter table made add primary key (id); insert into made values (1)'
    expect_match events "$(fields '"\(.op):\(.table)"' channels/c/history)" "$expected"
}

@test "DDL inside a function is followed, without its sql" {
    local definition='create function grow() returns void language plpgsql as $$
        begin create table made (id int primary key); alter table t add n int; end $$'
    add_tables t
    start_channel c
    commit_sql "$definition" 'select grow()' \
        'do $$ begin perform 1; create table anonymous (id int primary key); end $$'
    commit_sql 'insert into made values (1)'
    expect_statements "$definition"
    expect_equal 'tables with ddl' "$(jq -rs 'map(select(.op == "ddl").table // empty) | sort
        | join(" ")' channels/c/history)" 'anonymous made t'
    expect_equal events "$(changes)" insert:made:1
}

@test "account statements and passwords never appear" {
    add_tables t
    start_channel c
    commit_sql "create role clerk login password 'hunter2'" "alter role clerk password 'hunter2'" \
        'grant select on t to clerk' 'alter default privileges grant select on tables to clerk' \
        'create foreign data wrapper w' "create server s foreign data wrapper w options (pw 'hunter2')" \
        "create user mapping for clerk server s options (password 'hunter2')" \
        "create subscription b connection 'host=127.0.0.1 password=hunter2' publication p
            with (connect = false, slot_name = none)" 'drop subscription b' \
        "create table t1 (id int primary key); alter role clerk password 'hunter2'" \
        "alter role clerk password 'hunter2; create table t2 (hunter2)';
            create table t2 (id int primary key)" \
        "alter role clerk password E'\\'; create table t3 hunter2'; create table t3 (id int primary key)" \
        "create table t4 (id int primary key); alter role clerk password \$p\$hunter2\$p\$" \
        "create table t5 (id int primary key) /* it's */; alter role clerk password 'hunter2'" \
        "create table t6 (id int primary key) -- it's
            ; alter role clerk password 'hunter2'" \
        "do \$\$ begin create role second password 'hunter2';
            create table t7 (id int primary key); end \$\$" \
        'create schema granted grant select on public.t to clerk'
    expect_no_match history "$(<channels/c/history)" 'hunter2|clerk'
    expect_equal tables "$(fields 'select(.table).table' channels/c/history)" 't1 t2 t3 t4 t5 t6 t7'
}

@test "a logical message that the trigger did not sign is ignored" {
    local name note
    add_tables t
    start_channel c
    name=$(sql 'select pubname from pg_publication')
    note="repeat('0', 64) || array['t'::regclass::oid::text, '', 'f', 't', 'drop table t']::text"
    commit_sql 'create role forger' 'set role forger' \
        "select pg_logical_emit_message(true, '$name', $note)" \
        "select pg_logical_emit_message(false, '$name', $note)" \
        "select pg_logical_emit_message(true, '$name', '')" \
        "select pg_logical_emit_message(true, 'cdcfs', '\\x00ff'::bytea)" \
        'reset role' 'insert into t values (1)'
    expect_equal events "$(fields '"\(.offset):\(.trx):\(.op)"' channels/c/history)" 1:1:insert
    run ! sql 'set role forger' "select last_value from $name.key"
    expect_match 'reading the key' "$output" 'permission denied'
}

@test "two channels on one database do not see each other's work as DDL" {
    add_tables t
    start_channel c
    start_channel second
    commit_sql 'create table u (id int primary key)'
    rmdir channels/second
    commit_sql 'insert into u values (1)'
    expect_equal events "$(fields '"\(.op):\(.table)"' channels/c/history)" 'ddl:u insert:u'
}

@test "changes that send no rows get a gap, and the applier ends equal: superuser" {
    gaps_where_no_rows_are_sent
}

@test "changes that send no rows get a gap, and the applier ends equal: ordinary role" {
    use_ordinary_role
    gaps_where_no_rows_are_sent
}

@test "harmless changes get no gap: superuser" {
    no_gap_for_harmless_changes
}

@test "harmless changes get no gap: ordinary role" {
    use_ordinary_role
    no_gap_for_harmless_changes
}

# The stream has a commit once it is flushed; other sessions see it only once a standby has it too.
@test "a new partition gets no gap when its commit is streamed before it is visible" {
    local release=('alter system reset synchronous_standby_names' 'select pg_reload_conf()')
    use_ordinary_role
    start_with_rows
    begin_transaction creator "set local role $ROLE;
        create table p4 partition of p for values from (40) to (50); insert into p values (41)"
    on_close pg_sql source "${release[@]}"
    pg_sql source "alter system set synchronous_standby_names = 'absent'" 'select pg_reload_conf()'
    wait_until 60 prints absent sql 'show synchronous_standby_names'
    rm "$SANDBOX/creator.open"
    wait_until 60 prints 1 pg_sql source "select count(*) from pg_stat_activity
        where wait_event = 'SyncRep'"
    sleep 0.5
    pg_sql source "${release[@]}"
    process_expect creator 0
    sync_channel
    expect_equal events "$(changes)" insert:p:41
}

@test "no ops filter hides a gap, and it stops an applier that may not copy" {
    start_with_rows
    create channels/c/groups/g 'ops = delete'
    start_applier a c 'copy = no'
    expect_gaps t 'insert into t values (3)' 'alter table t alter n type int using n + 1'
    expect_equal "the group's events" "$(fields .op channels/c/groups/g/backlog)" gap
    wait_for_status graphs/g/appliers/a state abnormal
    expect_match error "$(<graphs/g/appliers/a/error)" 'public.t has changed' 'hint: .*copy'
}

@test "what is undone between two surveys still gets a gap" {
    local swap='alter table t rename v to x; alter table t rename n to v; alter table t rename x to n'
    use_ordinary_role
    start_with_rows
    start_applier a c
    expect_replica t p
    expect_gaps t 'alter table t rename to aside; insert into aside values (3);
        alter table aside rename to t'
    expect_replica t p
    expect_gaps p 'create table passing partition of p for values from (40) to (50);
        insert into p values (41); drop table passing'
    expect_replica t p
    expect_gaps t "alter table t rename n to m; insert into t values (4, 'd', 4); alter table t rename m to n"
    expect_replica t p
    expect_gaps t "$swap; insert into t values (5, 'e', 5); $swap"
    expect_replica t p
}

@test "partitions that are truncated after their root get a gap" {
    start_with_rows
    expect_gaps '' 'truncate p' 'insert into p values (1)'
    control channels/c stop
    sql 'truncate p' 'insert into p values (1)' 'truncate p1, p2, p3'
    control channels/c start
    sync_channel
    expect_equal events "$(changes)" 'truncate:p insert:p:1 truncate:p insert:p:1 gap:p'
}

# partition NUMBER [ROOT]: prints the statement that creates the partition for ten ids.
partition() {
    echo "create table ${2:-p}$1 partition of ${2:-p} for values from (${1}0) to ($(($1 + 1))0)"
}

# expect_late_gaps TABLES SQL...: as expect_gaps, for a channel that reads them only afterwards.
expect_late_gaps() {
    local from
    from=$(status_of channels/c next_offset)
    control channels/c stop && sql "${@:2}" && control channels/c start && sync_channel &&
        expect_equal "gaps after ${*:2}" "$(gaps_from "$from")" "$1"
}

gaps_for_partitions_emptied_in_place() {
    sql 'create table p (id int primary key, v text) partition by range (id)' "$(partition 1)" \
        'create table k (id int, v json, "it'\''s" bool) partition by range (id)' 'alter table k replica identity full'
    start_channel c
    expect_gaps '' "$(partition 2); insert into p values (11), (21), (22); update p set id = 23 where id = 21"
    expect_gaps '' 'truncate p; insert into p values (11), (21); analyze p; insert into p values (12)'
    expect_gaps '' "begin; savepoint a; $(partition 3); release a; savepoint b; insert into p values (31); commit"
    expect_late_gaps '' "$(partition 4); insert into p values (41)" "update p set v = 'later'"
    expect_gaps '' "$(partition 1 k); alter table k1 replica identity full;
        insert into k values (11, '[\"é\"]', true), (11, '[\"é\"]', true); update k set v = null"

    expect_gaps p "$(partition 5); insert into p values (51); truncate p5"
    expect_gaps p 'truncate p; insert into p values (11), (21); truncate p2; insert into p values (22)'
    expect_gaps p "$(partition 6); insert into p values (61), (62); truncate p6; insert into p values (61)"
    expect_gaps p "$(partition 7); insert into p values (71), (72); delete from p where id = 71; truncate p7"
    expect_gaps p "begin; savepoint a; $(partition 8); insert into p values (81); truncate p8; commit"
    expect_gaps k 'truncate k; insert into k values (11), (11); truncate k1; insert into k values (11)'
    expect_late_gaps p "$(partition 9); insert into p values (91), (92); truncate p9" 'insert into p values (91)'
    expect_late_gaps p "$(partition 10); $(partition 11)" 'insert into p values (101), (111)' 'truncate p11'
}

@test "a partition that is truncated in the transaction that made its storage gets a gap: superuser" {
    gaps_for_partitions_emptied_in_place
}

@test "a partition that is truncated in the transaction that made its storage gets a gap: ordinary role" {
    use_ordinary_role
    gaps_for_partitions_emptied_in_place
}

@test "an ordinary role that reads late ends with the present names and columns" {
    local swap='alter table a rename to x; alter table b rename to a; alter table x rename to b'
    use_ordinary_role
    add_tables a b passing narrowed
    sql 'insert into a values (1)' 'insert into b values (2)' 'insert into passing values (3)'
    start_channel c
    start_applier a c
    expect_replica
    control channels/c stop
    sql "$swap" 'insert into a values (4)' "$swap" \
        'alter table passing rename to y' 'insert into y values (5)' 'alter table y rename to passing' \
        'alter table narrowed add n int' "insert into narrowed values (6, 'gone', 6)" 'alter table narrowed drop v'
    control channels/c start
    expect_replica
    expect_equal tables "$(pg_tables "$TARGET")" "$(pg_tables "$SOURCE")"
}

@test "a column that comes back under its old name, and a renamed enum label, get a gap" {
    sql "create type mood as enum ('glad')"
    start_with_rows
    expect_gaps '' 'alter table t drop v'
    expect_gaps t 'alter table t add v text'
    expect_gaps '' 'alter table t add m mood' "update t set m = 'glad'"
    expect_gaps '' "alter type mood add value 'sad'"
    expect_gaps t "alter type mood rename value 'glad' to 'happy'"
}

@test "a table that leaves a DBA's publication for a while gets a gap" {
    local reload='alter table t set unlogged; insert into t values (2); alter table t set logged'
    use_ordinary_role
    add_tables t
    pg_sql "$SOURCE" 'create publication every for all tables'
    start_channel c 'tables = t' 'publication = every'
    expect_late_gaps '' 'truncate t' 'insert into t values (1)'
    expect_late_gaps t "$reload"
    expect_late_gaps t "truncate t; $reload"
    expect_late_gaps '' 'truncate t; insert into t values (1)'

    (($(sql 'show server_version_num') >= 150000)) || return 0
    rmdir channels/c
    pg_sql "$SOURCE" 'create publication part for tables in schema public'
    start_channel c 'tables = t' 'publication = part'
    expect_late_gaps t 'create schema aside' 'alter table t set schema aside' 'insert into aside.t values (3)' \
        'alter table aside.t set schema public'
    expect_late_gaps t 'set role none' 'alter publication part drop tables in schema public' \
        'insert into t values (4)' 'alter publication part add tables in schema public'
    pg_sql "$SOURCE" 'alter publication part drop tables in schema public'
    wait_for_match channels/c/error 'not in the publication'
}

@test "a new table's first rows get a gap if a default has been added before the channel reads them" {
    use_ordinary_role
    sql 'create table p (id int primary key) partition by range (id)'
    start_channel c
    expect_late_gaps p "$(partition 1)" 'insert into p values (11)' 'alter table p add n int default 5'

    freeze sender "$(sql 'select active_pid from pg_replication_slots where active')"
    add_tables t
    start_verb syncer channels/c sync
    wait_until 60 prints 1 sql "select count(*) from pg_publication_tables where tablename = 't'"
    sql 'insert into t values (1)' 'alter table t add n int default 5'
    thaw sender
    process_expect syncer 0
    sync_channel
    expect_match events "$(changes)" gap:t
}
