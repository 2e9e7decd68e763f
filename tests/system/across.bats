#!/usr/bin/env bats
# From MySQL and MariaDB into PostgreSQL: the types that are created, and values that do not fit.

# engines: mysql-postgres mariadb-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

# on_source SQL...: runs it there, in a mode that takes any date.
on_source() {
    db_sql "$SOURCE" "set sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'" "$@"
}

# on_target SQL...: runs it in the schema that the source's tables go to.
on_target() {
    db_sql "$TARGET" "create schema if not exists $SCHEMA" "set search_path = $SCHEMA" "$@"
}

# follow_hint ROW COLUMN: expects a stop at that value, and pastes the rule that `error` offers.
follow_hint() {
    wait_until 30 grep -q "{\"id\":$1} of .*column $2 " "$APPLIER/error" || fail "$(<"$APPLIER/error")" ||
        return 1
    local rule
    rule=$(grep -o 'set = .*' "$APPLIER/error") && echo "$rule" >>"$APPLIER/config" &&
        control "$APPLIER" restart
}

# misfit SOURCE_TYPE TARGET_TYPE GOOD BAD ROWS: the value BAD stops the copy, and in another table the
# stream; after the hints have been followed, both have ROWS. With no TARGET_TYPE they are created.
misfit() {
    local table
    for table in copied streamed; do
        on_source "create table $table (id int primary key, v $1)"
        [[ ! $2 ]] || on_target "create table $table (id int primary key, v $2)"
    done
    on_source "insert into copied values (1, $3), (2, $4)"
    start_channel c
    start_applier a c
    follow_hint 2 v
    control "$APPLIER" sync
    on_source "insert into streamed values (1, $3)" "insert into streamed values (2, $4)"
    follow_hint 2 v
    control "$APPLIER" sync
    expect_rows "$TARGET" "select v from $SCHEMA.copied order by id" "$5"
    expect_rows "$TARGET" "select v from $SCHEMA.streamed order by id" "$5"
}

@test "created columns have the narrowest type that holds every value" {
    local source target one other number=0 columns='' types=() ones='' others=''
    while IFS='|' read -r source target one other; do
        columns+=", c$((++number)) $source" types+=("$target") ones+=", $one" others+=", $other"
    done <<'TYPES'
tinyint unsigned|smallint|0|254
smallint unsigned|integer|0|65535
mediumint|integer|-8388608|-2
int unsigned|bigint|0|4294967294
bigint|bigint|-9223372036854775808|9007199254740993
bigint unsigned|numeric(20,0)|0|18446744073709551614
year|smallint|0|2155
bit(64)|numeric(20,0)|0|0xffffffffffffffff
decimal(30,9)|numeric(30,9)|-0.5|123456789012345678901.000000010
float|real|0.1|-3.4e38
double|double precision|5e-324|1.7976931348623157e308
date|date|'0001-01-01'|'9999-12-31'
time(3)|interval(3)|'-00:00:00.5'|'838:59:59'
datetime|timestamp(0) without time zone|'2025-03-30 02:30:00'|'1000-01-01'
timestamp(6) null|timestamp with time zone|'1970-01-01 00:00:01'|'2038-01-19 03:14:07.999999'
char(3)|character varying(3)|''|'żż'
varchar(5)|character varying(5)|'a\\b\t '|'🚀'
text|text|'\\N'|'\n'
enum('a','bc')|character varying(2)|'a'|'bc'
varbinary(3)|bytea|''|0x00ff5c
TYPES
    on_source "create table t (id int primary key $columns) charset utf8mb4" \
        "insert into t values (1 $ones), (2 $others)" 'create table keyless as select * from t'
    replicate
    expect_rows "$TARGET" "select format_type(atttypid, atttypmod) from pg_attribute
        where attrelid = '$SCHEMA.t'::regclass and attnum > 1 order by attnum" "${types[*]}"
    expect_replica
    in_one_batch 'insert into keyless select * from t' 'delete from keyless limit 3' 'update t set id = id + 2'
    expect_replica
}

@test "an existing table may have other types that hold the values" {
    on_source 'create table t (id decimal(5,2) primary key, yes bool, code char(5), doc json, u char(36),
        at timestamp null, mood enum("sad", "ok"), lap time)' 'create table keyless as select * from t'
    on_target "create type mood as enum ('ok', 'sad')" 'create table t (id int primary key, yes boolean,
        code char(5), doc jsonb, u uuid, at timestamp, mood mood, lap time)' 'create table keyless (like t)'
    local rest="'ab', '{\"ref\": 7000000000000000001}', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
        '2025-10-26 01:30:00', 'sad', '24:00:00'"
    on_source "insert into t values (1, true, $rest), (2, false, $rest), (3, null, $rest)" \
        'insert into keyless select * from t'
    replicate
    local table
    for table in t keyless; do
        in_one_batch "update $table set yes = false where id = 1" "delete from $table where id = 2" \
            "insert into $table values (5, true, $rest)" "update $table set id = 4 where id = 3"
        control "$APPLIER" sync
        expect_rows "$TARGET" "select id, yes from $SCHEMA.$table order by id" '1|f 4| 5|t'
        expect_rows "$TARGET" "select distinct code, doc->'ref', at, mood, lap from $SCHEMA.$table" \
            'ab   |7000000000000000001|2025-10-26 01:30:00|sad|24:00:00'
    done
}

@test "a type that would change a value's meaning is refused" {
    on_source 'create table t (id int primary key, flags bit(8))'
    on_target 'create table t (id int primary key, flags bit varying)'
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused EINVAL "$APPLIER/control" start
    expect_error "$APPLIER" 't.flags is bit varying' 'TYPE smallint'
}

@test "JSON's null is not SQL's" {
    on_source 'create table t (id int primary key, doc json)' \
        "insert into t values (1, null), (2, 'null'), (3, '\"null\"')"
    replicate
    on_source 'insert into t select id + 3, doc from t'
    control "$APPLIER" sync
    expect_rows "$TARGET" "select doc from $SCHEMA.t order by id" ' null "null"  null "null"'
}

@test "F19: instants in the repeated autumn hour stay apart, whatever the servers' zones" {
    pg_sql target "alter database ${TARGET#*/} set timezone = 'Europe/Berlin'"
    on_source "create table t (ts timestamp primary key default '2000-01-01', wall datetime)" \
        "insert into t values ('2025-10-26 00:30:00', '2025-03-30 02:30:00')"
    replicate
    on_source "set time_zone = '+01:00'" "insert into t values ('2025-10-26 02:30:00', '2025-10-26 02:30:00')"
    control "$APPLIER" sync
    expect_rows "$TARGET" "select extract(epoch from ts)::int, wall from $SCHEMA.t order by ts" \
        '1761438600|2025-03-30 02:30:00 1761442200|2025-10-26 02:30:00'
}

@test "F20: a zero date stops the applier, and its rule leaves an early year alone" {
    misfit 'date not null' '' "'0008-07-06'" "'2019-05-00'" '0008-07-06 1970-01-01'
    on_source "insert into streamed values (3, '0000-00-00'), (4, '2019-02-31'), (5, '0000-01-01')"
    control "$APPLIER" sync
    expect_rows "$TARGET" "select count(*) from $SCHEMA.streamed where v = '1970-01-01'" 4
}

@test "F20: a zero timestamp stops it" {
    misfit 'timestamp null' timestamp "'2020-01-02 03:04:05'" 0 '2020-01-02 03:04:05 '
}

@test "a NUL stops it" {
    misfit text '' "'a b'" "'a\\0b'" 'a b ab'
}

@test "blanks past a narrower text stop it" {
    misfit 'varchar(9)' 'varchar(2)' "'a '" "'ab  '" 'a  ab'
}

@test "F15: a number past a narrower integer stops it" {
    misfit 'bigint unsigned' bigint 9223372036854775807 18446744073709551614 '9223372036854775807 '
}

@test "digits that a decimal would round stop it" {
    misfit 'decimal(6,2)' 'numeric(4,1)' 19.90 19.95 '19.9 20.0'
}

@test "digits that a timestamp would round stop it" {
    misfit 'datetime(6)' 'timestamp(0)' "'2020-01-02'" "'2020-12-31 23:59:59.5'" \
        '2020-01-02 00:00:00 2020-12-31 23:59:59'
}

@test "a negative time stops it" {
    misfit time time "'24:00:00'" "'-01:00:00'" '24:00:00 '
}

@test "a null for a column that takes none stops it" {
    misfit int 'int not null' 5 null '5 0'
}

@test "a label that the target's enum lacks stops it" {
    on_target "create type mood as enum ('ok', 'sad')"
    misfit "enum('sad', 'glad')" mood "'sad'" "'glad'" 'sad '
}

@test "F44: keys that collide on the target stop the copy and the stream" {
    on_source 'create table t (k varchar(9) collate utf8mb4_bin primary key, n int)' \
        "insert into t values ('q', 1), ('Q', 2)"
    on_target 'create table t (k text primary key, n int)' 'create unique index loose on t (lower(k))'
    start_channel c
    start_applier a c
    expect_abnormal "$APPLIER" "$SCHEMA.t" loose
    on_source "delete from t where k = 'Q'"
    expect_replica
    on_source "insert into t values ('Q', 3)"
    expect_abnormal "$APPLIER" '\{"k":"Q"\}' loose
    expect_rows "$TARGET" "table $SCHEMA.t" 'q|1'
    on_target 'drop index loose'
    expect_replica
}

@test "a name that PostgreSQL would cut is refused until it is renamed" {
    local long
    long=$(printf 'n%.0s' {1..64})
    on_source "create table t (id int primary key, $long int)" 'insert into t values (1, 2)'
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused ENAMETOOLONG "$APPLIER/control" start
    expect_error "$APPLIER" "$long" rename
    start_applier a c "rename = $SCHEMA.t.$long -> n"
    control "$APPLIER" sync
    expect_rows "$TARGET" "select n from $SCHEMA.t" 2
}

# bats test_tags=mariadb-postgres
@test "a column that is named like one of PostgreSQL's own is refused until it is renamed" {
    on_source 'create table t (id int primary key, xmin int)' 'insert into t values (1, 2)'
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused EINVAL "$APPLIER/control" start
    expect_error "$APPLIER" 'a column named xmin' rename
    start_applier a c "rename = $SCHEMA.t.xmin -> x_min"
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select x_min from t' 2
}

@test "a column that cascades find rows by gets an index" {
    on_source 'create table teams (id int primary key)' 'create table kits (id int primary key, team int,
        foreign key (team) references teams (id) on delete cascade)'
    replicate
    expect_rows "$TARGET" "select count(*) from pg_indexes where tablename = 'kits' and indexdef ~ '[(]team[)]'" 1
}
