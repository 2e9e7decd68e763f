#!/usr/bin/env bats
# What an applier must not drop or erase.

# engines: postgres-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

create_t() {
    db_sql "$SOURCE" 'create table t (id int primary key, n int); insert into t values (1, 1), (2, 2)'
}

@test "a table that the channel no longer captures outlives its drop" {
    create_t
    db_sql "$SOURCE" 'create table other (id int primary key)'
    replicate
    echo 'exclude = t' >>"$CHANNEL/config"
    control "$CHANNEL" reload
    db_sql "$SOURCE" 'drop table t'
    expect_replica other
    expect_rows "$TARGET" 'select id from t order by id' '1 2'
}

@test "a gap does not erase the rows that ops has kept" {
    create_t
    replicate 'ops = insert, update'
    db_sql "$SOURCE" 'delete from t where id = 1' 'alter table t add m int default 5'
    expect_abnormal "$APPLIER" 'copy = merge'
    echo 'copy = merge' >>"$APPLIER/config"
    control "$APPLIER" restart
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id, m from t order by id' '1| 2|5'
}

@test "an old ddl event does not drop a column that the target has got from a later dump" {
    create_t
    start_channel c
    db_sql "$SOURCE" 'create index on t (n)' 'alter table t add a int' 'alter table t add b int'
    control "$CHANNEL" sync
    db_sql "$TARGET" 'create table t (id int primary key, n int, a int, b int); insert into t values (1, 1, 7, 8)'
    start_applier a c 'copy = no'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'table t' '1|1|7|8'
}

@test "a retired shard's rows outlive the last shard's drop" {
    create_t
    replicate 'tag = shard: 1'
    db_sql "$TARGET" 'insert into t (id, n, shard) values (1, 9, 2)'
    db_sql "$SOURCE" 'drop table t'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select n, shard from t' '9|2'
}

@test "the tables of the first release's appliers are followed without a new copy" {
    create_t
    replicate
    control "$APPLIER" stop
    db_sql "$TARGET" "update ${POSITION_TABLE/APPLY_POSITION/COPY_STATE} set log_id = left(log_id, 16)" \
        'insert into t values (9, 9)'
    db_sql "$SOURCE" 'alter table t add m int' 'insert into t values (3, 3, 3)'
    control "$APPLIER" start
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id, m from t order by id' '1| 2| 3|3 9|'
}
