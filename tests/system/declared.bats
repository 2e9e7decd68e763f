#!/usr/bin/env bats
# Objects that the config directory declares.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

setup() {
    common_setup
    pg_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
    rmdir connections/*
    declared connections/source "url = $(db_url "$SOURCE")"
    declared connections/target "url = $(db_url "$TARGET")"
    declared channels/c 'source = source'
    declared channels/c/groups/g
    declared graphs/g/appliers/a 'channel = c' 'target = target'
}

# declared OBJECT [LINE...]: makes its directory, with a config if there are lines.
declared() {
    mkdir -p "$MNT.conf/$1"
    (($# == 1)) || printf '%s\n' "${@:2}" >"$MNT.conf/$1/config"
}

journal() {
    jq -r 'select(.event == $event) | "\(.object) \(.text)"' --arg event "$1" "$MNT.state/journal"
}

reloads() {
    journal reload | grep -cx '/ ' || true
}

# reload: as the manual does it. The loop has done with the signal once it answers again.
reload() {
    local before
    before=$(reloads)
    block docs/installing.md 'Declared objects' sh 2 |
        sed "s|/var/lib/cdcfs|$MNT.state|; s|^cdcfs --check .* && ||" | bash -e
    wait_until 60 prints "$((before + 1))" reloads
    cat "$MNT/status" >/dev/null
}

remount() {
    mount_stop && mount_start && cd "$MNT" || return 1
}

@test "declared objects start at mount, and are read-only" {
    remount
    wait_for_status "$APPLIER" state normal
    pg_sql "$SOURCE" 'insert into t values (2)'
    expect_replica
    expect_equal "the group's rows" "$(jq .after.id channels/c/groups/g/backlog)" 2
    expect_equal alarms "$(journal alarm)" ''

    run -1 tee channels/c/config <<<'source = target'
    run -4 sed -i s/source$/target/ channels/c/config
    run -1 rmdir "$APPLIER"
    expect_match error "$(<"$APPLIER/error")" declared 'hint: .*SIGHUP'
    expect_equal config "$(<channels/c/config)" 'source = source'
    control "$APPLIER" restart
    expect_replica
}

@test "SIGHUP takes up what is new or changed, and leaves the rest running or stopped" {
    declared channels/idle 'source = source'
    reload
    wait_for_status "$APPLIER" state normal
    wait_for_status channels/idle state normal
    control channels/idle stop
    local states
    states=$(journal state | grep '^channels/c ')

    declared graphs/g/appliers/a 'channel = c' 'target = target' 'where = public.t: id < 3'
    reload
    wait_for_status "$APPLIER" config_changed no
    pg_sql "$SOURCE" 'insert into t values (2), (3)'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select max(id) from t' 2
    expect_equal "the channel's states" "$(journal state | grep '^channels/c ')" "$states"
    expect_equal 'a stopped channel' "$(status_of channels/idle state)" stopped

    declared connections/source "url = $(db_url "$SOURCE")?connect_timeout=9"
    reload
    wait_for_status connections/source config_changed no
    remount
    wait_for_status channels/idle state normal
}

@test "an object whose file goes is stopped and kept, also if that happens while unmounted" {
    reload
    wait_for_status "$APPLIER" state normal
    pg_sql "$SOURCE" 'insert into t values (2)'
    expect_replica
    rm -r "$MNT.conf/graphs"
    reload
    wait_for_status "$APPLIER" state stopped
    rm "$MNT.conf/channels/c/config"
    remount
    wait_for_status channels/c state stopped
    expect_equal history "$(jq .after.id channels/c/history)" 2

    echo 'retention = 1h' >>channels/c/config
    control graphs/g start
    remount
    expect_replica
    rmdir "$APPLIER"
}

@test "a broken declaration is abnormal, stops no other, and recovers when it is mended" {
    declared channels/typo 'source = source' 'tabels = public.t'
    declared channels/lost 'source = absent'
    declared channels/misnamed
    echo 'source = source' >"$MNT.conf/channels/misnamed/config.ini"
    declared 'channels/no name' 'source = source'
    remount
    wait_for_status "$APPLIER" state normal
    expect_replica
    expect_equal states "$(head -qn 1 channels/{typo,lost,misnamed}/status | uniq)" 'state abnormal'
    expect_match alarms "$(<alarms)" 'channels/typo abnormal: .*tabels' 'channels/lost abnormal' \
        'channels/misnamed abnormal: .*config.ini'
    expect_match journal "$(journal declared)" 'no name.*cannot be a name'

    declared channels/typo 'source = source'
    declared channels/c 'source = source' 'retention = soon'
    reload
    wait_for_status channels/typo state normal
    expect_match error "$(status_of channels/c state && cat channels/c/error)" abnormal soon
    pg_sql "$SOURCE" 'insert into t values (2)'
    expect_replica
}

@test "a declared service answers, takes up a change, and is stopped when its file goes" {
    declared services/s '[source rows]' 'connection = source' 'query = select id from t' '[output]'
    reload
    expect_equal rows "$(<services/s/output)" '{"id":1}'
    sed -i 's/select id/select -id as id/' "$MNT.conf/services/s/config"
    reload
    wait_for_status services/s config_changed no
    expect_equal rows "$(<services/s/output)" '{"id":-1}'
    rm -r "$MNT.conf/services"
    reload
    wait_for_status services/s state stopped
}

@test "a directory that cannot be listed stops nothing" {
    reload
    wait_for_status "$APPLIER" state normal
    mv "$MNT.conf/graphs" "$MNT.conf/moved"
    touch "$MNT.conf/graphs"
    reload
    expect_match alarms "$(<alarms)" '/ abnormal: cannot list'
    expect_replica
}

@test "the mount comes up with every database down, and its objects once they are back" {
    pg_stop source
    pg_stop target
    remount
    wait_for_status channels/c state abnormal
    output=$(<channels/c/error)
    pg_start source
    pg_start target
    expect_match error "$output" 'cannot connect'
    wait_for_status "$APPLIER" state normal
    expect_replica
    expect_equal alarms "$(<alarms)" ''
}

@test "--check names every mistake, and neither mounts nor connects" {
    declared connections/source 'url = postgresql://cdc:secret@127.0.0.1:1/shop'
    touch "$MNT.conf"/channels/{.gitkeep,c/config~}
    run -0 "$CDCFS_BUILD/cdcfs" --check "$MNT.conf"
    expect_match report "$output" 'channels/c/groups/g ok' 'graphs/g/appliers/a ok'

    echo 'min_fre = 1G' >"$MNT.conf/cdcfs.conf"
    declared connections/bad 'url = oracle://cdc:secret@db'
    declared channels/typo 'source = sourse'
    declared channels/stored 'source = source' 'store = target'
    declared graphs/g/appliers/rule 'channel = c' 'target = target' 'rename = public.t'
    declared services/s '[source rows]' 'connection = absent' 'query = select 1' '[output]'
    run -1 "$CDCFS_BUILD/cdcfs" --check "$MNT.conf"
    expect_match report "$output" 'hint: [^'$'\n'']*min_free' 'connections/bad: ' \
        'channels/typo: [^'$'\n'']*sourse' 'appliers/rule: [^'$'\n'']*rename' \
        'services/s: stage rows: [^'$'\n'']*absent' 'channels/stored: postgresql can be no store' '6 mistakes'
    expect_no_match report "$output" secret
    run -1 "$CDCFS_BUILD/cdcfs" --check "$MNT.conf/absent"
    expect_match report "$output" 'not a directory'
}

@test "the manual's declarations pass the check, and replicate" {
    rm -r "$MNT.conf"/*/
    block docs/installing.md 'Declared objects' sh 1 |
        sed -e "s|/etc/cdcfs|$MNT.conf|; s|postgresql://cdc@db1/shop|$(pg_url "$SOURCE")|" \
            -e "s|postgresql://cdc@db2/dw|$(pg_url "$TARGET")|" | bash -e
    "$CDCFS_BUILD/cdcfs" --check "$MNT.conf"
    reload
    wait_for_status graphs/report state normal
    control graphs/report sync
    pg_expect_same "$SOURCE" "$TARGET"
}
