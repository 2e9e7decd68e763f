#!/usr/bin/env bats
# `cutover` between PostgreSQLs: every kind of sequence, missing grants, and a way back.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

@test "sequences in defaults, shared, stepped, descending, restarted and by themselves" {
    on_both "create sequence plain; create sequence shared; create sequence label;
        create sequence down increment -1; create sequence restarted; create sequence \"it's free\";
        create table a (id smallint primary key default nextval('plain'), s serial,
            x bigint default nextval('shared'), d int default nextval('down'));
        create table b (id int generated always as identity primary key,
            x bigint default nextval('shared'), l text default 'N' || nextval('label'))"
    pg_sql "$TARGET" 'alter sequence a_s_seq increment 10'
    pg_sql "$SOURCE" 'insert into a select from generate_series(1, 3)' \
        'insert into a (id, x, d) values (50, 40, -30)' 'insert into b (x) values (60)' \
        'alter sequence restarted restart 1000' "select setval('\"it''s free\"', 7)" \
        'create sequence only_here'
    replicate
    control "$APPLIER" cutover
    expect_rows "$TARGET" 'insert into a default values returning *' '51|11|61|-31'
    expect_rows "$TARGET" 'insert into b default values returning *' '2|62|N2'
    expect_rows "$TARGET" "select nextval('restarted'), nextval('\"it''s free\"')" '1000|8'
    expect_equal missing "$(status_of "$APPLIER" counters_missing)" 1
}

@test "Pagila's sequences arrive" {
    local sequences="select sequencename, last_value from pg_sequences where schemaname = 'public' order by 1"
    load_pagila
    pg_tool pg_dump --schema-only --schema public --clean --if-exists "$(pg_url "$SOURCE")" | pg_sql "$TARGET"
    replicate
    control "$APPLIER" cutover
    expect_equal sequences "$(pg_sql "$TARGET" "$sequences")" "$(pg_sql "$SOURCE" "$sequences")"
    expect_match status "$(<"$APPLIER/status")" 'counters_set 13' 'counters_missing 0'
}

@test "a missing grant fails the cutover with the statement, and the applier goes on" {
    new_role "$TARGET" ''
    on_both 'create table t (id serial primary key)'
    pg_sql "$TARGET" "grant all on t to $ROLE"
    pg_sql "$SOURCE" 'insert into t default values'
    create connections/target "url = $ROLE_URL"
    replicate
    refused EACCES "$APPLIER/control" cutover
    expect_equal state "$(status_of "$APPLIER" state)" normal
    pg_sql "$TARGET" "$(sed -n 's/^hint: //p' "$APPLIER/error")"
    control "$APPLIER" cutover
    expect_rows "$TARGET" 'insert into t default values returning id' 2
}

@test "what comes by the way back raises no alarm" {
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    replicate
    control "$APPLIER" cutover
    create channels/back 'source = target'
    create graphs/g/appliers/back 'channel = back' 'target = source' 'copy = no'
    control graphs/g start
    pg_sql "$TARGET" 'insert into t values (1)'
    control graphs/g sync
    expect_rows "$SOURCE" 'select id from t' 1
    expect_equal states "$(status_of graphs/g state) $(status_of "$APPLIER" state)" 'normal cut-over'

    pg_sql "$SOURCE" 'insert into t values (2)'
    wait_for_match alarms changed_after_cutover
    expect_match alarms "$(<alarms)" "trx $(jq 'select(.after.id == 2).trx' "$CHANNEL/history") has"
}
