#!/usr/bin/env bats
# What altering a table takes on each target, and what it leaves alone there.

# engines: postgres-postgres postgres-sqlite postgres-mariadb postgres-mysql
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/schema_changes.bash
source "$BATS_TEST_DIRNAME/schema_changes.bash"

@test "the target's own columns, defaults, constraints and views outlast its alterations" {
    db_sql "$TARGET" "create table goods (id int primary key, -- a comment, (
        cost int not null default 7 check (cost is null or cost in (7, 10, 20, 30)),
        label varchar(9) not null default 'a, not (', own varchar(9) default 'not null', unique (own, cost))" \
        'create view cheap as select id, own from goods where id < 3'
    replicate_goods
    db_sql "$SOURCE" "$(allow_null goods cost)" "insert into goods values (3, null, 'c')" \
        'alter table goods alter label set not null' "$(retype goods label 'varchar(30)')" \
        "update goods set label = 'longer than before' where id = 1" "$(rekey goods 'id, label')"
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select coalesce(cost, 0), label from goods order by id' '10|longer than before 20|b 0|c'
    db_sql "$TARGET" 'insert into goods (id) values (0)'
    expect_rows "$TARGET" 'select cost, label from goods where id = 0' '7|a, not ('
    expect_rows "$TARGET" 'select own, count(*) from cheap group by own' 'not null|3'
    run ! db_sql "$TARGET" 'insert into goods (id, cost) values (8, 10)'
    run ! db_sql "$TARGET" 'insert into goods (id, cost) values (9, 11)'
}

@test "a dropped column takes its indexes along" {
    db_sql "$TARGET" 'create table goods (id int primary key, cost int not null unique, label varchar(9),
        unique (label, cost))' 'create index by_cost on goods (cost, id)'
    replicate_goods
    db_sql "$SOURCE" 'alter table goods drop cost' "insert into goods values (3, 'a')"
    expect_mirror
}

@test "names stay data, and may change only in case" {
    replicate_goods
    db_sql "$SOURCE" 'alter table goods add "a""b`c;--%s" int not null default 1'
    expect_mirror
    db_sql "$SOURCE" 'alter table goods alter "a""b`c;--%s" drop not null' 'alter table goods rename cost to "Cost"' \
        "insert into goods values (3, 30, 'c', null)"
    expect_mirror
    db_sql "$SOURCE" 'alter table goods drop "a""b`c;--%s"'
    expect_mirror
}

@test "a key becomes long text, moves, goes and comes back" {
    local step
    replicate_goods
    send_old_rows goods
    for step in "$(retype goods id text)" 'alter table goods rename id to code' "$(rekey goods cost)" \
        "alter table goods drop constraint goods_pkey; insert into goods table goods" \
        'truncate goods; alter table goods add primary key (code)'; do
        echo "$step"
        db_sql "$SOURCE" "$step" "insert into goods select n, n, 'x' from cast($RANDOM + 99 as int) n"
        expect_mirror
    done
}

# bats test_tags=postgres-sqlite
@test "SQLite's table keeps its rows, indexes and triggers when it is rebuilt" {
    replicate_goods
    db_sql "$TARGET" 'create index by_label on goods (label)' "update goods set label = 'mine'" \
        'create trigger idle after delete on goods begin select 1; end' 'create table child (up references goods)'
    db_sql "$SOURCE" "$(allow_null goods cost)" "insert into goods values (3, null, 'c')"
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select * from goods' '1|10|mine 2|20|mine 3||c'
    expect_rows "$TARGET" "select name from sqlite_schema where tbl_name = 'goods' order by 1" 'by_label goods idle'
    expect_rows "$TARGET" "select \"table\" from pragma_foreign_key_list('child')" goods
}

# bats test_tags=postgres-postgres
@test "PostgreSQL gets new types and computed columns" {
    replicate_goods
    db_sql "$SOURCE" 'create domain place as inet' 'alter table goods add at place' \
        'alter table goods add twice int generated always as (2 * cost) stored' "update goods set at = '::1'"
    expect_mirror
    db_sql "$SOURCE" 'alter table goods rename cost to net' "$(retype goods at cidr)"
    expect_mirror
    db_sql "$SOURCE" 'alter table goods alter twice drop expression' 'update goods set net = 0'
    expect_mirror
}

# bats test_tags=postgres-postgres, postgres-sqlite
@test "a refusal names the statement, and the applier goes on once its cause is gone" {
    replicate_goods
    db_sql "$TARGET" 'create view costs as select cost from goods'
    db_sql "$SOURCE" 'alter table goods drop cost' "insert into goods values (3, 'c')"
    expect_abnormal "$APPLIER" 'cannot change .*goods' 'ALTER TABLE .*goods" DROP COLUMN "cost";'
    db_sql "$TARGET" 'drop view costs'
    wait_for_status "$APPLIER" state normal
    expect_mirror
}

# kill_before_drop TABLE SQL: kills the daemon when the rows of SQL are committed on the target, and
# its drop waits for a reader of TABLE. The server would finish the drop, so that is ended too.
kill_before_drop() {
    session_open "$TARGET" "begin; select count(*) from $1"
    db_sql "$SOURCE" "begin; $2; commit"
    wait_for_blocked "$TARGET" 1
    mount_kill
    if [[ $TARGET_ENGINE == postgres ]]; then
        db_sql "$TARGET" "select pg_terminate_backend(pid) from pg_stat_activity
            where datname = current_database() and wait_event_type = 'Lock'"
    else
        db_sql "$TARGET" "select concat('kill ', id, ';') from information_schema.processlist
            where state like 'Waiting for%lock'" | db_sql "$TARGET" || true
    fi
    wait_for_blocked "$TARGET" 0
    session_run commit
}

# bats test_tags=postgres-postgres, postgres-mariadb
@test "a table that is dropped along with rows goes, despite a kill after their commit" {
    db_sql "$SOURCE" 'create table old (id int primary key)'
    replicate_goods
    kill_before_drop old "insert into goods values (3, 30, 'c'); drop table old"
    expect_rows "$TARGET" 'select count(*) from goods' 3
    expect_columns old id
    mount_start
    expect_mirror

    db_sql "$TARGET" 'create table old (own int)'
    control "$APPLIER" restart
    control "$APPLIER" sync
    expect_columns old own
}

# bats test_tags=postgres-postgres, postgres-mariadb
@test "so does a column, and the target's own stay" {
    replicate_goods
    db_sql "$TARGET" 'alter table goods add own int'
    kill_before_drop goods "insert into goods values (3, 30, 'c'); alter table goods drop label"
    expect_rows "$TARGET" 'select label from goods where id = 3' c
    mount_start
    control "$APPLIER" sync
    expect_columns goods 'cost id own'

    db_sql "$TARGET" 'alter table goods add label int'
    control "$APPLIER" restart
    control "$APPLIER" sync
    expect_columns goods 'cost id label own'
}

# bats test_tags=postgres-postgres, postgres-sqlite
@test "a drop that is refused after its rows is taken up again, with a column that came and went" {
    replicate_goods
    db_sql "$TARGET" 'create view labels as select label from goods'
    db_sql "$SOURCE" "begin; alter table goods add brief int; insert into goods values (3, 30, 'c', 1);
        alter table goods drop label, drop brief; commit"
    expect_abnormal "$APPLIER" 'DROP COLUMN "label";'
    db_sql "$TARGET" 'drop view labels'
    wait_for_status "$APPLIER" state normal
    expect_mirror
}

# bats test_tags=postgres-postgres, postgres-mariadb, postgres-mysql
@test "an account that may not alter is told what it needs" {
    local remedy
    db_sql "$TARGET" 'create table goods (id int primary key, cost int not null, label varchar(9))'
    if [[ $TARGET_ENGINE == postgres ]]; then
        new_role "$TARGET" ''
        db_sql "$TARGET" "grant all on goods to $ROLE"
        create connections/target "url = $ROLE_URL"
    else
        db_sql "$TARGET" "create user writer identified by 'secret'" 'grant all on grdl.* to writer' \
            "grant select, insert, update, delete, trigger on ${TARGET#*/}.* to writer"
        create connections/target "url = $(db_url "$TARGET" | sed 's|//[^@]*@|//writer:secret@|')"
    fi
    replicate_goods
    db_sql "$SOURCE" 'alter table goods add n int' 'update goods set n = 1'
    expect_abnormal "$APPLIER" 'OWNER TO|GRANT ALTER'
    remedy=$(sed -n 's/^hint: \([^;]*;\).*/\1/p' "$APPLIER/error")
    db_sql "$TARGET" "$remedy"
    expect_mirror
}
