#!/usr/bin/env bats
# Changes that the binlog does not have as whole rows stop a channel, if they concern it.

# engines: mysql-sqlite mariadb-sqlite
# shellcheck source=tests/system/mysql_source.bash
source "$BATS_TEST_DIRNAME/mysql_source.bash"

# MySQL with GTIDs refuses transactions that write tables of several engines.
# shellcheck disable=SC2034
SOURCE_OPTIONS=(--loose-gtid-mode=OFF --loose-enforce-gtid-consistency=OFF
    --log-bin-trust-function-creators=1 --secure-file-priv=)

# replicate_some: t and u are captured, and `other` is not.
replicate_some() {
    create_tables t u other && sql 'insert into t values (0, 0)' && start_channel c 'exclude = other*' &&
        start_applier a c && control "$APPLIER" sync
}

# stops_at PATTERN GAPS SQL...: the session's SQL must stop the channel just there, and skip-gap must
# lose nothing else.
stops_at() {
    sql 'insert into u values (1, 0)' && sql "${@:3}" && sql 'insert into u values (2, 0)' &&
        expect_stop insert:u:1 "$1" 'at binlog\.[0-9]+:[0-9]+' || return 1
    mount_kill_and_start && expect_stop insert:u:1 "$1" && control "$CHANNEL" skip-gap &&
        expect_events "insert:u:1 $2 insert:u:2" && expect_replica t u
}

@test "a statement that writes a captured table stops the channel, and again after skip-gap" {
    replicate_some
    stops_at "$SCHEMA.t was logged as a statement.*binlog_format = ROW" gap:t \
        'set binlog_format = statement' "insert into t values (1, length('classified'))"
    sql 'set binlog_format = mixed' 'delete from u where id = 1'
    expect_stop 'insert:u:1 gap:t insert:u:2' "$SCHEMA.u"
    expect_no_match 'the errors' "$(cat "$CHANNEL/error" "$MNT.err")" classified
}

@test "the rows beside a statement in its transaction are kept" {
    replicate_some
    stops_at statement 'gap:t insert:u:3' 'set binlog_format = mixed' begin 'update t set v = 1' \
        'insert into u values (3, length(uuid()))' commit
}

@test "LOAD DATA as a statement stops it, and as rows does not" {
    local rows=$SANDBOX/source.my/rows
    replicate_some
    printf '5\t5\n' >"$rows"
    stops_at "$SCHEMA.t" gap:t 'set binlog_format = statement' "load data infile '$rows' into table other" \
        "load data infile '$rows' into table t"
    sql "load data infile '$rows' into table u"
    expect_events 'insert:u:1 gap:t insert:u:2 insert:u:5'
}

@test "a statement on a table without transactions counts although it is rolled back" {
    replicate_some
    sql 'alter table t engine = MyISAM'
    stops_at "$SCHEMA.t" 'gap:t gap:t' 'set binlog_format = statement' \
        'begin; insert into other values (1, 0); insert into t values (1, 0); rollback' \
        'begin; insert into other values (1, 0); savepoint s; insert into t values (2, 0); rollback to s; commit'
}

@test "a statement that may reach captured tables by a trigger, a view or a function stops it" {
    local statement events='' creation=()
    # MySQL refuses it.
    ! is_mariadb || creation=('create table other3 as select bump() as n')
    replicate_some
    sql 'create trigger copy after insert on other for each row insert into t values (new.id, 0)' \
        'create view other_view as select * from t' 'create table other2 (id int)'
    printf '%s\n' 'delimiter //' \
        'create function bump() returns int begin update t set v = v + 1; return 1; end //' | sql
    for statement in 'insert into other values (1, 0)' 'update other_view set v = 5' 'do bump()' \
        'insert into other2 values (bump())' "${creation[@]}"; do
        sql 'set binlog_format = statement' "$statement"
        expect_stop "$events" 'a trigger, a view or a function'
        control "$CHANNEL" skip-gap
        events+="${events:+ }gap:t gap:u"
        expect_events "$events"
        expect_replica t u
    done
}

@test "a trigger or a view that is gone before the channel reads the statement stops it at that DDL" {
    local case events='' copy="create trigger copy after insert on other for each row insert into t values (new.id, 0)"
    local -A cases=(
        ['drop trigger copy']='insert into other values (1, 0)'
        ['rename table other2 to other_old, other_new to other2']='insert into other2 values (2, 0)'
        ['drop table other3']='insert into other3 values (3, 0)'
        ['drop view other_view']='update other_view set v = 5'
        ["drop database ${SCHEMA}b"]="insert into other4 select n, 0 from ${SCHEMA}b.bumping"
    )
    create_tables other2 other3 other4 other_new
    replicate_some
    printf '%s\n' 'delimiter //' \
        'create function bump() returns int deterministic begin update t set v = v + 1; return 1; end //' | sql
    sql "$copy" "${copy/copy after insert on other/copy2 after insert on other2}" \
        "${copy/copy after insert on other/copy3 after insert on other3}" 'create view other_view as select * from t' \
        "create database ${SCHEMA}b" "create view ${SCHEMA}b.bumping as select $SCHEMA.bump() as n"
    for case in "${!cases[@]}"; do
        control "$CHANNEL" sync
        control "$CHANNEL" stop
        cp "$MNT.state/$CHANNEL/catalog" "$BATS_TEST_TMPDIR"
        sql 'set binlog_format = statement' "${cases[$case]}" "$case"
        control "$CHANNEL" start || true
        expect_stop "$events" 'uses .*(other|bumping).*a view that this DDL removes'
        if [[ -z $events ]]; then
            mount_kill_and_start && expect_stop '' 'uses .*(other|bumping).*this DDL'
            # As after a crash between the log's sync and the catalog's.
            mount_stop && cp "$BATS_TEST_TMPDIR/catalog" "$MNT.state/$CHANNEL/" && mount_start
            expect_stop '' 'uses a table.*this DDL'
        fi
        control "$CHANNEL" skip-gap
        events+="${events:+ }gap:t gap:u"
        expect_events "$events"
    done
    expect_replica t u
}

@test "DDL that cannot have hidden a trigger or a view does not stop a channel that is behind" {
    create_tables t other_beat other_read
    sql "create database ${SCHEMA}b" "create table ${SCHEMA}b.beat (id int)"
    start_channel c 'exclude = other*'
    sql 'set binlog_format = statement' 'insert into other_beat values (1, 0)'
    expect_events ''
    control "$CHANNEL" stop
    sql 'set binlog_format = statement' 'update other_beat set v = 1' \
        "insert into ${SCHEMA}b.beat select t.id from t, other_read" "alter table ${SCHEMA}b.beat add v int" \
        'create table other_work (id int)' 'insert into other_work values (1)' 'drop table other_work, other_read' \
        'create trigger tool before insert on t for each row set new.v = 0' 'drop trigger tool' \
        'rename table other_beat to other_old'
    insert_ids 1
    control "$CHANNEL" start
    expect_events insert:t:1
}

@test "a statement or a partial row on a parent whose cascades reach a captured table stops it" {
    sql 'create table other_parent (id int primary key, v int)' 'insert into other_parent values (0, 0)'
    replicate_some
    sql 'alter table t add foreign key (id) references other_parent (id) on delete cascade'
    stops_at other_parent gap:t 'set binlog_format = statement' 'delete from other_parent'
}

@test "a minimal row image stops it" {
    replicate_some
    stops_at "$SCHEMA.t.*binlog_row_image = FULL" gap:t 'set binlog_row_image = minimal' 'update t set v = 1'
}

@test "an image without blobs stops it" {
    sql 'create table b (id int primary key, v int, body blob)' "insert into b values (1, 0, 'x')"
    replicate_some
    stops_at "$SCHEMA.b.*binlog_row_image = FULL" gap:b 'set binlog_row_image = noblob' 'update b set v = 1'
    expect_replica b
}

@test "F15, F24: rows without their columns' names stop it" {
    replicate_some
    stops_at "$SCHEMA.t.*binlog_row_metadata = FULL" gap:t \
        "set global binlog_row_metadata = $(by_flavour minimal no_log)" 'update t set v = 1' \
        'set global binlog_row_metadata = full'
}

@test "none of this stops it on other tables" {
    replicate_some
    sql 'set binlog_format = statement' 'insert into other select id + 1, abs(v) from t' \
        'set @v = 3; update other set v = @v + rand()' 'create table other2 as select * from t' \
        'create temporary table scratch (id int); insert into scratch values (1); drop table scratch' \
        'set binlog_format = row, binlog_row_image = minimal' 'update other set v = 9' \
        'set global binlog_row_metadata = minimal' 'delete from other' 'set global binlog_row_metadata = full'
    insert_ids 1
    expect_events insert:t:1
}

@test "a statement on a table whose triggers the account cannot see stops it, until it can" {
    create_tables t
    sql "create database ${SCHEMA}b" "create table ${SCHEMA}b.other (id int)"
    new_account 'replication slave, replication client on *.*' "select on $SCHEMA.*"
    start_channel c
    sql 'set binlog_format = statement' "insert into ${SCHEMA}b.other values (1)"
    expect_stop '' "${SCHEMA}b.other.*granting TRIGGER"
    grant "trigger on ${SCHEMA}b.*"
    insert_ids 1
    control "$CHANNEL" restart
    expect_events insert:t:1
}

@test "a function or a view that the account cannot see stops it" {
    local statement events='' hidden=${SCHEMA}b
    create_tables t other
    sql 'insert into t values (0, 0)' "create database $hidden"
    printf 'delimiter //\ncreate function %s() returns int deterministic
        begin update t set v = v + 1; return 1; end //\n' bump "\`now\`" "\`count\`" | sql
    sql "create view $hidden.bumping as select $SCHEMA.bump() as n"
    new_account 'replication slave, replication client on *.*' "select, trigger on $SCHEMA.*"
    start_channel c 'exclude = other*'
    for statement in 'values (1, bump())' "values (2, $SCHEMA.now())" "values (3, \`now\`())" \
        'values (4, count ())' "select 5, n from (select 1) a, $hidden.bumping"; do
        sql 'set binlog_format = statement' "insert into other $statement"
        expect_stop "$events" 'a trigger, a view or a function'
        control "$CHANNEL" skip-gap
        events+="${events:+ }gap:t"
        expect_events "$events"
    done
    expect_rows "$SOURCE" 'select v from t' 5
}

@test "heartbeats and checksums pass, once the account can see what they read" {
    local tools=${SCHEMA}b
    create_tables t
    sql "create database $tools" "create table $tools.beat (id int primary key, ts varchar(40))" \
        "create table $tools.hidden (id int)"
    new_account 'replication slave, replication client on *.*' "select on $SCHEMA.*" "trigger on $tools.beat"
    start_channel c
    sql 'set binlog_format = statement' "replace into $tools.beat (id, ts) values (1, NOW(6))" \
        "update $tools.beat set ts = if(id in (1, 2), utc_timestamp(), date_format(now(), '%s')) where (id = 1)" \
        "insert into $tools.beat value (1, '') on duplicate key update ts = concat (values(ts), left('a', 1))" \
        "replace into $tools.beat select count(*), coalesce(lower(conv(bit_xor(cast(crc32(concat_ws('#',
            id, isnull(v), convert(v using utf8mb4))) as unsigned)), 10, 16)), 0) from t force index(primary)" \
        "delete from $tools.beat where id between (5) and extract(year from curdate())"
    insert_ids 1
    expect_events insert:t:1
    sql 'set binlog_format = statement' "insert into $tools.beat select id, '' from $tools.hidden"
    expect_stop insert:t:1 "$tools.hidden.*granting SELECT"
    grant "select on $tools.hidden"
    insert_ids 2
    control "$CHANNEL" restart
    expect_events 'insert:t:1 insert:t:2'
}

@test "columns that change outside the binlog are a gap at the next row" {
    create_tables t
    start_channel c
    sql 'set sql_log_bin = 0' 'alter table t add w int default 5'
    insert_ids 1
    expect_events 'gap:t insert:t:1'
}

@test "an incident stops it, and is a gap for every table" {
    sql 'create table other_blobs (body longblob) engine = MyISAM'
    replicate_some
    set_global max_binlog_stmt_cache_size 4096
    set_global binlog_stmt_cache_size 4096
    sql 'insert into u values (1, 0)'
    run -1 sql "insert into other_blobs select repeat('x', 5000) from $(numbers 30)"
    sql 'insert into u values (2, 0)'
    expect_stop insert:u:1 incident
    control "$CHANNEL" skip-gap
    expect_events 'insert:u:1 gap:t gap:u insert:u:2'
    expect_replica t u
}

@test "a MERGE table gives its parts a gap though it is hidden, replaced, temporary or so by default" {
    local merge='(id int primary key) engine MERGE union (part) insert_method last'
    sql "create database ${SCHEMA}_x" "create table ${SCHEMA}_x.hidden ${merge/part/$SCHEMA.part}" \
        "create table x_gone $merge" "create table x_replaced $merge" 'create table x_real (id int primary key)'
    new_account 'replication slave, replication client on *.*' "select, trigger on $SCHEMA.*"
    start_channel c "exclude = $SCHEMA.x_*"
    sql 'set default_storage_engine = MyISAM' 'create table part (id int primary key)' \
        "insert into ${SCHEMA}_x.hidden values (1)"
    expect_events gap:part
    control "$CHANNEL" stop
    sql 'insert into x_gone values (2)' 'drop table x_gone' 'insert into part values (3)' \
        'insert into x_replaced values (4)' 'drop table x_replaced' 'create table x_replaced (id int primary key)' \
        'insert into part values (5)' 'set default_storage_engine = MRG_MyISAM' \
        "create table x_default ${merge/engine MERGE/}" 'rename table x_default to x_moved' 'insert into x_moved values (6)'
    control "$CHANNEL" start
    expect_events 'gap:part gap:part insert:part:3 gap:part insert:part:5 gap:part'
    sql 'set binlog_format = statement' "create temporary table x_real $merge" 'truncate x_real' \
        "create temporary table chosen $merge" 'insert into chosen values (7)'
    expect_stop 'gap:part gap:part insert:part:3 gap:part insert:part:5 gap:part gap:part' "$SCHEMA.chosen"
}
