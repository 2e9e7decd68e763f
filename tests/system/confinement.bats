#!/usr/bin/env bats
# The admin role is not root: the daemon's account, the paths that connections may name, and passwords.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"
# shellcheck source=tests/system/access.bash
source "$BATS_TEST_DIRNAME/access.bash"

setup() {
    INSIDE=$SANDBOX/allowed$BATS_TEST_NUMBER OUTSIDE=$SANDBOX/allowed$BATS_TEST_NUMBER-not
    access_setup "allow_paths = $INSIDE, $SANDBOX/absent"
    mkdir "$INSIDE" "$OUTSIDE"
    PASSWORD=$(<"$SANDBOX/source.pg/password")
    BARE_URL=$(db_url "$SOURCE" | sed "s/:$PASSWORD//")
    echo "$PASSWORD" | tee {"$INSIDE","$OUTSIDE"}/password >/dev/null
    (umask 077 && echo "*:*:*:*:$PASSWORD" | tee {"$INSIDE","$OUTSIDE"}/.pgpass >/dev/null)
    pg_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)'
}

# reaches LINE...: fails unless a connection with that config passes its test.
reaches() {
    create connections/x "$@" && control connections/x test
}

# is_refused PATTERN LINE...: fails unless that is refused, in those words.
is_refused() {
    create connections/x "${@:2}" && refused EACCES connections/x/control test && expect_error connections/x "$1"
}

@test "a connection's files must be in an allowed directory, wherever links and .. lead" {
    local path option outside='outside the directories that cdcfs.conf allows'
    ln -s "$OUTSIDE/password" "$INSIDE/link"
    ln -s "$OUTSIDE" "$INSIDE/door"
    ln -s "$OUTSIDE/new" "$INSIDE/dangling"
    ln -s password "$INSIDE/harmless"
    for path in "$OUTSIDE"/{password,new} "$INSIDE"/{link,dangling,door/password,door/new} \
        "$INSIDE"/{..,none/../..,door/..}/"${OUTSIDE##*/}"/password; do
        is_refused "$outside" "url = $BARE_URL" "password_file = $path"
        is_refused "$outside" "url = sqlite://$path"
    done
    for option in passfile sslcert sslkey sslrootcert sslcrl sslcrldir host pass%66ile; do
        is_refused "$outside" "url = $BARE_URL?$option=$OUTSIDE/password"
    done
    for option in socket ssl-ca ssl-cert ssl-key; do
        is_refused "$outside" "url = mysql://127.0.0.1:$(pg_port source)?$option=$OUTSIDE/password"
    done
    is_refused "$outside" "url = kafka://127.0.0.1:$(pg_port source)?ssl-ca=$OUTSIDE/password"
    is_refused "$outside" "url = $BARE_URL?passfile=${INSIDE#/}/.pgpass"
    is_refused "$outside" "url = postgresql:///x?host=127.0.0.1,$OUTSIDE&port=$(pg_port source)"
    is_refused 'names no host' "url = postgresql:///x?port=$(pg_port source)"
    is_refused 'option file' "url = $BARE_URL?service=shop"
    is_refused 'OpenSSL engine' "url = $BARE_URL?sslkey=$INSIDE/engine:key"

    reaches "url = $BARE_URL" "password_file = $INSIDE/harmless"
    reaches "url = $BARE_URL?passfile=$INSIDE/.pgpass"
    expect_equal 'files outside' "$(find "$OUTSIDE" -type f | wc -l)" 2
}

@test "a path is checked at each use, and the state directory is never allowed" {
    create connections/target "url = sqlite://$INSIDE/sub/copy.db"
    mkdir "$INSIDE/sub"
    replicate
    mv "$INSIDE/sub" "$OUTSIDE" && ln -s "$OUTSIDE/sub" "$INSIDE/sub"
    refused EACCES "$APPLIER/control" restart
    remount "allow_paths = $SANDBOX"
    control "$APPLIER" sync
    is_refused 'out of the state directory' "url = $BARE_URL" "password_file = $MNT.state/connections/source/config"
    remount "${ROLE_SETTINGS[@]}"
    expect_abnormal "$APPLIER" 'allow_paths \(now none\)'
}

@test "a private mount is not confined, and a shared one lends nobody the daemon's own passwords" {
    remount
    reaches "url = $BARE_URL" "password_file = $OUTSIDE/password"
    reaches "url = sqlite://$OUTSIDE/new.db"
    mount_stop
    mount_start env HOME="$OUTSIDE"
    cd "$MNT"
    reaches "url = $BARE_URL"

    mount_stop
    echo "admin_group = $ADMINS" >>"$MNT.conf/cdcfs.conf"
    mount_start env HOME="$OUTSIDE" PGPASSWORD="$PASSWORD" PGPASSFILE="$OUTSIDE/.pgpass"
    cd "$MNT"
    is_refused 'no password supplied' "url = $BARE_URL"
}

@test "a declared connection is not confined, and a copy of it is" {
    mkdir -p "$MNT.conf"/{connections/own,channels/d}
    printf '%s\n' "url = $BARE_URL" "password_file = $OUTSIDE/password" >"$MNT.conf/connections/own/config"
    echo 'source = own' >"$MNT.conf/channels/d/config"
    for _ in first again; do
        remount "${ROLE_SETTINGS[@]}"
        wait_for_status channels/d state normal
        control channels/d sync
    done
    write_as duty channels/d/control restart
    run -1 as admin test -w connections/own/config
    is_refused 'outside the directories' "$(<connections/own/config)"
}

@test "rmdir of a channel on a declared connection removes its slot" {
    mkdir -p "$MNT.conf/connections/own"
    printf '%s\n' "url = $BARE_URL" "password_file = $OUTSIDE/password" >"$MNT.conf/connections/own/config"
    remount "${ROLE_SETTINGS[@]}"
    create channels/gone 'source = own'
    control channels/gone start
    rmdir channels/gone
    expect_rows "$SOURCE" "select count(*) from pg_replication_slots where slot_name like 'cdcfs_gone%'" 0
}

@test "the daemon becomes the state directory's owner, takes over what root left there, and unmounts" {
    local uid=${UID_OF[daemon]} task
    replicate
    mount_stop
    ln -s "$OUTSIDE" "$MNT.state/link"
    ln "$OUTSIDE/password" "$MNT.state/hard"
    chown "$uid" "$MNT.state"
    chmod 755 "$MNT.state"
    echo 'min_free = 16M' >"$MNT.conf/cdcfs.conf"
    mount_start
    cd "$MNT"
    pg_sql "$SOURCE" 'insert into t values (2)'
    expect_replica
    for task in "/proc/$(mount_pid)/task"/*; do
        expect_equal "ids of $task" "$(awk '/^(Uid|Gid|Groups|CapPrm):/ { $1 = $1; print }' "$task/status" | paste -sd ' ')" \
            "Uid: $uid $uid $uid $uid Gid: 65534 65534 65534 65534 Groups: CapPrm: 0000000000000000"
    done
    expect_equal mode "$(stat -c %a "$MNT.state")" 700
    expect_equal "root's files" "$(find "$MNT.state" -user 0 -printf '%P\n' | sort | paste -sd ' ')" 'hard link'
    expect_equal 'files given away outside' "$(find "$OUTSIDE" ! -user 0)" ''
    is_refused 'outside the directories' "url = $BARE_URL" "password_file = $OUTSIDE/password"
    denied stranger ls "$MNT"
    mount_stop
    expect_no_match mounts "$(</proc/self/mounts)" " $MNT "

    echo "duty_group = $DUTY" >>"$MNT.conf/cdcfs.conf"
    mount_start
    write_as duty "$MNT/$APPLIER/control" restart
}

@test "no password shows in the mount, the log, the process list or the alarm's environment" {
    local form
    mount_stop
    printf '#!/bin/sh\n{ env | grep classified; echo "$@"; } >>%s\n' "$INSIDE/calls" >"$INSIDE/hook"
    chmod +x "$INSIDE/hook"
    printf '%s\n' 'min_free = 16M' "on_alarm = $INSIDE/hook" >"$MNT.conf/cdcfs.conf"
    mount_start env PGPASSWORD=classified MYSQL_PWD=classified
    cd "$MNT"
    for form in password sslpassword p%61ssword; do
        create "connections/${form//%/}" "url = $BARE_URL?$form=classified"
        run -1 control "connections/${form//%/}" test
    done
    echo "url = $BARE_URL?password=classified" >connections/password/config.new
    printf 'b0VIM\0\0password = classified\0' >connections/password/.config.swp
    mv connections/source/config{,~}
    start_channel c 'alarm_delay = 1ms'
    control "$CHANNEL" stop
    wait_for_match "$INSIDE/calls" firing

    expect_no_match 'what shows' "$(find . -type f ! -name events ! -name journal -exec cat {} + 2>&1 | tr -d '\0'
        tail -n 10000 journal; mount_log; tr '\0' ' ' <"/proc/$(mount_pid)/cmdline"; cat "$INSIDE/calls")" "classified|$PASSWORD"
    echo "url = $BARE_URL?password=$PASSWORD" >connections/password/config.new
    mv connections/password/config{.new,}
    control connections/password test
}
