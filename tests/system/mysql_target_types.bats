#!/usr/bin/env bats
# The tables that cdcfs creates on MySQL and MariaDB for another engine's.

# engines: postgres-mysql postgres-mariadb
# shellcheck source=tests/system/mysql_target.bash
source "$BATS_TEST_DIRNAME/mysql_target.bash"

@test "each type gets its counterpart, which holds its extremes, with a key and without" {
    db_sql "$SOURCE" <<'SQL'
create table bag (b bool, i2 int2, i4 int4, i8 int8, o oid, f4 real, f8 float8, n numeric, n82 numeric(8, 2),
    n70 numeric(70), above numeric(3, -2), below numeric(2, 5), m money, t text, v varchar(9), c char(3), y bytea,
    j json, jb jsonb, d date, tm time, tz timetz, ts timestamp, at timestamptz, iv interval, u uuid, a int[]);
alter table bag replica identity full;
insert into bag values
    (true, 32767, 2147483647, 9007199254740993, 4294967295, 3.4028235e38, -0.30000000000000004,
     123456789012345678901.000000010, 999999.99, 1e69, 99900, 0.00099, 92233720368547758.07, E'🚀''\\"\n ',
     'q ', 'a', '\x00275cff', '{"a": 1,  "a": 2}', '{"ref": 7000000000000000001}', '9999-12-31', '24:00',
     '08:00+02', '0001-01-01 00:00:00.000001', '2025-10-26 00:30+00', null, gen_random_uuid(), '{1,NULL}'),
    (false, -32768, -2147483648, -9223372036854775808, 0, 1.17549435e-38, 5e-324, 'NaN', -0.05, 0, 0, 0, -0.05, '', '',
     '', '', 'null', '"null"', '0001-01-01', '00:00', '08:00-02', '9999-12-31 23:59:59.999999',
     '2025-10-26 01:30+00', null, gen_random_uuid(), '{}');
insert into bag (f4) values (null), (0.1), (1e-45);
create table t as select row_number() over () as id, * from bag;
alter table t add primary key (id);
SQL
    replicate
    expect_types bag 'tinyint(1)' smallint int bigint 'int unsigned' float double longtext 'decimal(8,2)' \
        longtext 'decimal(5,0)' 'decimal(5,5)' 'decimal(19,2)' longtext 'varchar(9)' 'varchar(3)' longblob \
        longtext longtext date 'time(6)' 'varchar(24)' 'datetime(6)' 'datetime(6)' longtext 'varchar(36)' longtext
    expect_replica
    in_one_batch 'insert into t select 10 + row_number() over (), * from bag' \
        'update t set i4 = i4 / 2' 'update bag set i4 = coalesce(i4 / 2, 1)'
    expect_replica
    db_sql "$SOURCE" 'update t set id = -id' 'delete from bag where b is not null'
    expect_replica
    expect_rows "$TARGET" "select m, n, at, jb is null from t where id = -1" \
        '92233720368547758.07|123456789012345678901.000000010|2025-10-26 00:30:00.000000|0'
}

@test "F44: keys stay apart, however long and however alike" {
    db_sql "$SOURCE" <<'SQL'
create table short (k varchar(9) primary key, n int);
create table long (k text primary key, n int);
create table wide (k varchar(2000) primary key, n int);
create table parts (k text, b bytea, d numeric, f real, at timestamptz, n int, primary key (at, k, b, d, f));
insert into short values ('q', 1), ('Q', 2), ('q ', 3);
insert into long select repeat('é', 1000) || k, n from short union table short;
insert into wide table long;
insert into parts select k, convert_to(k, 'utf8'), 1.50, 0.1, '2020-01-01', n from long;
SQL
    replicate
    for table in short long wide parts; do
        echo "update $table set n = n + 10; delete from $table where n = 12;
            update $table set k = k || 'x' where n = 11;"
    done | in_one_batch
    db_sql "$SOURCE" "insert into long values (repeat('é', 1000) || 'q', 4)"
    expect_replica
    expect_rows "$TARGET" "select * from wide where k = 'q '" 'q |13'
}

@test "a key of more columns than an index takes, and rows wider than the server's limits" {
    db_sql "$SOURCE" "create table many ($(seq -s ' ' -f 'k%g int default 0,' 20) primary key ($(seq -s , -f k%g 20)))" \
        'insert into many (k20) values (1), (2)' \
        "create table wide (id varchar(700) primary key $(seq -s ' ' -f ", a%g varchar(9000) default repeat('🚀', 9000)" 3)
            $(seq -s ' ' -f ", b%g varchar(60) default repeat('🚀', 60)" 60))" "insert into wide values ('a')"
    replicate
    db_sql "$SOURCE" 'update many set k20 = 3 where k20 = 1' "insert into wide values ('b')"
    expect_replica
}

@test "an update that omits a large value keeps it in a NOT NULL column" {
    db_sql "$SOURCE" 'create table t (id int primary key, n int, body text not null)' \
        'alter table t alter body set storage external' \
        "insert into t values (1, 0, repeat('a', 9000)), (2, 0, repeat('b', 9000))"
    replicate
    in_one_batch "insert into t values (3, 0, repeat('c', 9000))" 'update t set n = 1'
    expect_replica
}

@test "names stay data, and those that the server cannot have are refused" {
    db_sql "$SOURCE" 'create table n ("a`b'\''; %s\" int primary key, n int, "select" text, cdcfs_key_hash int)' \
        'create table "x`; y" (k text primary key, cdcfs_key_hash int)' \
        'insert into n values (1, 0), (2, 0)' "insert into \"x\`; y\" values ('a', 1)"
    replicate
    in_one_batch 'update n set n = 1' "update \"x\`; y\" set k = 'b'"
    expect_replica
    db_sql "$SOURCE" 'create table twins (id int primary key, a int, "A" int)' 'insert into twins values (1)'
    expect_abnormal "$APPLIER" 'a and A are the same name' rename
    create "$APPLIER" 'channel = c' 'target = target' "rename = public.twins.A -> $(printf 'a%.0s' {1..65})"
    run ! control "$APPLIER" restart
    expect_error "$APPLIER" 'at most 64 characters'
}
