#!/usr/bin/env bats
# An applier follows the source's schema, in order with the rows.

# engines: postgres-postgres postgres-sqlite mariadb-mariadb mysql-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/schema_changes.bash
source "$BATS_TEST_DIRNAME/schema_changes.bash"

@test "columns come, grow and go between rows, without a new copy" {
    replicate_goods
    db_sql "$TARGET" "update goods set label = 'mine' where id = 1"
    in_one_batch 'alter table goods add note varchar(5)' "insert into goods values (3, 30, 'c', 'new')" \
        "$(retype goods note 'varchar(20)')" "update goods set note = 'a longer one' where id = 2" \
        "$(allow_null goods cost int)" "insert into goods values (4, null, 'd', null)" \
        'alter table goods drop column cost' "insert into goods values (5, 'e', 'last')"
    control "$APPLIER" sync
    expect_columns goods 'id label note'
    expect_rows "$TARGET" "select id, label, coalesce(note, '-') from goods order by id" \
        '1|mine|- 2|b|a longer one 3|c|new 4|d|- 5|e|last'
}

@test "each kind of change is followed live" {
    local step
    replicate_goods
    while read -r step; do
        echo "$step"
        db_sql "$SOURCE" "$step"
        expect_mirror
    done < <(migration)
}

@test "the same from a backlog, and with kills" {
    local step
    replicate_goods
    migration | head -n 7 | in_one_batch
    expect_mirror
    while read -r step; do
        db_sql "$SOURCE" "$step"
        sleep "0.0$((RANDOM % 10))"
        mount_kill_and_start
    done < <(migration | tail -n +8)
    cd "$MNT"
    expect_mirror
}

# bats test_tags=postgres-postgres
@test "the same from a role that is no superuser, where no event has a statement" {
    local step
    new_role "$SOURCE" replication
    create connections/source "url = $ROLE_URL"
    pg_sql "$SOURCE" "alter database ${SOURCE#*/} set role = $ROLE"
    replicate_goods
    while read -r step; do
        echo "$step"
        db_sql "$SOURCE" "$step"
        expect_mirror
    done < <(migration)
    expect_equal statements "$(jq -s 'map(.sql // empty) | length' "$CHANNEL/history")" 0
}

@test "F23: rows from before a new column get its default of that time" {
    db_sql "$SOURCE" 'create table plans (id int primary key)' 'insert into plans values (1)'
    replicate
    in_one_batch 'insert into plans values (2)' 'alter table plans add column quota int default 40' \
        'alter table plans alter column quota set default 50' 'insert into plans values (3, null), (4, default)'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id, coalesce(quota, -1) from plans order by id' '1|40 2|40 3|-1 4|50'
}

@test "F25: a renamed column keeps its values, and the target's index on it" {
    local -A rename=(
        [postgres]='alter table goods rename column cost to net'
        [mysql]='ALTER /* step 4 */ TABLE goods /*!50100 RENAME COLUMN cost TO net */'
    )
    rename[mariadb]="SET STATEMENT lock_wait_timeout=5 FOR ${rename[mysql]}"
    replicate_goods
    db_sql "$TARGET" 'create unique index by_cost on goods (cost)'
    db_sql "$SOURCE" "${rename[$SOURCE_ENGINE]}" "insert into goods values (3, 30, 'c')"
    expect_mirror
    expect_columns goods 'id label net'
    run ! db_sql "$TARGET" "insert into goods values (4, 30, 'd')"
}

@test "F26: a table that an online schema change swaps in is copied into the same table" {
    local swap='rename table goods to _goods_old, _goods_new to goods'
    [[ $SOURCE_ENGINE != postgres ]] ||
        swap='begin; alter table goods rename to _goods_old; alter table _goods_new rename to goods; commit'
    create_goods
    start_channel c "tables = $SCHEMA.goods"
    start_applier a c
    control "$APPLIER" sync
    db_sql "$TARGET" 'create unique index by_cost on goods (cost)'
    db_sql "$SOURCE" 'create table _goods_new (id int primary key, bin int default 9, cost int not null)' \
        'insert into _goods_new (id, cost) select id, cost from goods' "$swap" 'drop table _goods_old' \
        'insert into goods values (3, 3, 30)'
    expect_mirror
    expect_rows "$TARGET" 'select id, bin, cost from goods order by id' '1|9|10 2|9|20 3|3|30'
    run ! db_sql "$TARGET" 'insert into goods (id, cost) values (4, 30)'
}

# bats test_tags=postgres-postgres, postgres-sqlite
@test "F27: a new type that rewrites the values" {
    db_sql "$SOURCE" 'create table rates (id int primary key, v numeric(8,2))' 'insert into rates values (1, 1.25)'
    replicate
    db_sql "$SOURCE" 'alter table rates alter v type bigint using v * 100' 'insert into rates values (2, 300)'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id, v from rates order by id' '1|125 2|300'
}

# bats test_tags=mariadb-mariadb, mysql-postgres
@test "F28: rows that go with their partition go on the target" {
    db_sql "$SOURCE" 'create table visits (id int primary key) partition by range (id) (partition pa values
        less than (100), partition pb values less than (200), partition pc values less than maxvalue)' \
        'insert into visits values (50), (150), (250)'
    replicate
    db_sql "$SOURCE" 'alter table visits drop partition pa' 'alter table visits truncate partition pb'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id from visits' 250
}

@test "keep leaves a dropped column and table, and copies anew when their names come back" {
    db_sql "$SOURCE" 'create table other (id int primary key)' 'insert into other values (1)'
    replicate_goods 'ddl = keep'
    db_sql "$SOURCE" 'alter table goods drop column cost' "insert into goods values (3, 'c')" 'drop table other'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id, coalesce(cost, -1) from goods order by id' '1|10 2|20 3|-1'
    expect_rows "$TARGET" 'select id from other' 1
    db_sql "$SOURCE" 'alter table goods add cost varchar(9)' "insert into goods values (4, 'd', 'dear')" \
        'create table other (id int primary key, n int)' 'insert into other values (2, 2)'
    expect_mirror
}

@test "ignore alters nothing, but creates a new table" {
    replicate_goods 'ddl = ignore'
    db_sql "$SOURCE" 'create table other (id int primary key)' 'insert into other values (1)' \
        'alter table goods drop column label'
    expect_replica other
    db_sql "$SOURCE" 'drop table other' 'alter table goods add n int' 'insert into goods values (3, 30, 1)'
    expect_abnormal "$APPLIER" 'ALTER TABLE .* ADD COLUMN'
    expect_columns goods 'cost id label'
    db_sql "$TARGET" 'alter table goods add n int'
    wait_until 60 prints 3 db_sql "$TARGET" 'select count(*) from goods'
    expect_rows "$TARGET" 'select id from other' 1
}

@test "stop sticks at a ddl event until it is skipped" {
    replicate_goods 'ddl = stop'
    db_sql "$SOURCE" "insert into goods values (3, 30, 'c')" 'alter table goods add n int' \
        "insert into goods values (4, 40, 'd', 1)"
    expect_abnormal "$APPLIER" 'goods has been altered' skip
    expect_rows "$TARGET" 'select max(id) from goods' 3
    expect_columns goods 'cost id label'
    db_sql "$TARGET" 'alter table goods add n int'
    control "$APPLIER" "skip $(status_of "$APPLIER" stuck_trx)"
    expect_mirror
}

@test "with copy = no, a change that needs a copy stops and leaves the rows" {
    replicate_goods
    create "$APPLIER" 'channel = c' 'target = target' 'copy = no'
    control "$APPLIER" restart
    db_sql "$SOURCE" "$(rekey goods 'id, cost')"
    expect_abnormal "$APPLIER" 'only a new copy' skip
    expect_rows "$TARGET" 'select count(*) from goods' 2
}

@test "a table that two appliers share gains columns, and loses none" {
    create_goods
    replicate 'tag = shard: 1'
    start_applier b c 'tag = shard: 2'
    control graphs/g/appliers/b sync
    control graphs/g/appliers/b stop
    db_sql "$SOURCE" "insert into goods values (3, 30, 'c')" 'alter table goods drop column cost' \
        'alter table goods rename column label to title' "insert into goods values (4, 'd')"
    control "$APPLIER" sync
    expect_columns goods 'cost id label shard title'
    expect_rows "$TARGET" 'select cost, label from goods where shard = 2 order by id' '10|a 20|b'
    control graphs/g/appliers/b start
    control graphs/g/appliers/b sync
    expect_rows "$TARGET" 'select title, count(*) from goods group by title order by 1' 'a|2 b|2 c|2 d|2'
}

@test "a new label of an enum flows" {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        db_sql "$SOURCE" "create type mood as enum ('sad')" 'create table t (id int primary key, m mood)' \
            "insert into t values (1, 'sad')"
        replicate
        db_sql "$SOURCE" "update t set id = 0" "alter type mood add value 'it''s fine' before 'sad'"
    else
        db_sql "$SOURCE" "create table t (id int primary key, m enum('sad'))" "insert into t values (1, 'sad')"
        replicate
        db_sql "$SOURCE" "alter table t modify m enum('sad', 'it''s fine')"
    fi
    db_sql "$SOURCE" "insert into t values (2, 'it''s fine')"
    expect_mirror
    [[ $PAIR != postgres-postgres ]] || expect_rows "$TARGET" 'select id from t order by m' '2 0'
}
