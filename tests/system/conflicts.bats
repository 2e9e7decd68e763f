#!/usr/bin/env bats
# `on_conflict`, `conflicts`, `skip`, `copy = merge` and `ops`.

# engines: postgres-postgres postgres-sqlite mariadb-mariadb
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/rules.bash
source "$BATS_TEST_DIRNAME/rules.bash"

ROWS='select id, name, v from t order by id'

# replicate_t LINE...: replicates t, which has the rows 1 to 4, each with the name `old` and version 5.
replicate_t() {
    db_sql "$SOURCE" 'create table t (id int primary key, name varchar(9), v int)' \
        "insert into t values (1, 'old', 5), (2, 'old', 5), (3, 'old', 5), (4, 'old', 5)" &&
        replicate "$@"
}

# expect_conflicts FILTER TEXT: fails unless jq's FILTER of each line gives TEXT.
expect_conflicts() {
    expect_equal conflicts "$(jq -rc "$1" "$APPLIER/conflicts" | paste -sd ' ')" "$2"
}

# expect_outcomes TEXT: the same for `op:id:conflict:action`.
expect_outcomes() {
    expect_conflicts '"\(.op):\(.key.id):\(.conflict):\(.action)"' "$1"
}

# Leaves an insert of a key that is there, and an update and a delete of rows that are not.
make_three_conflicts() {
    db_sql "$TARGET" "insert into t values (9, 'theirs', 1)" 'delete from t where id in (1, 2)' &&
        in_one_batch "insert into t values (8, 'new', 6), (9, 'new', 6)" \
            "update t set name = 'new' where id in (1, 3)" 'delete from t where id in (2, 4)'
}

@test "by default each kind of conflict stops the applier, and is noted once" {
    replicate_t
    make_three_conflicts
    expect_abnormal "$APPLIER" 'cannot insert the row \{"id":9\}'
    expect_rows "$TARGET" "$ROWS" '3|old|5 4|old|5 9|theirs|1'
    expect_equal line "$(jq -c . "$APPLIER/conflicts")" "$(jq -c 'select(.key.id == 9) |
        {offset, trx, op, conflict: "exists", action: "stopped", schema, table, key, source: .after,
         target: {id: 9, name: "theirs", v: 1}}' "$CHANNEL/history")"

    control "$APPLIER" restart || true
    run ! control "$APPLIER" sync
    db_sql "$TARGET" 'delete from t where id = 9'
    control "$APPLIER" restart || true
    wait_for_match "$APPLIER/error" 'cannot update'
    db_sql "$TARGET" "insert into t values (1, 'mended', 5)"
    control "$APPLIER" restart || true
    wait_for_match "$APPLIER/error" 'cannot delete'
    expect_outcomes 'insert:9:exists:stopped update:1:missing:stopped delete:2:missing:stopped'
}

@test "overwrite makes the source's rows win, and the lines outlast the mount" {
    replicate_t 'on_conflict = overwrite'
    make_three_conflicts
    expect_replica
    cd / && mount_kill_and_start && cd "$MNT"
    expect_outcomes 'insert:9:exists:applied update:1:missing:applied delete:2:missing:ignored'
    expect_conflicts '.target.name' 'theirs null null'
    expect_equal 'the last line' "$(tail -n 1 "$APPLIER/conflicts" | jq -r .op)" delete
}

@test "ignore leaves the target's rows, and applies the rest" {
    replicate_t 'on_conflict = ignore'
    make_three_conflicts
    expect_target "$ROWS" '3|new|5 8|new|6 9|theirs|1'
    db_sql "$SOURCE" 'update t set id = 7 where id = 1' 'delete from t where id = 8'
    db_sql "$TARGET" "insert into t values (6, 'theirs', 1)"
    db_sql "$SOURCE" 'update t set id = 6 where id = 3'
    expect_target "$ROWS" '3|new|5 6|theirs|1 9|theirs|1'
    expect_outcomes "insert:9:exists:ignored update:1:missing:ignored delete:2:missing:ignored \
update:1:missing:ignored update:6:exists:ignored"
}

@test "overwrite follows its own changes through a batch, and changes of key" {
    replicate_t 'on_conflict = overwrite'
    db_sql "$TARGET" "insert into t values (7, 'theirs', 1), (9, 'theirs', 1)" 'delete from t where id = 2'
    in_one_batch 'update t set id = 7 where id = 1' 'update t set v = 6 where id = 7' \
        'update t set id = 1 where id = 2' 'update t set id = 2 where id = 3' 'delete from t where id = 2' \
        "insert into t values (9, 'new', 6)" 'delete from t where id = 9' "insert into t values (9, 'again', 7)"
    expect_replica
    expect_outcomes 'update:7:exists:applied update:2:missing:applied insert:9:exists:applied'
}

@test "newer lets the later version win, and settles a tie by content" {
    replicate_t 'on_conflict = newer v'
    db_sql "$TARGET" "update t set name = 'mmm', v = 10" "insert into t values (5, 'mmm', 10), (6, 'mmm', null)"
    in_one_batch "update t set name = 'older', v = 9 where id = 1" "update t set name = 'newer', v = 11 where id = 2" \
        "update t set name = 'aaa', v = 10 where id = 3" "update t set name = 'zzz', v = 10 where id = 4" \
        "insert into t values (5, 'older', 9), (6, 'newer', 1), (7, 'zzz', 1)"
    control "$APPLIER" sync
    # No one else has touched this row, so there is no tie to settle.
    db_sql "$SOURCE" "update t set name = 'aaa' where id = 7"
    expect_target "$ROWS" '1|mmm|10 2|newer|11 3|mmm|10 4|zzz|10 5|mmm|10 6|newer|1 7|aaa|1'
    expect_outcomes 'update:1:older:ignored update:3:older:ignored insert:5:exists:ignored insert:6:exists:applied'
}

@test "under newer, with old rows, an update wins over the delete that it crossed" {
    replicate_t 'on_conflict = newer v'
    send_old_rows t
    db_sql "$TARGET" 'update t set v = 6 where id in (1, 4)' 'delete from t where id = 2'
    db_sql "$SOURCE" 'delete from t where id = 1' 'update t set v = 7 where id = 2' 'delete from t where id = 3' \
        'update t set id = 5, v = 7 where id = 4'
    expect_target "$ROWS" '1|old|6 2|old|7 4|old|6 5|old|7'
    expect_outcomes 'delete:1:older:ignored update:2:missing:applied update:4:older:ignored'
}

@test "a table without a key has its conflicts by content" {
    db_sql "$SOURCE" 'create table bag (n int, word varchar(9), doc json)' \
        "insert into bag values (1, 'a', '[1]'), (1, 'a', '[1]'), (1, 'a', '[2]'), (2, null, null), (3, 'c', '3')"
    send_old_rows bag
    replicate 'on_conflict = overwrite'
    db_sql "$TARGET" 'delete from bag where n < 3' "insert into bag values (1, 'a', '[1]')"
    in_one_batch 'delete from bag where n = 1' 'update bag set n = n * 10' 'update bag set n = n + 1' \
        "insert into bag values (31, 'c', '3')"
    expect_replica
    expect_conflicts '"\(.op):\(.key):\(.source.n)"' 'delete:null:1 delete:null:1 update:null:20'
}

@test "a clash on another unique index stops under any policy" {
    replicate_t 'on_conflict = overwrite'
    db_sql "$TARGET" 'update t set v = id' 'create unique index t_v on t (v)'
    db_sql "$SOURCE" "insert into t values (9, 'new', 1)"
    expect_abnormal "$APPLIER" 'cannot insert the row \{"id":9\}'
    expect_rows "$TARGET" 'select count(*) from t' 4
}

# bats test_tags=postgres-postgres, postgres-sqlite
@test "overwrite cannot insert a row of which values were not sent" {
    db_sql "$SOURCE" 'create table t (id int primary key, n int, body text)' \
        'alter table t alter body set storage external' \
        "insert into t values (1, 1, repeat('a', 9000)), (2, 1, repeat('b', 9000))"
    replicate 'on_conflict = overwrite'
    db_sql "$TARGET" "insert into t values (3, 0, 'theirs')" 'delete from t where id = 2'
    db_sql "$SOURCE" 'update t set id = 3 where id = 1' 'update t set n = 2 where id = 2'
    expect_abnormal "$APPLIER" '\{"id":2\}.*did not send' 'before = full'
    expect_rows "$TARGET" 'select id, length(body) from t' '3|9000'
    expect_outcomes 'update:3:exists:applied update:2:missing:stopped'
}

@test "a mistake in the policy shows at check and at start" {
    local verb
    db_sql "$SOURCE" 'create table t (id int primary key, changed int)'
    start_channel c
    for verb in check start; do
        create "$APPLIER" 'channel = c' 'target = target' 'on_conflict = newer'
        run ! control "$APPLIER" "$verb"
        expect_error "$APPLIER" 'is no policy' 'newer updated_at'
        create "$APPLIER" 'channel = c' 'target = target' 'on_conflict = newer chnaged'
        run ! control "$APPLIER" "$verb"
        expect_error "$APPLIER" "$SCHEMA.t" 'did you mean "changed"'
        create "$APPLIER" 'channel = c' 'target = target' 'on_conflict = newer id'
        run ! control "$APPLIER" "$verb"
        expect_error "$APPLIER" 'outside the key'
    done
}

@test "skip puts the transaction's rows into conflicts" {
    replicate_t
    db_sql "$TARGET" 'delete from t where id = 2'
    db_sql "$SOURCE" 'update t set v = 6 where id < 3' 'update t set v = 7 where id = 4'
    expect_abnormal "$APPLIER" 'cannot update'
    control "$APPLIER" "skip $(status_of "$APPLIER" stuck_trx)"
    expect_target "$ROWS" '1|old|5 3|old|5 4|old|7'
    expect_outcomes 'update:2:missing:stopped update:1:null:skipped update:2:null:skipped'
    expect_conflicts .source.v '6 6 6'
}

@test "copy = merge overwrites by key, and keeps the target's other rows and columns" {
    db_sql "$SOURCE" 'create table t (a int, b varchar(9), n int, primary key (a, b))' \
        "insert into t select n, 'it''s', n from $(numbers 6000)"
    db_sql "$TARGET" "create table t (a int, b varchar(9), n int, own int, primary key (a, b))" \
        "insert into t values (1, 'it''s', 0, 7), (1, 'other', 0, 8), (6000, 'it''s', 0, 9)"
    replicate 'copy = merge'
    expect_rows "$TARGET" 'select count(*), sum(n) from t' '6001|18003000'
    expect_rows "$TARGET" 'select a, n, own from t where own > 0 order by own' '1|1|7 1|0|8 6000|6000|9'
    expect_conflicts . ''
}

@test "ops without delete keeps an archive, in which a key that comes again is overwritten" {
    replicate_t 'ops = insert, update' 'on_conflict = overwrite'
    db_sql "$SOURCE" 'delete from t where id < 3' 'update t set v = 6 where id = 3' 'truncate t' \
        "insert into t values (1, 'again', 7)"
    expect_target "$ROWS" '1|again|7 2|old|5 3|old|6 4|old|5'
    expect_outcomes 'insert:1:exists:applied'
}

# bats test_tags=postgres-postgres
@test "large rows are looked up a few at a time, and conflicts keeps only the newest lines" {
    db_sql "$SOURCE" 'create table t (id int primary key, body text)'
    replicate 'on_conflict = ignore'
    db_sql "$TARGET" "insert into t select n, repeat('x', 100000) from generate_series(1, 400) n" \
        "insert into t values (401, repeat('x', 300000))"
    db_sql "$SOURCE" 'insert into t select generate_series(1, 100)' 'insert into t select generate_series(101, 200)'
    control "$APPLIER" sync
    db_sql "$SOURCE" 'insert into t select generate_series(201, 402)'
    expect_target 'select count(*), count(body) from t' '402|401'

    local ids
    mapfile -t ids < <(jq .key.id "$APPLIER/conflicts")
    expect_equal ids "${ids[*]}" "$(seq -s ' ' "${ids[0]}" 401)"
    ((ids[0] > 200 && ids[0] < 330))
    expect_equal size "$(stat -c %s "$APPLIER/conflicts")" "$(wc -c <(cat "$APPLIER/conflicts") | cut -d ' ' -f 1)"
    expect_equal 'the last line' "$(tail -n 1 "$APPLIER/conflicts" | jq -c '[.target, .abridged]')" '[{"id":401},true]'
}
