#!/usr/bin/env bats
# Several sources into one table: none of them erases another's rows.

# engines: postgres-postgres postgres-sqlite mariadb-mariadb
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

APPLIERS=graphs/g/appliers
COUNTS='select shard, count(*) from t group by shard order by shard'

# on_shard N SQL...
on_shard() {
    db_sql "${SOURCE}_$1" "${@:2}"
}

# add_shard N FIRST_ID LINE...: makes a source whose t has two rows, its channel, and the applier sN.
add_shard() {
    local lines=("channel = s$1" 'target = target' "${@:3}")
    db_create "${SOURCE}_$1" && connect "s$1" "${SOURCE}_$1" &&
        on_shard "$1" 'create table t (id int primary key, n int)' "insert into t values ($2, $1), ($2 + 1, $1)" &&
        create "channels/s$1" "source = s$1" && create "$APPLIERS/s$1" "${lines[@]}"
}

start_all() {
    control graphs/g start && control graphs/g sync
}

three_tagged_shards() {
    add_shard 1 1 'tag = shard: 1' && add_shard 2 1 'tag = shard: 2' &&
        add_shard 3 1 'tag = shard: 3000000000'
}

# expect_merged QUERY ROWS: as expect_rows on the target, once every applier has caught up.
expect_merged() {
    control graphs/g sync && expect_rows "$TARGET" "$@"
}

@test "shards that start at once share a new table, and change only their own rows" {
    three_tagged_shards
    start_all
    expect_rows "$TARGET" 'select * from t where id = 1 order by shard' '1|1|1 1|2|2 1|3|3000000000'
    run ! db_sql "$TARGET" 'insert into t values (1, 0, 2)'

    on_shard 1 'update t set n = 10 where id = 1' 'delete from t where id = 2'
    on_shard 2 'update t set id = 5 where id = 1'
    on_shard 3 'truncate t' 'insert into t values (2, 30)'
    expect_merged 'select * from t order by shard, id' '1|10|1 2|2|2 5|2|2 2|30|3000000000'
}

@test "a new copy, verify, copy = replace and a drop touch only the own rows" {
    three_tagged_shards
    start_all
    db_sql "$TARGET" 'update t set n = 0'
    control "$APPLIERS/s1" copy
    expect_merged 'select n from t order by shard' '1 1 0 0 0 0'
    control "$APPLIERS/s1" verify

    echo 'source_id = anew' >>"$APPLIERS/s2/config"
    run ! control "$APPLIERS/s2" restart
    expect_error "$APPLIERS/s2" 'already has rows'
    echo 'copy = replace' >>"$APPLIERS/s2/config"
    control "$APPLIERS/s2" restart
    expect_merged 'select n from t order by shard' '1 1 2 2 0 0'

    on_shard 1 'drop table t'
    expect_merged "$COUNTS" '2|2 3000000000|2'
}

@test "a text tag has room for longer ones, and confines a table without a key and its conflicts" {
    local n
    add_shard 1 1 'tag = shard: eu' 'on_conflict = overwrite'
    add_shard 2 1 "tag = shard: 'it''s a rather longer name'"
    for n in 1 2; do
        on_shard "$n" 'create table bag (n int)' 'insert into bag values (1), (1), (2)'
        SOURCE=${SOURCE}_$n send_old_rows bag
    done
    start_all
    db_sql "$TARGET" "delete from bag where n = 2 and shard = 'eu'" "delete from t where id = 1 and shard = 'eu'"
    on_shard 1 'delete from bag where n = 1' 'update bag set n = 3' 'update t set n = 7'
    expect_merged 'select n, substr(shard, 1, 4) from bag order by n' "1|it's 1|it's 2|it's 3|eu"
    expect_rows "$TARGET" 'select n from t order by shard' '7 7 2 2'
    expect_equal conflicts "$(jq -c '[.table, .key]' "$APPLIERS/s1/conflicts" | paste -sd ' ')" \
        '["bag",null] ["t",{"id":1,"shard":"eu"}]'
}

# bats test_tags=mariadb-mariadb
@test "appliers that create a table at the same moment are all known as its writers" {
    local n tables=(t{1..8})
    for n in 1 2 3; do
        add_shard "$n" "${n}1" 'copy = merge'
        on_shard "$n" "$(printf "create table %s (id int primary key);" "${tables[@]}")"
    done
    start_all
    expect_rows "$TARGET" "select count(*) from grdl.\`\$GRADELY_COPY_STATE\$\` where table_schema = database()" 27
}

@test "without a tag, whatever would erase another source's rows is refused" {
    add_shard 1 1 'copy = merge'
    add_shard 2 11 'copy = merge'
    start_all
    run ! control "$APPLIERS/s1" verify
    expect_equal "the other's rows" "$(jq .key.id "$APPLIERS/s1/verify" | sort | paste -sd ' ')" '11 12'
    on_shard 1 'truncate t'
    expect_abnormal "$APPLIERS/s1" 'would erase the rows' tag
    control "$APPLIERS/s1" "skip $(status_of "$APPLIERS/s1" stuck_trx)"
    on_shard 1 'drop table t'
    expect_abnormal "$APPLIERS/s1" 'dropping .* would erase the rows' 'ddl = keep'

    create "$APPLIERS/s2" 'channel = s2' 'target = target' 'copy = replace'
    control "$APPLIERS/s2" restart
    control "$APPLIERS/s2" copy || true
    wait_for_match "$APPLIERS/s2/error" 'emptying .* would erase the rows'
    expect_rows "$TARGET" 'select id from t order by id' '1 2 11 12'
}
