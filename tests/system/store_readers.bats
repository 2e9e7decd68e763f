#!/usr/bin/env bats
# Groups and appliers of a channel that is on several mounts.

# engines: postgres-postgres
# shellcheck source=tests/system/store.bash
source "$BATS_TEST_DIRNAME/store.bash"

# groups_on MOUNT...: makes the group $G on each.
groups_on() {
    local mount
    G=$CHANNEL/groups/g
    for mount; do on "$mount" create "$G" || return 1; done
}

offsets_in() {
    jq .offset "$1" | xargs
}

# wait_for_offsets READER OFFSETS
wait_for_offsets() {
    wait_until 60 prints "$2" offsets_in "$SANDBOX/$1.out" || fail "$1 has read $(offsets_in "$SANDBOX/$1.out")"
}

# apply_on MOUNT [LINE...]
apply_on() {
    on "$1" start_applier a "$NAME" "${@:2}"
}

@test "a group has one offset and one reader, and a standby elsewhere goes on at the commit" {
    share_on_all
    groups_on "$A" "$B"
    insert_ids 1 2 3
    follow first "$A/$G/events"
    wait_for_offsets first '1 2 3'
    follow second "$B/$G/events"
    on "$A" wait_for_status "$G" standbys 1
    expect_equal 'the standby' "$(on "$B" status_of "$G" reader) $(offsets_in "$SANDBOX/second.out")" 'none '
    echo 2 >"$A/$G/commit"
    lose "$A"
    insert_ids 4
    wait_for_offsets second '3 4'

    groups_on "$C"
    wait_until 60 prints 3 cat "$C/$G/offset"
    echo 2 >"$C/$G/offset"
    wait_for_offsets second '3 4 2 3 4'
    echo 3 >"$B/$G/commit"
    process_kill second
    rmdir "$B/$G"
    on "$C" mount_kill_and_start
    expect_equal backlog "$(offsets_in "$C/$G/backlog")" 4
}

@test "a late commit undoes no seek, and the offset goes only with the last mount's group" {
    share "$B"
    share "$A"
    groups_on "$A" "$B"
    insert_ids 1 2 3
    expect_one_history "$A" "$B"
    expect_equal backlog "$(offsets_in "$A/$G/backlog")" '1 2 3'
    cd /
    signal "$A" STOP
    echo 2 >"$B/$G/offset"
    signal "$A" CONT
    echo 3 >"$A/$G/commit"
    expect_one_history "$A" "$B"
    expect_equal offsets "$(cat "$A/$G/offset" "$B/$G/offset" | xargs)" '2 2'

    rmdir "$B/$G"
    groups_on "$B"
    expect_equal 'the same group' "$(offsets_in "$B/$G/backlog")" '2 3'
    rmdir "$A/$G" "$B/$G"
    groups_on "$B"
    expect_equal 'a new group' "$(offsets_in "$B/$G/backlog")" '1 2 3'
}

@test "a reader whose mount was paused reads no further, and later starts at the offset" {
    share "$B"
    share "$A"
    groups_on "$A" "$B"
    insert_ids 1 2 3
    follow first "$A/$G/events"
    wait_for_offsets first '1 2 3'
    follow second "$B/$G/events"
    on "$A" wait_for_status "$G" standbys 1
    cd /
    signal "$A" STOP
    wait_for_offsets second '1 2 3'
    insert_ids 4
    wait_for_offsets second '1 2 3 4'
    echo 1 >"$B/$G/commit"
    signal "$A" CONT
    on "$A" control "$CHANNEL" sync
    on "$B" wait_for_status "$G" standbys 1
    expect_equal 'the old reader' "$(offsets_in "$SANDBOX/first.out")" '1 2 3'
    process_kill second
    wait_for_offsets first '1 2 3 2 3 4'
}

@test "a standby that was paused comes back behind the reader that has its place" {
    share_on_all
    groups_on "$A" "$B" "$C"
    insert_ids 1
    follow first "$A/$G/events"
    wait_for_offsets first 1
    follow paused "$B/$G/events"
    on "$A" wait_for_status "$G" standbys 1
    follow last "$C/$G/events"
    on "$A" wait_for_status "$G" standbys 2
    cd /
    signal "$B" STOP
    process_kill first
    wait_for_offsets last 1
    signal "$B" CONT
    sleep 3 # a rebalance, in which it would have won
    insert_ids 2
    wait_for_offsets last '1 2'
    expect_equal 'the paused standby' "$(offsets_in "$SANDBOX/paused.out")" ''
    process_kill last
    wait_for_offsets paused '1 2'
}

@test "a reader that commits nothing yields to another mount's, and filters must be alike" {
    share "$A"
    share "$B"
    groups_on "$A" "$B"
    echo 'timeout = 1s' >"$A/$G/config"
    insert_ids 1
    follow first "$A/$G/events"
    wait_for_offsets first 1
    echo 'ops = delete' >"$B/$G/config"
    run ! cat "$B/$G/backlog"
    expect_match status "$(<"$B/$G/status")" 'ops. differs' 'offset 1'
    : >"$B/$G/config"
    follow second "$B/$G/events"
    wait_for_offsets second 1
}

@test "retention respects a group and an applier that only another mount has" {
    share "$A" 'retention = 1s'
    share "$B"
    groups_on "$B"
    apply_on "$B"
    insert_ids 1
    on "$B" expect_replica
    on "$B" control "$APPLIER" stop
    for id in 2 3; do
        wait_until 60 test -e "$A.state/$CHANNEL/log/$(printf %012d $id).log"
        insert_ids $id
        control "$CHANNEL" sync
    done
    wait_until 60 test -e "$A.state/$CHANNEL/log/000000000004.log"
    expect_equal 'with the group' "$(status_of "$CHANNEL" first_offset)" 1
    echo 3 >"$B/$G/commit"
    wait_for_status "$CHANNEL" first_offset 2
    rmdir "$B/$APPLIER"
    wait_for_status "$CHANNEL" first_offset 4
}

@test "an applier works on one mount at a time, with one position" {
    local next
    create_keyless once
    share_on_all
    for mount in "$A" "$B" "$C"; do apply_on "$mount"; done
    expect_equal roles "$(for m in "$A" "$B" "$C"; do on "$m" status_of "$APPLIER" role; done | xargs)" \
        'applying standby standby'
    insert_once() { echo "insert into once values ($1);"; }
    start_writer insert_once
    wait_for_more "$A"
    on "$C" control "$APPLIER" sync
    refused EBUSY "$C/$APPLIER/control" verify
    lose "$A"
    next=$(holder "$APPLIER" applying "$B" "$C")
    wait_for_more "$next"
    stop_writer
    on "$C" expect_replica
    on "$B" control "$APPLIER" sync
    expect_rows "$TARGET" "select count(*) from $POSITION_TABLE" 1
    cmp "$B/$APPLIER/position" "$C/$APPLIER/position"

    on "$C" control "$APPLIER" 'copy once'
    expect_equal 'after an order' "$(on "$C" status_of "$APPLIER" role)" applying
    on "$B" wait_for_status "$APPLIER" role standby
    on "$C" control "$APPLIER" cutover
    on "$B" wait_for_status "$APPLIER" state stopped
}

@test "an applier with another config is refused, and one that would lose its position holds up sharing" {
    local line
    start_channel "$NAME"
    insert_ids 1
    apply_on "$A"
    configure "$A"
    refused EBUSY "$CHANNEL/control" start
    line=$(grep -o 'source_id = [^`]*' "$CHANNEL/error")
    apply_on "$A" "$line"
    control "$APPLIER" stop
    share "$A"
    share "$B"
    control "$APPLIER" start
    on "$B" create "$APPLIER" "channel = $NAME" 'target = target'
    wait_for_status "$APPLIER" role applying
    on "$B" control "$CHANNEL" sync
    refused EINVAL "$B/$APPLIER/control" start
    on "$B" expect_error "$APPLIER" 'source_id. differs'
    apply_on "$B" "$line"
    control "$APPLIER" stop
    insert_ids 2
    on "$B" expect_replica
}
