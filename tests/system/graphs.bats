#!/usr/bin/env bats
# A graph's verbs, status and drawing, and that its appliers do not hold each other up.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

GRAPH=graphs/g

# One channel goes to the target, and its table t also to a SQLite file.
setup() {
    common_setup
    FILE=$SANDBOX/graph$BATS_TEST_NUMBER.db
    pg_sql "$SOURCE" 'create table t (id int primary key)' 'create table u (id int primary key)' \
        'insert into t values (1)' 'insert into u values (1)'
    create connections/file "url = sqlite://$FILE"
    create "$CHANNEL" 'source = source'
    create "$APPLIER" 'channel = c' 'target = target'
    create "$GRAPH/appliers/b" 'channel = c' 'target = file' 'tables = t'
}

in_file() {
    sqlite3 -cmd '.timeout 60000' "$FILE" "$1"
}

@test "a graph's verbs go to all its appliers, or to those that have the table" {
    control "$CHANNEL" start
    control "$GRAPH" check
    expect_equal prechecks "$(cat "$GRAPH"/appliers/*/precheck | grep -c 't would be created')" 2
    control "$GRAPH" $'start\nsync\nverify'

    in_file 'delete from t'
    pg_sql "$TARGET" 'delete from u'
    run ! control "$GRAPH" 'verify t'
    expect_error "$GRAPH" 'applier b'
    refused EINVAL "$GRAPH/control" 'copy nothing'
    control "$GRAPH" $'copy u\nsync\nverify u'
    expect_equal 'rows in the file' "$(in_file 'select count(*) from t')" 0
    control "$GRAPH" $'copy\nsync\nverify\nstop'

    pg_sql "$SOURCE" 'insert into t values (2)' 'insert into t values (3)'
    control "$CHANNEL" sync
    expect_equal backlog "$(status_of "$GRAPH" backlog_events)" 4
    control "$GRAPH" "restart trx:$(jq 'select(.after.id == 3).trx' "$CHANNEL/history")"
    control "$GRAPH" cutover
    expect_rows "$TARGET" 'select id from t order by id' '1 3'
    expect_equal 'the file' "$(in_file 'select group_concat(id) from t')" 1,3
    expect_equal states "$(grep -h ^state "$GRAPH"/{,appliers/*/}status | uniq)" 'state cut-over'
}

@test "a blocked or broken applier holds up no other" {
    control "$GRAPH" $'start\nsync'
    session_open "$TARGET" 'begin; lock table t'
    pg_sql "$SOURCE" 'insert into t values (2)'
    wait_for_blocked "$TARGET" 1
    pg_sql "$SOURCE" 'insert into t values (3)'
    control "$GRAPH/appliers/b" sync
    expect_equal 'rows in the file' "$(in_file 'select count(*) from t')" 3

    session_run 'insert into t values (3); commit'
    expect_abnormal "$GRAPH" 'applier a: stuck'
    pg_sql "$SOURCE" 'insert into t values (4)'
    run ! control "$GRAPH" sync
    expect_equal 'rows in the file' "$(in_file 'select count(*) from t')" 4
    expect_match status "$(<"$GRAPH/status")" 'appliers 2' 'appliers_running 2' \
        'appliers_abnormal 1' 'backlog_events 2'
}

@test "a place in one channel is refused for a graph that reads several" {
    create channels/d 'source = source'
    create "$GRAPH/appliers/b" 'channel = d' 'target = file'
    control "$GRAPH" start
    refused EINVAL "$GRAPH/control" 'restart trx:1'
    expect_error "$GRAPH" 'different channels'
    control "$GRAPH" 'restart latest'
}

@test "graph.dot draws each object once, with its state and no secret" {
    control "$GRAPH" $'start\nsync'
    control "$GRAPH/appliers/b" stop
    create "$GRAPH/appliers/odd" 'channel = x" -> "y' 'target = source'
    create "$GRAPH/appliers/empty"
    run -0 dot -Tplain "$GRAPH/graph.dot"
    expect_equal edges "$(awk '$1 == "edge" { print $2, $3 }' <<<"$output" | tr -d '"' | LC_ALL=C sort)" \
        "$CHANNEL $APPLIER
$CHANNEL $GRAPH/appliers/b
connections/source $CHANNEL
$APPLIER connections/target
$GRAPH/appliers/b connections/file
$GRAPH/appliers/odd connections/source"
    expect_equal nodes "$(grep -c ^node <<<"$output")" 8
    expect_match labels "$output" 'applier a.nnormal, delay [0-9]+ s' 'applier b.nstopped' \
        'applier empty.nunconfigured' 'channel c.nnormal' 'file.nsqlite'
    expect_no_match drawing "$(<"$GRAPH/graph.dot")" '://|@'
}

@test "an applier's note from before it had further lines is read" {
    local note=$MNT.state/$APPLIER/applied position
    control "$GRAPH" $'start\nsync\nstop'
    position=$(<"$APPLIER/position")
    cd /
    mount_stop
    printf '%s copied 1 77 0/ABC\n' "$(cut -d ' ' -f 1 "$note")" >"$note"
    mount_start
    expect_match position "$(<"$MNT/$APPLIER/position")" 'trx_id 77' 'internal_id 0/ABC$'
    control "$APPLIER" start
    expect_equal position "$(<"$MNT/$APPLIER/position")" "$position"
}
