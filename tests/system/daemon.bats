#!/usr/bin/env bats
# Mounting, unmounting, and what outlives them; removing objects.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

setup() {
    common_setup
    pg_sql "$SOURCE" 'create table t (id int primary key)'
}

mounts() {
    grep -cF " $MNT " /proc/self/mounts || true
}

# cdcfs ARGUMENT...: runs the daemon, which must end by itself or go into the background.
cdcfs() {
    (close_extra_descriptors && timeout 60 "$CDCFS_BUILD/cdcfs" "$@")
}

made_on_source() {
    pg_sql "$SOURCE" "select count(*) from (select slot_name from pg_replication_slots
        union all select pubname from pg_publication union all select evtname from pg_event_trigger
        union all select nspname from pg_namespace where nspname ~ 'cdcfs') made"
}

@test "objects, drafts and states survive unmounting and a kill" {
    local end
    replicate
    start_channel idle
    control channels/idle stop
    create channels/new 'source = source'
    echo 'exclude = public.t' >>"$CHANNEL/config"
    for end in mount_stop mount_kill; do
        "$end"
        pg_sql "$SOURCE" 'insert into t select count(*) + 1 from t'
        mount_start
        cd "$MNT"
        expect_replica
        expect_equal states "$(head -qn 1 channels/{c,idle,new}/status | paste -sd ' ')" \
            'state normal state stopped state not-started'
        expect_equal config_changed "$(status_of "$CHANNEL" config_changed)" yes
    done
    expect_ids 2
}

@test "the stale mount that a kill leaves is cleared at the next start" {
    mount_kill
    run -2 ls "$MNT"
    expect_match ls "$output" 'not connected'
    mount_start
    expect_equal mounts "$(mounts)" 1
    mount_stop
    expect_equal mounts "$(mounts)" 0
}

@test "unmounting ends the daemon cleanly" {
    replicate
    cd /
    fusermount3 -u "$MNT"
    process_expect "${MNT##*/}" 0
}

@test "without -f the command returns once the mount answers, given relative paths" {
    start_channel c
    mount_stop
    cd "$SANDBOX"
    run -0 cdcfs -o "config=${MNT##*/}.conf" "${MNT##*/}.state" "${MNT##*/}"
    pg_sql "$SOURCE" 'insert into t values (1)'
    expect_ids 1
    fusermount3 -u "$MNT"
    wait_until 60 prints f pg_sql source 'select active from pg_replication_slots'
    mount_start
}

@test "a state directory or a mount point that is in use is refused" {
    start_channel c
    mkdir "$MNT.second"
    on_close _mount_detach "$MNT.second"
    run -1 cdcfs "$MNT.state" "$MNT.second"
    expect_match refusal "$output" 'in use' hint:
    run -1 cdcfs "$MNT.second" "$MNT"
    expect_match refusal "$output" 'already mounted' hint:
    expect_equal mounts "$(mounts)" 1
    pg_sql "$SOURCE" 'insert into t values (1)'
    expect_ids 1
}

@test "a bad command line or cdcfs.conf mounts nothing, and says why" {
    mount_stop
    run -2 cdcfs "$MNT.state"
    expect_match usage "$output" '^usage: cdcfs'
    run -1 cdcfs "$MNT.state" "$MNT/absent"
    expect_match refusal "$output" "$MNT/absent"
    run -1 cdcfs "$MNT/state" "$MNT"
    expect_match refusal "$output" overlap
    run -1 cdcfs -o nonsense "$MNT.state" "$MNT"
    expect_match refusal "$output" nonsense
    echo 'min_fre = 1G' >"$MNT.conf/cdcfs.conf"
    run -1 cdcfs -o "config=$MNT.conf" "$MNT.state" "$MNT"
    expect_match refusal "$output" cdcfs.conf 'hint: .*min_free'
    expect_equal mounts "$(mounts)" 0
}

@test "only its owner can read the state directory" {
    replicate
    expect_equal 'files open to others' "$(find "$MNT.state" -type f -perm /077)" ''
}

@test "rmdir drops what the channel made on the source, and its log" {
    start_channel c
    start_channel stopped
    control channels/stopped stop
    (($(made_on_source) >= 4))
    rmdir "$CHANNEL" channels/stopped
    expect_equal 'objects left on the source' "$(made_on_source)" 0
    expect_equal 'files left' "$(find "$MNT.state/channels" -mindepth 1)" ''
    mount_kill_and_start
    expect_equal channels "$(ls "$MNT/channels")" ''
}

@test "rmdir refuses what is in use" {
    local object
    replicate
    start_channel read
    create channels/read/groups/g
    for object in connections/{source,target} "$CHANNEL" channels/read graphs/g; do
        run -1 rmdir "$object"
        expect_match "rmdir $object" "$output" busy
    done
    rmdir "$APPLIER" graphs/g channels/read/groups/g channels/{read,c} connections/{source,target}
    expect_rows "$TARGET" "select count(*) from $POSITION_TABLE" 1
}

@test "rmdir keeps a channel whose source cannot be reached" {
    start_channel c
    pg_stop source
    run -1 rmdir "$CHANNEL"
    output=$(<"$CHANNEL/error")
    pg_start source
    expect_match error "$output" 'cannot connect' 'hint: .*abandon'
    rmdir "$CHANNEL"
    expect_equal 'objects left on the source' "$(made_on_source)" 0
}

@test "rm -r deletes nothing" {
    local before
    replicate
    create "$CHANNEL/groups/g"
    create channels/blank
    mkdir graphs/blank
    before=$(find . | sort && cat "$CHANNEL/config")
    run -1 rm -rf ./*
    expect_equal tree "$(find . | sort && cat "$CHANNEL/config")" "$before"
    pg_sql "$SOURCE" 'insert into t values (1)'
    expect_replica
}
