#!/usr/bin/env bats
# `copy TABLE` beside the stream: on a target with one writer, under triggers, in a new shape, and among cascades.
# The source is MariaDB, which gives a copy its point while the table is locked.

# engines: mariadb-sqlite mariadb-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

CASCADE='on delete cascade on update cascade'

setup() {
    common_setup
    db_sql "$SOURCE" 'create table t (id int primary key)'
}

# hold_copy TABLE [OTHER...]: spoils the target's table, with $SPOIL if set, and starts a copy that has
# its point but gets no row until release_copy. Until then only session_run can write to these tables.
hold_copy() {
    db_sql "$TARGET" "${SPOIL:-delete from $1 where id % 20 = 0}"
    session_open "$SOURCE" "lock tables $(printf '%s write, ' "$@" | sed 's/, $//')"
    control "$APPLIER" "copy $1"
    wait_for_blocked "$SOURCE" 1
}

release_copy() {
    session_run 'unlock tables'
}

# expect_flow ID: a new row of t arrives while the copy is under way.
expect_flow() {
    insert_ids "$1"
    wait_until 60 prints "$1" db_sql "$TARGET" "select id from t where id = $1"
    expect_equal state "$(status_of "$APPLIER" state)" copying
}

# expect_later_copies NAMES: just these tables have been read anew since expect_flow.
expect_later_copies() {
    expect_rows "$TARGET" "select table_name from ${POSITION_TABLE/APPLY_POSITION/COPY_STATE}
        where trx_id >= $(jq 'select(.table == "t").trx' "$CHANNEL/history" | tail -n 1)" "$1"
}

create_big() {
    db_sql "$SOURCE" 'create table big (id int primary key, v text)' \
        "insert into big select n, repeat('x', 300) from $(numbers 10000)"
}

create_teams() {
    db_sql "$SOURCE" "create table teams (id int primary key);
        create table kits (id int primary key, team int, foreign key (team) references teams (id) $CASCADE);
        create table socks (id int primary key, kit int, foreign key (kit) references kits (id) $CASCADE);
        insert into teams values (1), (2), (3); insert into kits values (10, 1), (20, 2), (30, 3);
        insert into socks values (100, 10), (200, 20), (300, 30)"
}

@test "the others flow while a table of some megabytes is read, also after a kill" {
    create_big
    replicate
    hold_copy big
    expect_flow 1
    mount_kill
    wait_for_blocked "$SOURCE" 0
    mount_start && cd "$MNT"
    wait_for_blocked "$SOURCE" 1 # so the new copy has its point
    session_run "update big set v = 'new' where id < 50; delete from big where id > 9990"
    expect_flow 2
    release_copy
    expect_replica
    expect_later_copies ''
}

# bats test_tags=mariadb-sqlite
@test "without room for its rows on the disk, the table is copied while the others wait" {
    cd / && mount_stop
    echo "min_free = $(($(df --output=avail -BM "$MNT.state" | tr -dc 0-9) * 2 / 3))M" >"$MNT.conf/cdcfs.conf"
    mount_start && cd "$MNT"
    create_big
    replicate
    hold_copy big
    expect_flow 1
    release_copy
    expect_replica
    expect_later_copies big
}

@test "the others flow while a table that the target has lost is read" {
    db_sql "$SOURCE" 'create table u (id int primary key)' 'insert into u values (1), (2)'
    replicate
    SPOIL='drop table u' hold_copy u
    session_run 'update u set id = 3 where id = 1'
    expect_flow 1
    release_copy
    expect_replica
    expect_later_copies ''
}

@test "under triggers the others flow, and each change to the table fires once, in order" {
    on_both 'create table u (id int primary key)'
    db_sql "$SOURCE" 'insert into u values (20)'
    db_sql "$TARGET" 'create table fired (ids text)' "insert into fired values ('')"
    if [[ $TARGET_ENGINE == postgres ]]; then
        db_sql "$TARGET" "create function note() returns trigger language plpgsql
            as 'begin update $SCHEMA.fired set ids = ids || new.id || chr(44); return null; end'" \
            'create trigger note after insert on u for each row execute function note()'
    else
        db_sql "$TARGET" "create trigger note after insert on u begin update fired set ids = ids || new.id || ','; end"
    fi
    replicate 'triggers = fire'
    db_sql "$TARGET" "update fired set ids = ''"
    hold_copy u
    session_run 'insert into u values (3), (2); delete from u where id = 3'
    expect_flow 1
    release_copy
    expect_replica t u
    expect_rows "$TARGET" 'select ids from fired' 20,3,2,
}

# bats test_tags=mariadb-postgres
@test "a change that the target refuses for want of the table's rows waits for them" {
    db_sql "$SOURCE" 'create table u (id int primary key)' 'create table w (id int primary key)'
    db_sql "$TARGET" 'create table u (id int primary key)' 'create table w (id int primary key)' \
        "create function need() returns trigger language plpgsql
            as 'begin perform 1 / count(*) from $SCHEMA.u where id = new.id; return null; end'" \
        'create trigger need after insert on w for each row execute function need()'
    replicate 'triggers = fire'
    hold_copy u w
    expect_flow 1
    session_run 'insert into u values (1); insert into w values (1)'
    wait_until 60 grep -q 'division by zero' "$SANDBOX/target.pg/log"
    release_copy
    expect_replica
    expect_equal error "$(<"$APPLIER/error")" ''
}

# bats test_tags=mariadb-postgres
@test "the others flow while a table whose columns have changed is written" {
    db_sql "$SOURCE" 'create table u (id int primary key, v int)' 'insert into u values (1, 1), (2, 2)'
    replicate
    db_sql "$TARGET" 'delete from u' 'alter table u add check (pg_advisory_xact_lock_shared(1) is not null)'
    db_sql "$SOURCE" 'update u set v = 3'
    wait_until 60 grep -q stuck "$APPLIER/error"
    db_sql "$SOURCE" 'alter table u modify v bigint, add n int' 'update u set n = 7'
    session_open "$TARGET" 'select pg_advisory_lock(1)'
    control "$APPLIER" 'copy u'
    wait_for_blocked "$TARGET" 1
    expect_flow 1
    session_run 'select pg_advisory_unlock(1)'
    expect_replica
}

@test "cascades into the table are made up for, in order with its own changes" {
    create_teams
    replicate
    hold_copy socks kits
    session_run 'delete from kits where id = 10; insert into kits values (10, 1); insert into socks values (101, 10);
        insert into socks values (201, 20); update kits set id = 21 where id = 20'
    expect_flow 1
    expect_rows "$TARGET" 'select id from kits order by id' '10 21 30'
    release_copy
    expect_replica
    expect_later_copies ''
    expect_rows "$TARGET" 'select * from socks order by id' '101|10 200|21 201|21 300|30'
}

@test "the table's own changes cascade at once, and one through it holds up only the tables below" {
    create_teams
    replicate
    hold_copy kits teams socks
    session_run 'delete from kits where id = 10; update teams set id = 5 where id = 3'
    expect_flow 1
    expect_rows "$TARGET" 'select id from socks order by id' '200 300'
    session_run 'insert into socks values (201, 20); delete from teams where id = 2;
        insert into kits values (20, 1); insert into socks values (200, 20)'
    expect_flow 2
    expect_rows "$TARGET" 'select id from teams order by id' '1 5'
    release_copy
    expect_replica
    expect_later_copies ''
}

# bats test_tags=mariadb-sqlite
@test "a cascade that reaches the table by way of another holds up only that one, also across a kill" {
    create_teams
    replicate
    hold_copy socks kits teams
    session_run 'delete from teams where id = 1; insert into kits values (10, 2); insert into socks values (100, 10)'
    expect_flow 1
    release_copy
    expect_replica
    expect_later_copies ''
    session_run 'lock tables socks write, kits write, teams write'
    control "$APPLIER" 'copy socks'
    wait_for_blocked "$SOURCE" 1
    session_run 'delete from teams where id = 2; insert into kits values (40, 3)'
    expect_flow 2
    mount_kill_and_start
    cd "$MNT"
    expect_flow 3
    release_copy
    expect_replica
}

# bats test_tags=mariadb-postgres
@test "a cascade by a collation holds up only its parent" {
    db_sql "$SOURCE" "create table tags (name varchar(9) collate utf8mb4_general_ci primary key);
        create table uses (id int primary key, tag varchar(9) collate utf8mb4_general_ci,
            foreign key (tag) references tags (name) $CASCADE);
        insert into tags values ('a'), ('b'); insert into uses values (10, 'a'), (20, 'b')"
    replicate
    hold_copy uses tags
    session_run "delete from tags where name = 'a'; insert into tags values ('a'); insert into uses values (11, 'a')"
    expect_flow 1
    release_copy
    expect_replica
    expect_later_copies ''
}

change_teams() {
    local id=$(($1 + 1000))
    echo "insert into teams values ($id); insert into kits values ($id, $id), (-$id, $id);
        insert into socks values ($id, $id), (-$id, -$id); delete from kits where id = 2 - $id;
        update kits set id = id + 100000 where id = $id - 1; delete from teams where id = $id - 3 and id % 2 = 0;"
}

@test "each of the tables, and all at once, can be copied while cascades run through them" {
    local table
    create_teams
    replicate
    start_writer change_teams
    for table in teams kits socks ''; do
        control "$APPLIER" "copy $table"
        control "$APPLIER" sync
    done
    stop_writer
    expect_replica
}
