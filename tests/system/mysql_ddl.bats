#!/usr/bin/env bats
# ddl and gap events from a binlog, which capture reads long after the statements.

# engines: mysql-sqlite mariadb-mariadb
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

# while_stopped [SQL...]: runs SQL (or stdin) on the source, and only then lets the channel see it.
while_stopped() {
    control "$CHANNEL" stop && db_sql "$SOURCE" "$@" && control "$CHANNEL" start &&
        control "$CHANNEL" sync
}

# Makes notes.note(DATABASE, STEP), which prints a line of JSON for each column, with its values.
create_note() {
    db_sql source <<'SQL'
set sql_log_bin = 0;
create database if not exists notes;
drop procedure if exists notes.note;
delimiter //
create procedure notes.note(base varchar(64), step int) begin
    set group_concat_max_len = 1000000, sql_mode = '';
    select group_concat('select json_object("step", ', step, ', "table", ', quote(table_name),
            ', "place", ', ordinal_position, ', "name", ', quote(column_name),
            ', "type", ', quote(convert(column_type using utf8mb4)),
            ', "nullable", ', quote(is_nullable), ', "key", ', quote(column_key),
            ', "values", group_concat(v order by v)) from (select ',
            replace(case
                when data_type regexp 'int$|decimal|bit' then 'concat(? + 0)'
                when data_type regexp 'time' then 'concat(cast(? + 0 as decimal(20, 6)))'
                when collation_name is null then 'hex(?)'
                else 'hex(convert(? using utf8mb4))'
            end, '?', concat('`', replace(column_name, '`', '``'), '`')),
            ' v from ', base, '.', table_name, ') x' separator ' union all ')
        into @query
        from information_schema.columns join information_schema.tables using (table_schema, table_name)
        where table_schema = base and table_type = 'BASE TABLE';
    if @query is not null then
        prepare query from @query;
        execute query;
    end if;
end//
SQL
}

# expect_history_of FILE: runs its lines while the channel is stopped, passing over those that the
# server refuses, and compares the events with what the server said after each.
expect_history_of() {
    create_note && start_channel c "tables = $SCHEMA.*" && control "$CHANNEL" stop || return 1
    awk -v base="$SCHEMA" '{ printf "/* %d */ %s;\ncall notes.note(\047%s\047, %d);\n", NR, $0, base, NR }' "$1" |
        my_tool source mysql --force --comments --batch --raw --skip-column-names --binary-mode \
            --default-character-set=utf8mb4 "$SCHEMA" >"$SANDBOX/notes" 2>"$SANDBOX/refusals" || true
    control "$CHANNEL" start && control "$CHANNEL" sync &&
        python3 "$BATS_TEST_DIRNAME/ddl_history.py" "$1" "$SANDBOX/notes" "$CHANNEL/history"
}

# expect_gaps TABLES SQL...: the statements give just these tables a gap.
expect_gaps() {
    local from
    from=$(status_of "$CHANNEL" next_offset)
    db_sql "$SOURCE" "${@:2}" && control "$CHANNEL" sync &&
        expect_equal "gaps after ${*:2}" "$(jq -rs --argjson from "$from" \
            'map(select(.offset >= $from and .op == "gap").table) | unique | join(" ")' \
            "$CHANNEL/history")" "$1"
}

@test "each ddl event has the columns of its own time, whatever the syntax" {
    expect_history_of "$BATS_TEST_DIRNAME/mysql_ddl.sql"
}

@test "random DDL gives the columns of its own time, and a gap wherever values change" {
    python3 "$BATS_TEST_DIRNAME/random_ddl.py" "${TEST_SEED:-1}" 600 >"$SANDBOX/random.sql"
    expect_history_of "$SANDBOX/random.sql"
}

@test "everyday DDL gives no gap" {
    db_sql "$SOURCE" "create table t (id int primary key, n smallint, v varchar(9), e enum('a'), x int)
        partition by range (id) (partition p values less than (10))" "insert into t values (1, 2, 'v', 'a', 3)"
    start_channel c
    expect_gaps '' 'create index i on t (n)' 'alter table t drop index i, add unique (id, v)' \
        'alter table t add c text after id' 'alter table t drop x, modify e enum("a") first' \
        "alter table t alter n set default 5, modify v varchar(9) comment 'x', comment 'y'" \
        'alter table t engine = InnoDB' 'alter table t force' 'optimize table t' \
        "alter table t modify v varchar(300), modify n bigint, modify e enum('a', 'b')" \
        'alter table t modify n bigint unsigned not null' \
        'alter table t add partition (partition q values less than (20))' \
        'create table u (id int primary key, v varchar(9))' "insert into u values (1, 'v')" \
        'alter table u modify v text character set utf8mb4' 'create table if not exists u (a int)'
}

@test "DDL that changes rows gives a gap to the tables that it changes" {
    db_sql "$SOURCE" 'create table t (id int primary key, n int) partition by hash (id) partitions 2' \
        'create table u (id int primary key, n int)' 'insert into t values (1, 1), (2, 300), (3, null)'
    start_channel c
    expect_gaps 't u' 'alter table t exchange partition p1 with table u'
    expect_gaps t "set sql_mode = ''" 'alter table t modify n tinyint'
    expect_gaps u "set sql_mode = ''" 'alter table u modify n int not null'
    expect_gaps u 'alter table u drop n, add n int'
    expect_gaps v "set binlog_format = 'STATEMENT'" 'create table v select id from u'
}

@test "account statements and passwords show nowhere" {
    local user=user$RANDOM
    start_channel c
    {
        echo "create user ${user}a identified by 'sesame1';
            /* create table */ create /*!50100 user */ ${user}b identified by 'sesame2';
            alter -- table
                user ${user}a identified by 'sesame3';
            rename user ${user}a to ${user}c;
            create role ${user}r; grant select on *.* to ${user}r; revoke select on *.* from ${user}r;
            create procedure p() create user ${user}d identified by 'sesame4'; call p();
            create table shown (password text);"
        [[ $SOURCE_ENGINE == mysql ]] || echo "set password for ${user}b = password('sesame5');
            set statement lock_wait_timeout = 5 for create or replace user ${user}e identified by 'sesame6';
            grant usage on *.* to ${user}f identified by 'sesame7';"
        echo "drop user ${user}b;"
    } | while_stopped
    expect_match history "$(<"$CHANNEL/history")" 'create table shown \(password text\)'
    expect_no_match 'the mount' "$(cat "$CHANNEL"/{history,status,error} && mount_log)" "sesame|$user"
    mount_stop
    run -1 grep -rlE "sesame|$user" "$MNT.state"
}

@test "F24: capture that lags behind a reorder names each value rightly" {
    db_sql "$SOURCE" 'create table routes (id int primary key, src varchar(9), dst varchar(9))'
    replicate
    while_stopped "insert into routes (id, src, dst) values (1, 'east', 'west')" \
        'alter table routes modify dst varchar(9) after id' \
        "insert into routes (id, src, dst) values (2, 'east', 'west')"
    expect_equal events "$(changes '.after | .src + .dst')" 'eastwest eastwest'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select src, dst from routes' 'east|west east|west'
}

@test "F25: a wrapped rename of a column is seen" {
    local wrapper=''
    [[ $SOURCE_ENGINE == mysql ]] || wrapper='set statement lock_wait_timeout = 5 for'
    db_sql "$SOURCE" 'create table goods (id int primary key, cost int)' 'insert into goods values (1, 10)'
    replicate
    while_stopped "$wrapper alter /* step 4 */ table goods /*!50100 rename column cost to net */" \
        'insert into goods values (2, 20)'
    expect_equal columns "$(jq -c 'select(.op == "ddl") | [.columns[].name]' "$CHANNEL/history")" '["id","net"]'
    expect_replica goods
}

@test "F26: capture follows the name through a swap of tables" {
    db_sql "$SOURCE" 'create table stock (id int primary key, qty int)' 'insert into stock values (1, 5)'
    start_channel c "tables = $SCHEMA.stock"
    start_applier a c
    expect_replica stock
    while_stopped 'create table _stock_new (id int primary key, bin int default 9, qty int)' \
        'insert into _stock_new (id, qty) select id, qty from stock' \
        'rename table stock to _stock_old, _stock_new to stock' 'drop table _stock_old' \
        'insert into stock values (2, 3, 6)'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id, bin, qty from stock order by id' '1|9|5 2|3|6'
}

@test "F28: rows that go with a partition go from the target" {
    db_sql "$SOURCE" 'create table visits (id int primary key) partition by range (id) (
        partition pa values less than (100), partition pb values less than (200),
        partition pc values less than maxvalue)' 'insert into visits values (50), (150), (250)'
    replicate
    while_stopped 'alter table visits drop partition pa' 'alter table visits truncate partition pb'
    expect_match history "$(<"$CHANNEL/history")" 'drop partition pa' 'truncate partition pb'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id from visits' 250
}

@test "a column that is dropped and added again keeps no old values on the target" {
    db_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 1)'
    replicate
    in_one_batch 'alter table t drop n' 'alter table t add n int' 'insert into t values (2, 2)'
    expect_replica t
}

@test "a table that is replaced keeps no old rows on the target" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    replicate
    in_one_batch 'drop table t' 'create table t (id int primary key)' 'insert into t values (2)'
    expect_replica t
}

@test "an ALTER that copies the rows gives a gap if its mode or its zone may alter their times" {
    local shifted=''
    [[ $SOURCE_ENGINE != mysql ]] || shifted=u
    my_teach_zone source
    db_sql "$SOURCE" 'create table t (id int primary key, v varchar(9), d datetime)' \
        "create table u (id int primary key, v varchar(9), ts timestamp default '2000-01-01')" \
        "set sql_mode = 'ALLOW_INVALID_DATES'" "insert into t (id, d) values (1, '2019-02-31'), (2, '2019-05-00')" \
        "insert into u (id, ts) values (1, '2025-10-26 00:30'), (2, '2025-10-26 01:30')"
    replicate
    expect_gaps '' "set sql_mode = '', time_zone = 'Europe/Berlin'" \
        'alter table t add n int, modify v varchar(20)' 'alter table u add n int, modify v varchar(20), algorithm = inplace' \
        "set sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+02:00'" 'alter table u modify n bigint' \
        'alter table t modify n bigint'
    expect_replica
    expect_gaps "$shifted" "set time_zone = 'Europe/Berlin'" 'alter table u modify id bigint'
    expect_gaps t "set sql_mode = ''" 'alter table t modify d datetime(3)'
    expect_gaps t "set sql_mode = 'NO_ZERO_IN_DATE'" 'alter table t force, algorithm = copy'
    expect_replica
}

# bats test_tags=mysql-sqlite
@test "a copy of the rows that the statement does not show gives a gap if it has altered their times" {
    [[ $(db_sql source 'select count(*) from mysql.time_zone') == 1 ]] || my_teach_zone source
    db_sql "$SOURCE" 'create table t (id int primary key, v text, d date, fulltext (v))' \
        'create table u (id int primary key, d datetime)' 'create table sound like t' \
        'create table z (id int primary key, ts timestamp default current_timestamp)' \
        "set sql_mode = 'ALLOW_INVALID_DATES'" "insert into t (id, d) values (1, '2019-02-31')" \
        "insert into u values (1, '2019-02-31')" "insert into sound (id, d) values (1, '2019-02-28'), (2, null)" \
        "insert into z values (1, '2025-10-26 01:30')"
    start_channel c
    expect_gaps '' "set time_zone = 'Europe/Berlin'" 'alter table z add n int' 'optimize table z'
    expect_gaps t 'optimize table sound, t'
    expect_rows "$SOURCE" 'select d + 0 from t' 0
    expect_gaps 'u z' "set old_alter_table = 1, sql_mode = '', time_zone = 'Europe/Berlin'" \
        'alter table u add n int' 'alter table sound add n int' 'create index i on z (n)'
}

# bats test_tags=mariadb-mariadb
@test "statements on a temporary table do not reach the table that it hides" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    replicate
    session_open "$SOURCE" "set binlog_format = 'STATEMENT'; create temporary table t (id int)"
    control "$CHANNEL" sync
    control "$CHANNEL" restart
    session_run 'truncate t'
    expect_replica t
    session_run 'alter table t add n int; alter table t rename to u'
    expect_replica t
    expect_rows "$TARGET" 'select * from t' 1
}

@test "CREATE TABLE ... SELECT has its true names whatever the session's charset" {
    start_channel c
    db_sql "$SOURCE" 'set names latin1' $'create table `\xe9` (`\xfc` enum("\xdf")) select "\xdf" as `\xfc`'
    expect_equal events "$(changes '[.op, .table, .after]')" '["insert","é",{"ü":"ß"}]'
    expect_equal ddl "$(jq -c 'select(.op == "ddl") | [.table, (.columns[] | .name, .type)]' "$CHANNEL/history")" \
        "[\"é\",\"ü\",\"enum('ß')\"]"
}

# bats test_tags=mysql-sqlite
@test "a generated invisible key is copied, although the server is set to hide it" {
    on_close db_sql source 'set global show_gipk_in_create_table_and_information_schema = default'
    db_sql "$SOURCE" 'set global show_gipk_in_create_table_and_information_schema = off' \
        'set sql_generate_invisible_primary_key = on' 'create table t (n int)' 'insert into t values (5), (5)'
    replicate
    db_sql "$SOURCE" 'update t set n = 6 where my_row_id = 2'
    expect_equal events "$(changes .key)" '{"my_row_id":2}'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select my_row_id, n from t order by 1' '1|5 2|6'
}

# bats test_tags=mysql-sqlite
@test "a table's engine is the one that it got, by default or as a substitute" {
    local hole='set default_storage_engine = BLACKHOLE'
    start_channel c
    expect_gaps '' 'create table t (id int primary key)' 'insert into t values (1)'
    while_stopped 'alter table t engine InnoDB' "$hole" 'create table once (id int)' 'insert into once values (1)' \
        'alter table once engine InnoDB'
    expect_equal events "$(changes '.op + ":" + .table')" 'insert:t insert:once gap:once'

    start_applier a c
    db_sql "$SOURCE" "set sql_mode = ''" 'create table kids (id int primary key, t int) engine TokuDB' \
        'alter table kids add foreign key (t) references t (id) on delete cascade' 'insert into kids values (1, 1)'
    expect_replica
    db_sql "$SOURCE" 'delete from t'
    expect_replica

    db_sql "$SOURCE" "$hole" 'create table hole (id int)' 'insert into hole values (1)'
    expect_abnormal "$CHANNEL" 'hole is a BLACKHOLE table'
    expect_equal events "$(jq -c 'select(.table == "hole").op' "$CHANNEL/history")" '"ddl"'
}

@test "a virtual column that depends on the session is in neither events nor copies" {
    local kept=(id ts dt fixed is_set month seconds) seconds='unix_timestamp(ts)' extra='rand()'
    if [[ $SOURCE_ENGINE == mysql ]]; then
        seconds='to_seconds(dt)' extra='monthname(dt)'
    fi
    db_sql "$SOURCE" "create table t (id int primary key, ts timestamp null, dt datetime, day date as (date(ts)),
        next date as (day + interval 1 day), local datetime as (from_unixtime(id)), instant timestamp as (dt),
        named text as (date_format(dt, '%M')), extra text as ($extra), fixed datetime as (dt + interval 1 day) stored,
        is_set int as (not isnull(ts)), month text as (date_format(dt, '%Y-%m')), seconds bigint as ($seconds))" \
        "insert into t (id, ts, dt) values (1, '2025-01-01 23:00', '2025-01-01 23:00')"
    start_channel c
    expect_match precheck "$(<"$CHANNEL/precheck")" 'virtual column day, .*STORED'
    start_applier a c
    control "$APPLIER" sync
    while_stopped "set time_zone = '+05:00'" 'update t set id = 2' \
        'create table bag (ts datetime, day date as (date(ts)))' 'alter table bag modify ts timestamp null' \
        "insert into bag (ts) values ('2025-01-02 01:00'), ('2025-01-03 01:00')"
    control "$APPLIER" sync
    db_sql "$SOURCE" 'delete from bag limit 1'
    expect_equal columns "$(changes 'select(.op == "update" or .op == "delete").before | keys_unsorted[]')" "${kept[*]} ts"
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select count(*) from bag' 1
    expect_equal "the target's columns" "$(db_sql "$TARGET" 'select * from t' | awk -F '|' '{ print NF }')" "${#kept[@]}"
}

# bats test_tags=mysql-sqlite
@test "a BLACKHOLE table is refused, also when an ALTER makes it one" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'create table hole (id int) engine BLACKHOLE'
    run ! start_channel c
    expect_match precheck "$(<"$CHANNEL/precheck")" 'hole is a BLACKHOLE table'
    start_channel c "tables = $SCHEMA.t"
    db_sql "$SOURCE" 'alter table t engine BLACKHOLE' 'insert into t values (1)'
    expect_abnormal "$CHANNEL" 't is a BLACKHOLE table'
    expect_gaps t 'alter table t engine InnoDB'
    expect_equal events "$(changes .op)" gap
}
