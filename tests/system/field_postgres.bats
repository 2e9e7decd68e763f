#!/usr/bin/env bats
# Faults that other products have had with PostgreSQL's values and keys, on every target.

# engines: postgres-postgres postgres-mysql postgres-mariadb postgres-sqlite
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

# copy_and_stream TABLE ROWS...: the rows, whose first column is left out, are copied with the ids
# from 1, and then streamed with those from 11.
copy_and_stream() {
    local rows
    rows=$(printf '%s\n' "${@:2}" | awk '{ printf "%s(BASE + %d, %s)", (NR > 1 ? ", " : ""), NR, $0 }')
    pg_sql "$SOURCE" "insert into $1 values ${rows//BASE/0}" && replicate &&
        pg_sql "$SOURCE" "insert into $1 values ${rows//BASE/10}" && control "$APPLIER" sync
}

# snapshot: prints a new group's snapshot.
snapshot() {
    create "$CHANNEL/groups/g" && echo snapshot >"$CHANNEL/groups/g/offset" &&
        timeout 60 cat "$CHANNEL/groups/g/backlog"
}

# expect_shown VALUES...: each is the end of a row of copy_and_stream, in events and in a snapshot.
expect_shown() {
    local cut='s/.*"after":\{"id":[0-9]+,(.*)\}\}$/\1/p'
    diff <(printf '%s\n' "$@") <(sed -nE "$cut" "$CHANNEL/history") &&
        diff <(printf '%s\n' "$@" "$@") <(snapshot | sed -nE "$cut")
}

# expect_stops TYPE=VALUE...: a created column of each type stops both the stream and a copy at the
# value, and gets no row.
expect_stops() {
    local each n
    n=0 && for each; do echo "create table t$((++n)) (id int primary key, v ${each%=*});"; done | pg_sql "$SOURCE"
    start_channel c || return 1
    n=0 && for each; do
        start_applier a c "tables = t$((++n))" && control "$APPLIER" sync &&
            pg_sql "$SOURCE" "insert into t$n values (7, '${each#*=}')" &&
            expect_abnormal "$APPLIER" "trx $n at [0-9A-F]+/" "t$n" '"id":7' 'column v' 'set = ' &&
            rmdir "$APPLIER" && start_applier a c "tables = t$n" "source_id = copier" 'copy = replace' &&
            expect_abnormal "$APPLIER" '"id":7' 'column v' && rmdir "$APPLIER" &&
            expect_rows "$TARGET" "select count(*) from t$n" 0 || return 1
    done
}

# bats test_tags=postgres-postgres
@test "F1, F2: NaN, infinities, eras and long years are kept in events, snapshots and PostgreSQL" {
    local infinity=Infinity
    (($(server_version) >= 14)) || infinity=NaN
    pg_sql "$SOURCE" 'create table t (id int primary key, n numeric, b numeric(8,2), f float8, d date, ts timestamp)'
    copy_and_stream t "'NaN', 'NaN', 'NaN', '0753-04-21 BC', '12020-06-01 08:00'" \
        "'$infinity', null, '-Infinity', 'infinity', '-infinity'"
    expect_shown '"n":"NaN","b":"NaN","f":"NaN","d":"0753-04-21 BC","ts":"12020-06-01T08:00:00"' \
        '"n":"'$infinity'","b":null,"f":"-Infinity","d":"infinity","ts":"-infinity"'
    expect_rows "$TARGET" 'select n, b, f, d, ts, count(*) from t group by 1, 2, 3, 4, 5 order by d' \
        "NaN|NaN|NaN|0753-04-21 BC|12020-06-01 08:00:00|2 $infinity||-Infinity|infinity|-infinity|2"
}

# bats test_tags=postgres-mysql, postgres-mariadb
@test "F1, F2: what no numeric or temporal column of MySQL holds stops the applier" {
    expect_stops float8=-Infinity 'numeric(8, 2)=NaN' 'date=0753-04-21 BC' 'timestamp=12020-06-01 08:00' \
        timestamptz=infinity
}

# bats test_tags=postgres-sqlite
@test "F1: NaN stops at SQLite's REAL, also under a domain" {
    pg_sql "$SOURCE" 'create domain ratio as real'
    expect_stops float8=NaN ratio=NaN
}

@test "F3, F4, F7: wide numbers, JSON's null and money are exact" {
    local money=m wide=123456789012345678901.000000010
    [[ $TARGET_ENGINE != postgres ]] || money=m::numeric
    pg_sql "$SOURCE" 'create table t (id int primary key, amt numeric, doc jsonb, m money)' \
        'create table ledger (id bigint primary key)'
    copy_and_stream t '1, null, 4321.09' "1, 'null', -0.05" "1, '\"null\"', 92233720368547758.07" \
        "$wide, '{\"ref\":7000000000000000001}', null"
    expect_shown '"amt":"1","doc":null,"m":"4321.09"' '"amt":"1","doc":"null","m":"-0.05"' \
        '"amt":"1","doc":"\"null\"","m":"92233720368547758.07"' \
        '"amt":"'$wide'","doc":"{\"ref\": 7000000000000000001}","m":null'
    expect_rows "$TARGET" 'select id from t where doc is null order by id' '1 11'
    expect_rows "$TARGET" 'select amt, doc from t where id in (2, 3, 4, 12, 13, 14) order by id' \
        "$(printf '1|null 1|"null" %s|{"ref": 7000000000000000001}\n' $wide $wide | paste -sd ' ')"
    expect_rows "$TARGET" "select $money from t where m is not null order by id" \
        '4321.09 -0.05 92233720368547758.07 4321.09 -0.05 92233720368547758.07'

    pg_sql "$SOURCE" 'insert into ledger values (9007199254740992), (9007199254740993)'
    control "$APPLIER" sync
    pg_sql "$SOURCE" 'delete from ledger where id = 9007199254740992'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id from ledger' 9007199254740993
}

@test "F11: two rows swap a deferrable key, in a created table and in an existing one" {
    local table deferrable=
    [[ $TARGET_ENGINE != postgres ]] || deferrable=deferrable
    db_sql "$TARGET" "create table existing (id int primary key $deferrable, car text)"
    for table in created existing; do
        pg_sql "$SOURCE" "create table $table (id int primary key deferrable, car text)" \
            "alter table $table replica identity full" "insert into $table values (1, 'red'), (2, 'blue')"
    done
    replicate
    pg_sql "$SOURCE" 'update created set id = 3 - id' 'update existing set id = 3 - id'
    control "$APPLIER" sync
    for table in created existing; do
        expect_rows "$TARGET" "select id, car from $table order by id" '1|blue 2|red'
    done
}

@test "F13: a generated column is generated on the target, and refused as a plain one" {
    local generated='create table t (id int primary key, area int generated always as (side * side) stored, side int)'
    pg_sql "$SOURCE" "$generated" 'insert into t (id, side) values (1, 3)'
    db_sql "$TARGET" 'create table t (id int primary key, area int, side int)'
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused EINVAL "$APPLIER/control" start
    expect_error "$APPLIER" t.area generated
    db_sql "$TARGET" 'drop table t'
    [[ $TARGET_ENGINE == postgres ]] || db_sql "$TARGET" "$generated"
    replicate
    pg_sql "$SOURCE" 'insert into t (id, side) values (2, 4)' 'update t set side = 5 where id = 1'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select area from t order by id' '25 16'
    expect_equal snapshot "$(snapshot | jq -sc 'map(.after // empty) | sort_by(.id)')" \
        '[{"id":1,"side":5},{"id":2,"side":4}]'
}

# bats test_tags=postgres-postgres
@test "F35: interleaved transactions and rows that share a position come once, across a kill after each" {
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    start_channel c
    session_open "$SOURCE" 'begin; insert into t values (1)'
    insert_ids 2
    expect_equal rows "$(changes .after.id)" 2
    mount_kill_and_start
    session_run $'copy t from stdin;\n3\n4\n5\n\\.\ncommit'
    expect_equal rows "$(changes .after.id)" '2 1 3 4 5'
    mount_kill
    insert_ids 6
    mount_start
    expect_equal rows "$(changes .after.id)" '2 1 3 4 5 6'
    mount_kill_and_start
    expect_equal rows "$(changes .after.id)" '2 1 3 4 5 6'
    expect_numbering "$MNT/$CHANNEL/history"
}

@test "F40: rows change while a copy that has got halfway is down" {
    pg_sql "$SOURCE" 'create table t (id int primary key, n int)' 'insert into t values (1, 0), (2, 0), (90, 0), (91, 0)'
    db_sql "$TARGET" 'create table t (id int primary key, n int, check (id <> 90))'
    start_channel c
    start_applier a c
    expect_abnormal "$APPLIER" 'cannot copy'
    mount_kill
    pg_sql "$SOURCE" 'delete from t where id = 1' 'update t set n = 7 where id = 2' 'update t set id = 0 where id = 90'
    mount_start
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id, n from t order by id' '0|0 2|7 91|0'
}

# bats test_tags=postgres-mysql, postgres-mariadb, postgres-sqlite
@test "a table without columns is refused by name" {
    pg_sql "$SOURCE" 'create table bare ()' 'alter table bare replica identity full'
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused EINVAL "$APPLIER/control" start
    expect_error "$APPLIER" 'bare has no columns'
}
