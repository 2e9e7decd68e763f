#!/usr/bin/env bats
# The manual's pages on upgrading PostgreSQL and on two-way graphs, run as they stand.

# shellcheck source=tests/system/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

PAGE=docs/upgrading-postgresql.md

setup() {
    common_setup
    WORK=$(mktemp -d "$SANDBOX/work-XXX")
}

app_url() {
    echo "postgresql://app:secret@127.0.0.1:$(pg_port "$1")/shop"
}

as_app() {
    psql -XqAt --set ON_ERROR_STOP=1 "$(app_url "$1")" -c "$2"
}

# step HEADING: runs the shell block under it.
step() {
    block "$PAGE" "$1" sh 1 | sed -e "s|/mnt/cdc|$MNT|g; s|postgresql://app@old/shop|$(app_url source)|" \
        -e "s|postgresql://app@new/shop|$(app_url new)|" >"$WORK/step" && follow step
}

@test "an upgrade to PostgreSQL 18 under writes, without a superuser, and back" {
    local newer server order='insert into orders (customer) values (1)'
    newer=$(pg_newer_prefix)/bin
    [[ -d $newer ]] || skip "no PostgreSQL 18: run 'make deps' or set PG18_PREFIX"
    (($(pg_sql source 'show server_version_num') >= 150000)) || skip 'the page needs PostgreSQL 15'
    PG_BINDIR=$newer pg_new new fsync=off
    PATH=$(pg_bindir):$PATH
    for server in source new; do
        pg_sql "$server" "create role app login password 'secret'" 'create database shop owner app'
        block "$PAGE" 'What you need' sql 1 | pg_sql "$server"
    done
    as_app source "create table customers (id int generated always as identity primary key, name text);
        create table orders (id serial primary key, customer int references customers on delete cascade,
            twice int generated always as (id * 2) stored);
        insert into customers (name) select 'c' || n from generate_series(1, 1000) n;
        insert into orders (customer) select id from customers"

    # shellcheck disable=SC2016
    start_shell application 'while [[ ! -e $1 ]] && ((SECONDS < 120)); do echo "$2;" && sleep 0.02
        done | pg_sql source/shop' "$WORK/stop" "$order"
    step Copy
    step 'Prepare the way back'
    as_app source 'delete from customers where id = 2'
    touch "$WORK/stop" && process_expect application 0
    step 'Cut over'
    pg_expect_same source/shop new/shop

    as_app new "$order; insert into customers (name) values ('new'); delete from customers where id = 3"
    control graphs/fallback sync
    control channels/old sync
    # Alarms are raised once a second.
    sleep 2
    expect_equal alarms "$(<"$MNT/alarms")" ''
    step 'Go back'
    pg_expect_same source/shop new/shop
    as_app source "$order; insert into customers (name) values ('old')"

    step Finish
    for server in source new; do
        expect_equal "slots on $server" "$(pg_sql "$server" 'select count(*) from pg_replication_slots')" 0
    done
}

@test "the two-way pair copies one way, and then follows both" {
    pg_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    connect east "$SOURCE" && connect west "$TARGET"
    for side in east west; do
        create "channels/$side" "source = $side" && control "channels/$side" start
    done
    block docs/two-way.md 'Two-way graphs and rings' sh 1 | sed "s|/mnt/cdc|$MNT|" >"$WORK/pair"
    follow pair
    control graphs/pair sync
    pg_sql "$TARGET" 'insert into t values (2)'
    control graphs/pair sync
    expect_equal rows "$(pg_sql "$SOURCE" 'select count(*) from t')" 2
    pg_expect_same "$SOURCE" "$TARGET"
}
