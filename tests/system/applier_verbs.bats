#!/usr/bin/env bats
# An applier's verbs check, restart, skip and copy, and its key `until`.

# engines: postgres-postgres mariadb-mariadb
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

setup() {
    common_setup
    db_sql "$SOURCE" 'create table t (id int primary key, v int)'
}

# event_of ID FIELD: prints a field of the event that inserted the row.
event_of() {
    control "$CHANNEL" sync && jq -r "select(.after.id == $1).$2" "$CHANNEL/history" | head -n 1
}

expect_ids_on_target() {
    expect_rows "$TARGET" 'select id from t order by id' "$1"
}

# configure LINE...: rewrites the applier's config.
configure() {
    create "$APPLIER" 'channel = c' 'target = target' "$@"
}

# hold_table NAME: keeps others from writing to the target's table, until release_table.
hold_table() {
    if [[ $TARGET_ENGINE == postgres ]]; then
        session_open "$TARGET" "begin; lock table $1 in share mode"
    else
        session_open "$TARGET" "lock tables $1 read"
    fi
}

release_table() {
    session_run "$([[ $TARGET_ENGINE == postgres ]] && echo commit || echo unlock tables)"
}

change_both() {
    echo "insert into t values ($1, 0); update big set v = v + 1 where id = $((RANDOM % 20000 + 1));
        delete from big where id = $((RANDOM % 20000 + 1)); insert into big values (20000 + $1, 0);"
}

target_has_more_than() {
    (($(db_sql "$TARGET" 'select count(*) from t') > $1))
}

@test "check lists what would be created and what is in the way, and changes no table" {
    on_both 'create table u (id int primary key)' 'insert into u values (1)'
    start_channel c
    configure
    refused ENOTEMPTY "$APPLIER/control" check
    expect_match precheck "$(<"$APPLIER/precheck")" '\.t would be created' '\.u already has rows'
    configure 'copy = replace' "where = $SCHEMA.t: w > 1"
    run ! control "$APPLIER" check
    expect_match precheck "$(<"$APPLIER/precheck")" 'w > 1'

    configure 'copy = replace'
    control "$APPLIER" check
    expect_equal state "$(status_of "$APPLIER" state)" not-started
    expect_rows "$TARGET" 'select id from u' 1
    run ! db_sql "$TARGET" 'select * from t'
}

@test "restart goes on at a place, forwards or back, and only once" {
    replicate
    control "$APPLIER" stop
    insert_ids 1 2
    db_sql "$SOURCE" 'insert into t (id) values (3), (4)'
    control "$APPLIER" "restart $(event_of 4 offset)"
    control "$APPLIER" sync
    expect_ids_on_target '3 4'

    db_sql "$TARGET" 'delete from t'
    control "$APPLIER" "restart trx:$(event_of 2 trx)"
    control "$APPLIER" sync
    expect_ids_on_target '2 3 4'
    mount_kill_and_start
    cd "$MNT"
    insert_ids 5
    control "$APPLIER" sync
    expect_ids_on_target '2 3 4 5'

    control "$APPLIER" stop
    insert_ids 6
    control "$CHANNEL" sync
    control "$APPLIER" 'restart latest'
    insert_ids 7
    control "$APPLIER" sync
    expect_ids_on_target '2 3 4 5 7'

    refused ERANGE "$APPLIER/control" 'restart trx:1000'
    refused EINVAL "$APPLIER/control" 'restart yesterday'
    refused EINVAL "$APPLIER/control" 'stop now'
    expect_equal state "$(status_of "$APPLIER" state)" normal
    control "$APPLIER" 'restart snapshot'
    expect_replica
}

@test "a trx_id that is set by hand is honoured at the next start" {
    replicate
    control "$APPLIER" stop
    insert_ids 1 2 3
    db_sql "$TARGET" "update $POSITION_TABLE set trx_id = $(event_of 2 trx), internal_id = null"
    control "$APPLIER" start
    control "$APPLIER" sync
    expect_ids_on_target 3
    expect_rows "$TARGET" "select internal_id from $POSITION_TABLE" "$(event_of 3 position)"
}

@test "skip passes over the transaction that it is stuck on, and no other" {
    local stuck
    replicate
    refused EINVAL "$APPLIER/control" 'skip 1'
    db_sql "$TARGET" 'insert into t (id) values (2)'
    db_sql "$SOURCE" 'insert into t (id) values (1), (2)' 'insert into t (id) values (3)'
    expect_abnormal "$APPLIER" 'stuck on trx'
    stuck=$(status_of "$APPLIER" stuck_trx)
    refused EINVAL "$APPLIER/control" "skip $((stuck + 1))"
    expect_error "$APPLIER" "skip $stuck"
    refused EINVAL "$APPLIER/control" skip

    configure 'exclude = t'
    control "$APPLIER" "skip $stuck"
    control "$APPLIER" sync
    expect_ids_on_target '2 3'
    expect_equal 'the draft is still one' "$(status_of "$APPLIER" config_changed)" yes
    expect_match conflicts "$(<"$APPLIER/conflicts")" '"id":1' '"id":2'
    refused EINVAL "$APPLIER/control" "skip $stuck"
}

@test "copy mends one table or all, also of an applier that is stuck" {
    db_sql "$SOURCE" 'create table u (id int primary key)' 'insert into u values (1)'
    insert_ids 1 2
    replicate
    db_sql "$TARGET" 'delete from t where id = 1' 'delete from u'
    db_sql "$SOURCE" 'update t set v = 1 where id = 1'
    expect_abnormal "$APPLIER" 'stuck on trx'
    refused EINVAL "$APPLIER/control" 'copy tt'
    control "$APPLIER" "copy $SCHEMA.t"
    expect_replica t
    expect_rows "$TARGET" 'select count(*) from u' 0

    control "$APPLIER" copy
    expect_replica
    control "$APPLIER" stop
    refused ESRCH "$APPLIER/control" copy
}

@test "while one table is copied under writes the others flow, also after a kill" {
    local count
    db_sql "$SOURCE" 'create table big (id int primary key, v int)' \
        "insert into big select n, 0 from $(numbers 20000)"
    replicate
    db_sql "$TARGET" 'delete from big where id % 7 = 0'
    hold_table big
    control "$APPLIER" 'copy big'
    start_writer change_both
    wait_until 60 target_has_more_than 10
    expect_equal state "$(status_of "$APPLIER" state)" copying

    mount_kill_and_start
    cd "$MNT"
    count=$(db_sql "$SOURCE" 'select count(*) from t')
    wait_until 60 target_has_more_than "$((count + 10))"
    expect_equal 'tables to copy' "$(status_of "$APPLIER" tables_to_copy)" 1
    release_table
    wait_for_status "$APPLIER" state normal
    control "$APPLIER" 'copy big'
    control "$APPLIER" sync
    stop_writer
    expect_replica
}

@test "status shows how far a copy has got" {
    db_sql "$SOURCE" "insert into t select n, 0 from $(numbers 3000)" \
        'create table u (id int primary key)' "insert into u select n from $(numbers 1000)"
    db_sql "$TARGET" 'create table u (id int primary key)'
    db_sql "$SOURCE" "analyze $([[ $SOURCE_ENGINE == postgres ]] || echo table) t, u"
    hold_table u
    start_channel c
    start_applier a c
    wait_for_status "$APPLIER" tables_copied 1
    expect_match status "$(<"$APPLIER/status")" 'tables_to_copy 1' 'rows_copied 3000' \
        'rows_expected [34][0-9]{3}'$'\n' 'copy_seconds_left [0-9]'
    expect_equal "the graph's rows" "$(status_of graphs/g rows_copied)" 3000
    release_table
    expect_replica
    expect_no_match status "$(<"$APPLIER/status")" rows_copied
}

@test "until stops before a trx, an offset's transaction, a position or a time" {
    replicate
    control "$APPLIER" stop
    insert_ids 1 2
    db_sql "$SOURCE" 'insert into t (id) values (3), (4)'
    sleep 1.1
    insert_ids 5 6
    local ids=(1 '1 2' '1 2 3 4' '1 2 3 4 5') i
    local places=("trx:$(event_of 2 trx)" "$(event_of 4 offset)" "$(event_of 5 time)"
        "position:$(event_of 6 position)")
    for i in "${!places[@]}"; do
        configure "until = ${places[i]}"
        control "$APPLIER" start
        refused ERANGE "$APPLIER/control" sync
        expect_error "$APPLIER" 'has stopped at .until.'
        expect_match status "$(<"$APPLIER/status")" 'state stopped' 'until_reached yes'
        expect_ids_on_target "${ids[i]}"
    done
    configure
    control "$APPLIER" start
    expect_replica
}

@test "until stops it also when no later event comes" {
    replicate
    configure "until = @$((EPOCHSECONDS + 2))"
    control "$APPLIER" restart
    wait_for_status "$APPLIER" state stopped

    insert_ids 1
    control "$CHANNEL" sync
    configure 'until = latest'
    control "$APPLIER" start
    wait_for_status "$APPLIER" state stopped
    expect_replica
}

@test "a relative until stays where it was, through starts and mounts" {
    local fixed
    replicate
    control "$APPLIER" stop
    sleep 1.1
    insert_ids 1
    configure 'until = -1s'
    control "$APPLIER" start
    wait_for_status "$APPLIER" state stopped
    fixed=$(status_of "$APPLIER" until)
    mount_kill_and_start
    cd "$MNT"
    configure 'until = -1s' 'alarm_delay = 1h'
    control "$APPLIER" start
    expect_equal until "$(status_of "$APPLIER" until)" "$fixed"
}

@test "a copy that would lie beyond until is refused, and copy = no gets there" {
    start_channel c
    insert_ids 1 2
    configure 'until = snapshot'
    refused EINVAL "$APPLIER/control" start
    configure "until = trx:$(event_of 2 trx)"
    refused ERANGE "$APPLIER/control" start
    expect_error "$APPLIER" 'beyond .until.' 'copy = no'
    run ! db_sql "$TARGET" 'select * from t'

    echo 'copy = no' >>"$APPLIER/config"
    control "$APPLIER" start
    wait_for_status "$APPLIER" state stopped
    expect_ids_on_target 1
}
