#!/usr/bin/env bats
# What MySQL's foreign keys do without logging it.

# engines: mysql-postgres mariadb-sqlite mariadb-mariadb
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

CASCADE='on delete cascade on update cascade'

copies() {
    db_sql "$TARGET" "select table_name, trx_id, internal_id from ${POSITION_TABLE/APPLY_POSITION/COPY_STATE}" | sort
}

# follow SQL...: runs it in one batch, and expects equal tables without a new copy.
follow() {
    local before
    before=$(copies)
    in_one_batch "$@" && expect_replica && expect_equal 'copy points' "$(copies)" "$before"
}

create_teams() {
    db_sql "$SOURCE" "create table teams (id int primary key, n int);
        create table kits (id int primary key, team int, constraint worn foreign key (team) references teams (id) $CASCADE);
        create table socks (id int primary key, kit int, foreign key (kit) references kits (id) $CASCADE);
        insert into teams (id) values (1), (2), (3); insert into kits values (10, 1), (20, 2), (30, 3);
        insert into socks values (100, 10), (200, 20), (300, 30)"
}

@test "F46: a delete and a new key reach the children, and precheck names the constraint" {
    create_teams
    replicate
    expect_match precheck "$(<"$CHANNEL/precheck")" 'note .*kits has the foreign key worn.*not in the binlog'
    follow 'delete from teams where id = 1; update teams set id = 5 where id = 2'
    expect_rows "$TARGET" 'select * from kits order by id' '20|5 30|3'
    expect_equal events "$(changes .table)" 'teams teams'
}

# bats test_tags=mysql-postgres
@test "a DELETE that joins parents to their children finds some of those gone" {
    create_teams
    replicate
    follow 'delete teams, kits from teams left join kits on team = teams.id where teams.id = 1'
    db_sql "$TARGET" 'delete from kits where id = 20'
    db_sql "$SOURCE" 'delete from kits where id = 20'
    expect_abnormal "$APPLIER" 'no such row'
}

# bats test_tags=mariadb-sqlite
@test "a child that has other labels, or keeps a char's padding, gets what the source gives it" {
    db_sql "$SOURCE" "create table p (k char(3) primary key, e enum('a', 'b') unique)" \
        "create table padded (id int primary key, k varchar(5), foreign key (k) references p (k) $CASCADE)" \
        "create table labelled (id int primary key, e enum('x', 'y'), foreign key (e) references p (e) $CASCADE)" \
        "insert into p values ('1', 'a'), ('2', 'b')" "insert into labelled values (1, 'x'), (2, 'y')" \
        "set foreign_key_checks = 0" "insert into padded values (1, '1  ')"
    replicate
    db_sql "$SOURCE" "update p set k = '3' where k = '1'" "delete from p where k = '2'"
    expect_replica
}

# bats test_tags=mariadb-sqlite
@test "a key that the session's default engine ignores does not cascade" {
    db_sql "$SOURCE" 'create table p (id int primary key)' 'insert into p values (1)'
    replicate
    db_sql "$SOURCE" 'set default_storage_engine = MyISAM' \
        "create table c (p int, foreign key (p) references p (id) $CASCADE)" 'insert into c values (1)'
    control "$APPLIER" sync
    follow 'delete from p'
}

@test "a parent that goes and comes back has lost its children" {
    create_teams
    replicate
    follow 'begin; delete from teams where id = 1; insert into teams values (1, 7);
        insert into kits values (11, 1); commit; replace into teams values (2, 8)'
    expect_rows "$TARGET" 'select id from kits order by id' '11 30'
}

@test "nothing cascades while foreign key checks are off" {
    create_teams
    replicate
    follow 'set foreign_key_checks = 0; delete from teams where id = 1; update teams set id = 5 where id = 2;
        set foreign_key_checks = 1; delete from teams where id = 3'
    expect_rows "$TARGET" 'select * from kits order by id' '10|1 20|2'
}

@test "a key counts from the statement that adds it to the one that drops it" {
    create_teams
    db_sql "$SOURCE" 'alter table kits drop foreign key worn'
    replicate
    control "$CHANNEL" stop
    db_sql "$SOURCE" "delete from teams where id = 1; insert into teams (id) values (1);
        alter table kits add foreign key (team) references teams (id) $CASCADE; delete from teams where id = 2;
        alter table kits drop foreign key kits_ibfk_1; delete from teams where id = 3"
    control "$CHANNEL" start
    follow 'select 1'
    expect_rows "$TARGET" 'select id from kits order by id' '10 30'
}

@test "trees, rings of rows and composite binary keys are followed to their ends" {
    db_sql "$SOURCE" "create table tree (id int primary key, up int, foreign key (up) references tree (id) on delete cascade);
        insert into tree select n, nullif(n div 2, 0) from $(numbers 2000) order by n;
        insert into tree values (3000, null), (3001, 3000); update tree set up = 3001 where id = 3000;
        create table a (x binary(2) primary key);
        create table b (x binary(2), y int, primary key (x, y), foreign key (x) references a (x) $CASCADE);
        create table c (id int primary key, x binary(2), y int,
            foreign key (x, y) references b (x, y) on delete set null on update cascade);
        insert into a values (x'00ff'), (x'5c27'), (x'0000'); insert into b select x, n from a, $(numbers 300);
        insert into c select row_number() over (), x, y from b"
    replicate
    follow "delete from tree where id in (2, 13, 3000); update a set x = x'0a0d' where x = x'00ff';
        delete from a where x = x'5c27'; update b set y = y + 1000 where y < 5"
}

@test "a cascade does not touch the target's own timestamps" {
    local definitions="create table teams (id int primary key);
        create table kits (id int primary key, team int, at timestamp null on update current_timestamp,
            foreign key (team) references teams (id) $CASCADE)"
    db_sql "$SOURCE" "$definitions"
    [[ $TARGET_ENGINE != m* ]] || db_sql "$TARGET" "$definitions"
    db_sql "$SOURCE" "insert into teams values (1); insert into kits values (10, 1, '2020-01-01')"
    replicate
    follow 'update teams set id = 2'
}

@test "text keys are followed, also where a child differs from its parent in case" {
    db_sql "$SOURCE" "create table codes (k varchar(9) collate utf8mb4_general_ci primary key);
        create table uses (id int primary key, k varchar(9) collate utf8mb4_general_ci,
            foreign key (k) references codes (k) $CASCADE);
        insert into codes values ('a'), ('b'), ('it''s'); insert into uses values (1, 'a'), (2, 'b'), (3, 'it''s')"
    replicate
    follow "delete from codes where k = 'it''s'; update codes set k = 'c' where k = 'b'"
    in_one_batch "insert into uses values (4, 'A'); delete from codes where k = 'a'"
    expect_replica
    expect_rows "$TARGET" 'select * from uses' '2|c'
}

@test "a child in another case neither outlives its parent, nor is copied for another's sake" {
    db_sql "$SOURCE" "create table codes (k varchar(9) collate utf8mb4_general_ci primary key);
        create table uses (id int primary key, k varchar(9) collate utf8mb4_general_ci,
            foreign key (k) references codes (k) $CASCADE);
        insert into codes values ('ABC'), ('x'); insert into uses values (1, 'abc'), (2, 'x')"
    replicate
    follow "delete from codes where k = 'x'"
    in_one_batch "delete from codes; insert into codes values ('abc')"
    expect_replica
}

@test "a column that is computed from the child's key does not go stale" {
    db_sql "$SOURCE" 'create table teams (id int primary key); insert into teams values (1), (2);
        create table kits (id int primary key, team int, twice int as (Team * 2) virtual,
            foreign key (team) references teams (id) on delete set null);
        insert into kits (id, team) values (10, 1), (20, 2)'
    replicate
    in_one_batch 'delete from teams where id = 1'
    expect_replica
}

delete_a_team() {
    echo "insert into teams (id) values (100 + $1); delete from teams where id = 100 + $1; insert into t values ($1);"
}

@test "other tables get on while a child is copied again and again" {
    create_teams
    db_sql "$SOURCE" 'create table t (id int primary key)'
    start_channel c 'exclude = teams'
    start_applier a c
    control "$APPLIER" sync
    start_writer delete_a_team
    wait_until 60 prints 1 db_sql "$TARGET" 'select count(*) from t where id = 100'
    stop_writer
    expect_replica t kits socks
}

@test "a parent that the applier leaves out still cascades" {
    create_teams
    replicate 'exclude = teams'
    in_one_batch 'delete from teams where id = 1'
    expect_replica kits socks
    expect_rows "$TARGET" 'select id from socks order by id' '200 300'
}

@test "a cascade through a table that the applier leaves out leads to a new copy, or a stop" {
    create_teams
    replicate 'exclude = kits'
    in_one_batch 'delete from teams where id = 1'
    expect_replica teams socks

    echo 'copy = no' >>"$APPLIER/config"
    in_one_batch 'delete from teams where id = 2'
    expect_abnormal "$APPLIER" 'foreign key has changed .*socks'
}

@test "a parent that is not captured gives its descendants a gap, when it cascades" {
    create_teams
    start_channel c 'tables = socks'
    start_applier a c
    expect_match precheck "$(<"$CHANNEL/precheck")" 'gap event'
    db_sql "$SOURCE" 'update teams set n = 1; insert into teams (id) values (4)'
    expect_equal events "$(changes .op)" ''
    db_sql "$SOURCE" 'delete from teams where id = 1'
    expect_equal events "$(changes '"\(.op):\(.table)"')" gap:socks
    expect_replica socks
}

@test "cascades go by the names that rules give" {
    create_teams
    replicate "rename = $SCHEMA.kits.team -> club" "rename = $SCHEMA.kits -> $SCHEMA.outfits"
    in_one_batch 'delete from teams where id = 1; update teams set id = 5 where id = 2'
    expect_replica teams socks
    expect_rows "$TARGET" 'select id, club from outfits order by id' '20|5 30|3'
}
