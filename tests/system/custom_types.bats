#!/usr/bin/env bats
# PostgreSQL's composites, domains, enums and extensions, as they change or differ on the target.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

# while_stopped SQL...: the channel reads the statements only after the last.
while_stopped() {
    control "$CHANNEL" stop && pg_sql "$SOURCE" "$@" && control "$CHANNEL" start
}

@test "nested types and extensions are created, and their keys find rows" {
    pg_sql "$SOURCE" <<'SQL'
create extension hstore; create extension citext;
create type mood as enum ('sad', 'glad');
create type inner_pair as (f float8, moods mood[]);
create type outer_pair as (one inner_pair, many inner_pair[]);
create table t (k outer_pair primary key, v outer_pair[], ranges int8range[]);
create table words (k citext primary key, h hstore);
insert into t select (p, array[p, null])::outer_pair, null, '{"[1,2]",NULL}'
    from (values ((1, '{sad,NULL}')::inner_pair), ((null, '{}')::inner_pair)) given (p);
insert into words values ('a', 'a=>NULL'), ('b', '');
SQL
    replicate
    in_one_batch 'update t set v = array[k, null]' 'delete from t where ((k).one).f is null' \
        "update words set k = 'A' where k = 'a'" "update words set h = 'x=>y' where k = 'B'"
    expect_replica
}

@test "a composite's fields and a nested enum's labels are followed, live and from a backlog" {
    pg_sql "$SOURCE" <<'SQL'
create type mood as enum ('sad'); create type pair as (a int, b text, m mood); create domain wrapped as pair;
create table t (id int primary key, v pair); create table u (id int primary key, v wrapped[]);
insert into t values (1, '(1,x,sad)'); insert into u values (1, '{"(1,x,sad)"}');
SQL
    replicate
    pg_sql "$TARGET" 'create schema own' "create table own.kept as select '(7,y,sad)'::pair as v"
    pg_sql "$SOURCE" "insert into t values (2, '(2,x,sad)')" 'alter type pair add attribute "c, d" numeric(4,1)' \
        "insert into t values (3, '(3,x,sad,1.5)')"
    expect_replica
    pg_sql "$SOURCE" "insert into t values (4, '(4,x,sad,1.5)')" "alter type mood rename value 'sad' to 'glum'"
    expect_replica
    while_stopped "insert into u values (2, '{\"(2,x,glum,2)\"}')" 'alter type pair rename attribute a to z' \
        'alter type pair drop attribute b, add attribute e text' "insert into t values (5, '(5,glum,,e)')"
    expect_replica
    while_stopped "alter type mood rename value 'glum' to 'low'" "insert into t values (6, '(6,low,,)')" \
        "alter type mood rename value 'low' to 'glum'"
    expect_replica
    expect_rows "$TARGET" 'select (v).z, v from own.kept' '7|(7,sad,,)'
}

@test "a domain that is made anew, and a renamed enum under a default, are followed" {
    on_both "create domain price as numeric(8,2); create domain spare as int; create type mood as enum ('sad')" \
        "create table t (id int primary key, v price, m mood default 'sad')" \
        'create table u (id int primary key, v price[], s spare)'
    pg_sql "$SOURCE" 'insert into t values (1, 1.23)' "insert into u values (1, '{1.23}')"
    replicate
    while_stopped 'alter domain price rename to old; create domain price as numeric(8,4);
        alter table t alter v type price; alter table u alter v type price[], drop s; drop domain old, spare' \
        'insert into t values (2, 1.2345)' "insert into u values (2, '{1.2345}')"
    expect_replica
    pg_sql "$SOURCE" 'create domain spare as text; alter table u add w spare' "update u set w = 'text'" \
        'alter type mood rename to feeling'
    expect_replica
    expect_rows "$TARGET" "select typname from pg_type where typtype = 'd' and oid >= 16384 order by 1" 'price spare'
    expect_rows "$TARGET" 'insert into t values (9) returning m' sad
}

@test "a type that is defined otherwise on the target alters no value" {
    local create='create table t (id int primary key, v price); create table u (id int primary key, v pair[])'
    pg_sql "$SOURCE" 'create domain price as numeric(8,4); create type pair as (v price)' "$create"
    pg_sql "$TARGET" 'create domain price as numeric(8,2); create type pair as (v price)' "$create"
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused EINVAL "$APPLIER/control" start
    expect_error "$APPLIER" 'public.u.v has the type public.price' 'CREATE DOMAIN public.price AS numeric\(8,4\)'
    replicate 'tables = t'
    pg_sql "$SOURCE" 'insert into t values (1, 1.25)' 'insert into t values (2, 1.2345)'
    expect_abnormal "$APPLIER" '"id":2' rounded
    expect_rows "$TARGET" 'table t' '1|1.25'
}
