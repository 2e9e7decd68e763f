#!/usr/bin/env bats
# Values keep their meaning in events and on a target, whatever the servers' defaults.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

setup() {
    common_setup
    set_defaults "$SOURCE" "datestyle = 'SQL, DMY'" "timezone = 'Asia/Kathmandu'" \
        'intervalstyle = sql_standard' 'bytea_output = escape' 'extra_float_digits = -5'
    set_defaults "$TARGET" "datestyle = 'German'" "timezone = 'America/St_Johns'" \
        'intervalstyle = postgres_verbose' 'array_nulls = off' 'xmloption = document' \
        'standard_conforming_strings = off' 'extra_float_digits = -9'
    pg_sql "$SOURCE" <<'SQL'
create schema kinds;
create type kinds.mood as enum ('sad', '', 'it''s "ok"');
create domain kinds.positive as bigint check (value > 0);
create domain kinds.small as kinds.positive check (value < 100);
create domain kinds.price as numeric(6,2);
create domain kinds.flags as boolean[];
create type kinds.pair as (n kinds.small, label text, mood kinds.mood);
create type kinds.span as range (subtype = float8);
SQL
}

set_defaults() {
    local setting
    for setting in "${@:2}"; do
        echo "alter database ${1#*/} set $setting;"
    done | pg_sql "$1"
}

# each_value FORMAT: prints FORMAT for each line of values.txt, with NAME, TYPE, LITERAL and JSON.
each_value() {
    awk -F ' ¦ ' -v version="$(server_version)" -v format="$1" '/^[0-9]/ && $1 <= version {
        field["NAME"] = "c" NR; field["TYPE"] = $2; field["LITERAL"] = $3; field["JSON"] = $4
        for (rest = format; match(rest, /NAME|TYPE|LITERAL|JSON/); rest = substr(rest, RSTART + RLENGTH))
            printf "%s%s", substr(rest, 1, RSTART - 1), field[substr(rest, RSTART, RLENGTH)]
        print rest
    }' "$BATS_TEST_DIRNAME/values.txt"
}

# Makes `keyed` and `keyless` with a column for each value, and `kinds.sample` with the values.
create_tables() {
    pg_sql "$SOURCE" "create table keyed (id int primary key $(each_value ', NAME TYPE'))" \
        'create table keyless (like keyed)' 'alter table keyless replica identity full' \
        'create unlogged table kinds.sample (like keyed)' \
        "insert into kinds.sample values (1 $(each_value ', LITERAL'))" \
        'insert into keyed table kinds.sample' 'insert into keyless table kinds.sample'
}

# insert_sample TABLE ID
insert_sample() {
    echo "insert into $1 select $2 $(each_value ', NAME') from kinds.sample;"
}

# Each statement's values must reach the target in another way: written, assigned, or matched.
change_tables() {
    local table
    for table in keyed keyless; do
        insert_sample "$table" 2
        echo "update $table set id = id $(each_value ', NAME = s.NAME')
                from (select 0 $(each_value ', NAME') from kinds.sample) s where id = 3;
            delete from $table where id = 4;"
    done
}

expect_values_replicated() {
    pg_sql "$SOURCE" "$(insert_sample keyed 4) $(insert_sample keyless 4)" \
        'insert into keyed values (3)' 'insert into keyless values (3)'
    expect_replica
    change_tables | in_one_batch
    expect_replica
    control "$APPLIER" verify
}

@test "every type has its exact JSON, in new and in old rows" {
    create_tables
    start_channel c
    pg_sql "$SOURCE" "$(insert_sample keyed 2)" 'delete from keyless'
    expect_equal ops "$(changes .op)" 'insert delete'
    diff <(each_value '"NAME":JSON' | sed p | sort) <(
        sed -E 's/\}(,"after":null)?\}$//; s/,("c[0-9]+":)/\n\1/g' "$CHANNEL/history" | grep '^"c' | sort
    )
}

@test "every type reaches the target by copy and in sets" {
    create_tables
    replicate
    pg_expect_same "$SOURCE" "$TARGET"
    expect_values_replicated
    local types="select format_type(atttypid, atttypmod) from pg_attribute
        where attrelid = 'keyed'::regclass and attnum > 0 order by attnum"
    diff <(pg_sql "$SOURCE" "$types") <(pg_sql "$TARGET" "$types")
}

@test "every type reaches the target row by row" {
    create_tables
    replicate
    force_row_by_row "$TARGET" keyed keyless
    control "$APPLIER" restart
    expect_values_replicated
    expect_rows "$TARGET" 'select count(*) from fired' 10
}

@test "keys of many types find their row and no other" {
    local table=0 type one other
    while IFS='|' read -r type one other; do
        table=$((table + 1))
        echo "create table t$table (k $type primary key, n int);
            insert into t$table values ($one, 0), ($other, 0);" >&4
        echo "update t$table set n = 1 where k = $one;" >&5
        echo "delete from t$table where k = $other;" >&5
    done 4>"$SANDBOX/create.sql" 5>"$SANDBOX/change.sql" <<'KEYS'
bigint|9007199254740992|9007199254740993
numeric|'NaN'|0.10
real|'0.1'|'NaN'
char(3)|'ab'|'a'
text|'q'|'q '
bit(2)|'10'|'11'
bytea|'\x00'|''
money|'1000.01'|'1000.02'
timestamptz|'2025-10-26 00:30+00'|'2025-10-26 01:30+00'
interval|'P-1DT1H'|'P-1DT-1H'
inet|'192.0.2.1'|'192.0.2.1/24'
jsonb|'null'|'"null"'
integer[]|'{1,NULL}'|'[0:1]={1,NULL}'
int4range|'empty'|'[1,2)'
kinds.mood|'sad'|''
kinds.small|1|2
kinds.pair|'(1,,sad)'::kinds.pair|'(1,"",sad)'::kinds.pair
KEYS
    pg_sql "$SOURCE" <"$SANDBOX/create.sql"
    replicate
    in_one_batch <"$SANDBOX/change.sql"
    control "$APPLIER" sync
    diff <(seq -f '%g|1' "$table") <(seq "$table" | sed 's/.*/select &, n from t&;/' | pg_sql "$TARGET")
}

@test "a keyless table tells apart values that compare as equal" {
    pg_sql "$SOURCE" 'create table t (n numeric, f float8, i interval, b box)' \
        'alter table t replica identity full' \
        "insert into t values (1.0, 0, 'P1D', '0,0,1,4'), (1.00, 0, 'P1D', '0,0,1,4'),
            (1.0, '-0', 'P1D', '0,0,1,4'), (1.0, 0, 'PT24H', '0,0,1,4'), (1.0, 0, 'P1D', '0,0,2,2')"
    replicate
    pg_sql "$SOURCE" "delete from t where ctid <> '(0,1)' and ctid <> '(0,2)'"
    expect_replica
    pg_sql "$SOURCE" 'delete from t where scale(n) = 2'
    expect_replica
}

@test "a LATIN1 source gives UTF-8" {
    pg_sql source "create database latin encoding 'LATIN1' template template0"
    connect source source/latin
    pg_sql source/latin 'create table "café" ("clé" text primary key)' "insert into \"café\" values ('ÿ')"
    replicate
    pg_sql source/latin "insert into \"café\" values ('Größe')"
    expect_equal events "$(changes '[.table, .after]')" '["café",{"clé":"Größe"}]'
    control "$APPLIER" sync
    pg_expect_same source/latin "$TARGET"
}

@test "a LATIN1 target stops at what it cannot hold" {
    pg_sql target "create database latin encoding 'LATIN1' template template0"
    connect target target/latin
    pg_sql "$SOURCE" 'create table t (word text primary key)' "insert into t values ('é')"
    replicate
    pg_sql "$SOURCE" "insert into t values ('€')"
    expect_abnormal "$APPLIER" public.t LATIN1
    expect_rows target/latin 'table t' é
}

@test "an SQL_ASCII source stops at a value that is not UTF-8, until skip-gap" {
    pg_sql source "create database bytes encoding 'SQL_ASCII' template template0"
    connect source source/bytes
    pg_sql source/bytes 'create table t (word text primary key)'
    start_channel c
    expect_match precheck "$(<"$CHANNEL/precheck")" 'note.*SQL_ASCII'
    pg_sql source/bytes "insert into t values (E'\\xff')"
    expect_abnormal "$CHANNEL" UTF-8 skip-gap
    control "$CHANNEL" skip-gap
    pg_sql source/bytes "insert into t values ('é')"
    expect_equal events "$(changes '.after.word // .op')" 'gap é'
}

@test "values of many megabytes pass whole" {
    pg_sql "$SOURCE" 'create table t (id int primary key, words text, bytes bytea)' \
        "insert into t values (1, repeat(E'é\\n', 1000000), decode(repeat('00ff5c', 1000000), 'hex'))"
    replicate
    pg_sql "$SOURCE" 'insert into t select 2, words, bytes from t'
    expect_replica
    expect_rows "$SOURCE" 'select md5(words), md5(bytes) from t where id = 2' "$(
        jq -j .after.words "$CHANNEL/history" | md5sum | cut -c -32
    )|$(jq -r .after.bytes "$CHANNEL/history" | base64 -d | md5sum | cut -c -32)"
}

@test "names and values that look like SQL, JSON or formats stay data" {
    local table='"s""; drop schema public; --"."t'\''); %s%n $$ \ ."'
    pg_sql "$SOURCE" <<SQL
create schema "s""; drop schema public; --";
create type "e'"" %s" as enum ('''); --');
create table $table ("k"", \$1" text primary key, U&"line\000Abreak" "e'"" %s", "select" text);
insert into $table values ('copied', '''); --', '\');
SQL
    connect target "$TARGET" "apply_position_schema = p\"'%s"
    replicate "source_id = it's %s \\"
    in_one_batch "insert into $table values ('''; delete from t; --', null, '\"}%n')" \
        "update $table set \"select\" = '\$2' where \"select\" = '\\'"
    expect_replica "$table"
    diff - <(jq -c '.schema, .table, .after' "$CHANNEL/history" | head -n 3) <<'JSON'
"s\"; drop schema public; --"
"t'); %s%n $$ \\ ."
{"k\", $1":"'; delete from t; --","line\nbreak":null,"select":"\"}%n"}
JSON
    pg_sql "$SOURCE" "update $table set \"k\"\", \$1\" = \"k\"\", \$1\" || '!'"
    expect_replica "$table"
    pg_sql "$SOURCE" "truncate $table"
    expect_replica "$table"
    expect_rows "$TARGET" "select source_id from \"p\"\"'%s\".${POSITION_TABLE#grdl.}" "it's %s \\"
}
