#!/usr/bin/env bats
# A full, failing or damaged disk under the state directory.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

setup() {
    common_setup 'min_free = 0'
    pg_sql "$SOURCE" 'create table t (id int primary key, pad text)'
    LOG=$MNT.state/$CHANNEL/log SAVED=$BATS_TEST_TMPDIR/history
}

# add FIRST LAST: commits those ids at once, with padding that does not compress away.
add() {
    pg_sql "$SOURCE" "insert into t select n, md5(n::text) || md5(n || '.') from generate_series($1, $2) n"
}

# fill_segments: logs 9,001 rows in several segments, saves the history, and unmounts.
fill_segments() {
    local last
    start_channel c 'max_size = 800K'
    for last in 3000 6000 9000; do
        add $((last - 2999)) "$last"
        control "$CHANNEL" sync
    done
    add 9001 9001
    control "$CHANNEL" sync
    expect_equal first_offset "$(status_of "$CHANNEL" first_offset)" 1
    cat "$CHANNEL/history" >"$SAVED"
    mount_stop
    SEGMENTS=("$LOG"/*.log)
    ((${#SEGMENTS[@]} > 2))
}

# overwrite FILE POSITION TEXT
overwrite() {
    printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

as_root() {
    if ((EUID)); then sudo -n "$@"; else "$@"; fi
}

move_to_small_disk() {
    mount_stop
    mv "$MNT.state" "$MNT.moved"
    mkdir "$MNT.state"
    as_root mount -t tmpfs -o "size=8m,mode=700,uid=$EUID" tmpfs "$MNT.state"
    on_close as_root umount -l "$MNT.state"
    cp -a "$MNT.moved/." "$MNT.state"
    mount_start
    cd "$MNT" || return 1
}

fill_disk() {
    run -1 dd if=/dev/zero of="$MNT.state/filler" bs=4k oflag=append conv=notrunc
    expect_match dd "$output" 'No space left'
}

@test "on a full disk capture pauses, and then loses nothing" {
    move_to_small_disk
    replicate
    add 1 10
    expect_ids 10
    fill_disk
    add 11 5000
    expect_abnormal "$CHANNEL" '[Ss]pace'
    refused ENOSPC "$CHANNEL/control" sync
    mount_kill_and_start
    expect_equal lines "$(wc -l <"$MNT/$CHANNEL/history")" 10
    rm "$MNT.state/filler"
    wait_for_status "$CHANNEL" state normal
    expect_ids 5000
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "commit, stop and rmdir work on a full disk" {
    move_to_small_disk
    replicate
    create "$CHANNEL/groups/g"
    add 1 10
    expect_ids 10
    fill_disk
    echo 7 >"$CHANNEL/groups/g/commit"
    fill_disk
    control "$APPLIER" stop
    fill_disk
    control "$CHANNEL" stop
    fill_disk
    mount_kill_and_start
    cd "$MNT"
    expect_equal offset "$(<"$CHANNEL/groups/g/offset")" 8
    expect_equal states "$(head -qn 1 {"$CHANNEL","$APPLIER"}/status | sort -u)" 'state stopped'
    fill_disk
    rmdir "$APPLIER" "$CHANNEL/groups/g" "$CHANNEL"
    expect_rows source 'select count(*) from pg_replication_slots' 0
}

@test "what a failed sync may have lost is neither shown nor confirmed, and is fetched again" {
    mount_on_failing_disk
    start_channel c
    add 1 1
    expect_ids 1
    fail_syncs_of '*/log/*.log'
    add 2 3
    expect_abnormal "$CHANNEL" 'Input/output error'
    refused EIO "$CHANNEL/control" sync
    expect_equal lines "$(wc -l <"$CHANNEL/history")" 1
    fail_syncs_of nothing
    wait_for_status "$CHANNEL" state normal
    expect_ids 3
    mount_kill_and_start
    expect_ids 3
}

@test "a commit, a verb and a mkdir fail if their file or its directory cannot be synced" {
    local group=$CHANNEL/groups/g
    mount_on_failing_disk
    start_channel c
    add 1 3
    expect_ids 3
    fail_syncs_of '*/groups'
    run -1 mkdir "$group"
    expect_match mkdir "$output" 'Input/output error'
    fail_syncs_of '*/groups/g/offset'
    create "$group"
    refused EIO "$group/commit" 2
    refused EIO "$group/commit" 2
    fail_syncs_of "*/$CHANNEL/.*"
    refused EIO "$CHANNEL/control" stop
    fail_syncs_of nothing
    echo 2 >"$group/commit"
    mount_kill_and_start
    expect_equal offset "$(<"$MNT/$group/offset")" 3
}

@test "a torn tail is cut, and capture goes on" {
    local segment tear id=0
    start_channel c
    segment=$(echo "$LOG"/*.log)
    # Less than a block's header, a hole, and a block that was written in part.
    for tear in 'head -c 5 /dev/zero' 'head -c 9000 /dev/zero' "dd if=$segment bs=1 skip=32 count=40 status=none"; do
        id=$((id + 1))
        add "$id" "$id"
        expect_ids "$id"
        mount_kill
        $tear >"$SAVED"
        cat "$SAVED" >>"$segment"
        mount_start
    done
    add 4 4
    expect_ids 4
}

@test "damage in an old segment is an error that names it, at the read that meets it" {
    fill_segments
    overwrite "${SEGMENTS[0]}" 20000 damage
    mount_start
    cd "$MNT"
    run -1 cp "$CHANNEL/history" "$SAVED.part"
    expect_match cp "$output" 'Input/output error'
    cmp -n "$(stat -c %s "$SAVED.part")" "$SAVED" "$SAVED.part"
    expect_error "$CHANNEL" "${SEGMENTS[0]##*/}" damaged
    expect_equal 'last line' "$(tail -n 1 "$CHANNEL/history")" "$(tail -n 1 "$SAVED")"
}

@test "damage to synced events in the last segment is not taken for a torn tail" {
    local segment
    start_channel c
    add 1 100
    expect_ids 100
    mount_stop
    segment=$(echo "$LOG"/*.log)
    cp "$segment" "$SAVED.good"
    overwrite "$segment" 1500 damage
    cp "$segment" "$SAVED.bad"
    mount_start
    expect_abnormal "$CHANNEL" "${segment##*/}" damaged
    refused EIO "$MNT/$CHANNEL/control" start
    mount_stop
    cmp "$segment" "$SAVED.bad"
    cp "$SAVED.good" "$segment"
    mount_start
    expect_ids 100
}

@test "a missing segment is an error, not a jump in the offsets" {
    fill_segments
    rm "${SEGMENTS[1]}"
    mount_start
    run -1 cp "$MNT/$CHANNEL/history" "$SAVED.part"
    expect_error "$CHANNEL" "${SEGMENTS[1]##*/}"
}

@test "an index that is deleted, cut or damaged is rebuilt" {
    local harm index
    fill_segments
    for harm in delete cut damage; do
        for index in "$LOG"/*.index; do
            case $harm in
            delete) rm "$index" ;;
            cut) truncate -s -9 "$index" ;;
            damage) overwrite "$index" 20 damage ;;
            esac
        done
        mount_start
        expect_equal "size after $harm" "$(stat -c %s "$MNT/$CHANNEL/history")" "$(stat -c %s "$SAVED")"
        tail -n 5000 "$MNT/$CHANNEL/history" | cmp - <(tail -n 5000 "$SAVED")
        cmp "$MNT/$CHANNEL/history" "$SAVED"
        mount_stop
    done
}

@test "a segment of a newer format stops its channel alone, untouched" {
    start_channel c
    start_channel other
    mount_stop
    overwrite "$LOG"/*.log 8 '\2'
    cp -a "$LOG" "$MNT.before"
    mount_start
    expect_abnormal "$CHANNEL" 'format 2' newer
    add 1 1
    CHANNEL=channels/other expect_ids 1
    diff -r "$MNT.before" "$LOG"
}
