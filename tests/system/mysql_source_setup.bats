#!/usr/bin/env bats
# A source's settings, its account's grants, and the names of its tables.

# engines: mysql-sqlite mariadb-sqlite
# shellcheck source=tests/system/mysql_source.bash
source "$BATS_TEST_DIRNAME/mysql_source.bash"

REPLICATION='replication slave, replication client on *.*'

# expect_unfit PATTERN...: `check` must fail, and `precheck` match.
expect_unfit() {
    ! control "$CHANNEL" check 2>/dev/null || fail 'the check has passed:' "$(<"$CHANNEL/precheck")" || return 1
    expect_match precheck "$(<"$CHANNEL/precheck")" "$@"
}

# follow_hints FILE: runs the GRANT statements that the file suggests.
follow_hints() {
    grep -oE 'GRANT [^;]+;' "$1" | sql
}

expect_tables() {
    expect_equal tables "$(cd "$CHANNEL/tables" && echo *)" "$1"
}

@test "precheck names each setting, and prepare makes it if it may" {
    create_tables t
    sql 'set global binlog_format = mixed, global binlog_row_image = minimal, global binlog_row_metadata = minimal'
    new_account "$REPLICATION" "select on $SCHEMA.*"
    create "$CHANNEL" 'source = source'
    expect_unfit 'binlog_format is MIXED' 'binlog_row_image is MINIMAL' "binlog_row_metadata = 'FULL'"
    run -1 control "$CHANNEL" start
    run -1 control "$CHANNEL" prepare
    expect_error "$CHANNEL" administrator
    connect source "$SOURCE"
    control "$CHANNEL" prepare
    control "$CHANNEL" start
    insert_ids 1
    expect_ids 1
}

@test "the grants that precheck asks for are enough to capture and to copy" {
    create_tables t
    sql 'create table m (id int) engine = MyISAM' 'insert into m values (1)' 'insert into t values (1, 1)'
    new_account
    create "$CHANNEL" 'source = source'
    for _ in 1 2 3 4; do
        control "$CHANNEL" check 2>/dev/null || true
        follow_hints "$CHANNEL/precheck"
    done
    expect_match grants "$(sql "show grants for $ACCOUNT")" \
        'GRANT REPLICATION SLAVE, (REPLICATION CLIENT|BINLOG MONITOR) ON \*\.\*' "GRANT SELECT, LOCK TABLES ON .$SCHEMA.\.\*"
    replicate
    sql 'create table later (id int primary key)' 'insert into later values (1)' 'alter table t engine = MyISAM' 'update t set v = 2'
    expect_replica
    create "$CHANNEL/groups/g"
    echo snapshot >"$CHANNEL/groups/g/offset"
    expect_equal 'snapshot rows' "$(grep -c '"op":"snapshot"' "$CHANNEL/groups/g/backlog")" 3
}

@test "a copy without LOCK TABLES asks for it, and goes on once it is granted" {
    sql 'create table m (id int) engine = MyISAM' 'insert into m values (1)'
    new_account "$REPLICATION" "select on $SCHEMA.*"
    start_channel c
    start_applier a c
    expect_abnormal "$APPLIER" 'GRANT SELECT, LOCK TABLES'
    follow_hints "$APPLIER/error"
    control "$APPLIER" restart
    expect_replica
}

@test "a table that the account cannot read, or only in part, is never taken for absent or copied in part" {
    create_tables seen hidden part writable
    sql "$(printf 'insert into %s values (1, 1);' seen hidden part writable)"
    new_account "$REPLICATION" "lock tables on $SCHEMA.*" 'select on seen' 'select (id) on part' \
        'select (id), insert on writable'
    create "$CHANNEL" 'source = source'
    expect_unfit "GRANT SELECT ON .$SCHEMA.\.\*"
    create "$CHANNEL" 'source = source' 'tables = seen, hidden'
    expect_unfit hidden
    create "$CHANNEL" 'source = source' 'tables = seen, part'
    expect_unfit part
    start_channel c 'tables = seen, writable'
    start_applier a c
    expect_abnormal "$APPLIER" writable 'GRANT SELECT'
    expect_rows "$TARGET" "select count(*) from sqlite_schema where name = 'writable'" 0
    grant 'select on writable'
    control "$APPLIER" restart
    expect_replica seen writable

    sql "revoke select on seen from $ACCOUNT"
    sql 'alter table seen modify v varchar(9)'
    expect_events gap:seen
    expect_abnormal "$APPLIER" seen 'GRANT SELECT'
    expect_rows "$TARGET" 'select * from seen' '1|1'
}

@test "a hidden table whose changes cascade into a captured one is refused" {
    sql 'create table parent (id int primary key)' \
        'create table t (id int primary key, foreign key (id) references parent (id) on delete cascade)'
    new_account "$REPLICATION" 'select on t'
    create "$CHANNEL" 'source = source' 'tables = t'
    expect_unfit "$SCHEMA.parent cascade"
    follow_hints "$CHANNEL/precheck"
    control "$CHANNEL" check
}

@test "grants may come through a role" {
    create_tables t
    new_account
    sql "create role capturing" "grant $REPLICATION to capturing" "grant select, lock tables on $SCHEMA.* to capturing" \
        "grant capturing to $ACCOUNT" "set default role capturing $(by_flavour to for) $ACCOUNT"
    replicate
    expect_no_match precheck "$(<"$CHANNEL/precheck")" GRANT
    insert_ids 1
    expect_replica
}

@test "* is the URL's database, or else all but the system's; account statements never show" {
    create_tables t
    sql "create database ${SCHEMA}b" "create table ${SCHEMA}b.t (id int primary key)"
    start_channel c
    connect whole source
    create channels/whole 'source = whole'
    control channels/whole start
    sql "insert into ${SCHEMA}b.t values (2)" 'insert into t values (1, 0)' "create user x identified by 'classified'" \
        "create table mysql.notes (id int)" 'insert into mysql.notes values (3)' 'drop table mysql.notes' 'drop user x'
    # Nor does an applier's own table.
    # shellcheck disable=SC2016
    sql 'create table `$GRADELY_APPLY_POSITION$` (id int)' 'insert into `$GRADELY_APPLY_POSITION$` values (4)'
    expect_events insert:t:1
    expect_tables "$SCHEMA.t"
    expect_equal 'all databases' "$(CHANNEL=channels/whole changes .schema)" "${SCHEMA}b $SCHEMA"
    expect_no_match history "$(cat channels/*/history)" 'classified|[uU][sS][eE][rR]'

    new_account "$REPLICATION" "select on $SCHEMA.*"
    sed -i "s|/$SCHEMA||" connections/source/config
    expect_unfit 'GRANT SELECT ON \*\.\*'
    create connections/source "url = $(db_url source/absent)"
    expect_unfit absent
}

@test "odd names stay data" {
    # shellcheck disable=SC2016
    local table='`a``b'\''c\ d.é%s`'
    sql "create table $table (\`i\`\`d\` int primary key, \`'\` int)" "insert into $table values (1, 1)" \
        'create table T (id int primary key)' 'create table t (id int primary key)'
    start_channel c
    sql "insert into $table values (2, 2)" 'insert into T values (1)' "truncate $table" "insert into $table values (3, 3)"
    expect_equal events "$(changes '[.op, .table, .key]')" "$(jq -nc --arg t 'a`b'\''c\ d.é%s' \
        '["insert", $t, {"i`d": 2}], ["insert", "T", {id: 1}], ["truncate", $t, null], ["insert", $t, {"i`d": 3}]' | paste -sd ' ')"
    create "$CHANNEL/groups/g"
    echo snapshot >"$CHANNEL/groups/g/offset"
    expect_equal snapshot "$(jq -c 'select(.op == "snapshot") | [.after[]]' "$CHANNEL/groups/g/backlog" | sort | paste -sd ' ')" '[1] [3,3]'
}

@test "a reload gives no gap to an empty table, unless the channel is behind or a row may be on its way" {
    create_tables t vacant pending emptied
    sql 'insert into emptied values (1, 0)'
    start_channel c 'tables = t'
    session_open "$SOURCE" 'begin; insert into pending values (1, 0)'
    echo 'tables = vacant, pending' >>"$CHANNEL/config"
    control "$CHANNEL" reload
    session_run commit
    expect_events 'gap:pending insert:pending:1'
    control "$CHANNEL" stop
    sql 'delete from emptied'
    echo 'tables = emptied' >>"$CHANNEL/config"
    control "$CHANNEL" start
    expect_events 'gap:pending insert:pending:1 gap:emptied delete:emptied:1'
}

@test "a database that the binlog's filters keep out is refused, and a server without a binlog" {
    own_source --binlog-ignore-db=kept_out
    create_tables t
    sql 'create database kept_out'
    start_channel c
    expect_match precheck "$(<"$CHANNEL/precheck")" 'the binlog has filters'
    create "$CHANNEL" 'source = source' 'tables = t, kept_out.*'
    expect_unfit 'keeps the database kept_out out'
    my_restart "$SERVER" --binlog-do-db=another
    create "$CHANNEL" 'source = source'
    expect_unfit "keeps the database $SCHEMA out"
    my_restart "$SERVER" --skip-log-bin
    expect_unfit 'writes no binlog'
}
