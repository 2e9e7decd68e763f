#!/usr/bin/env bats
# Reaching a source: passwords, TLS, and a server that hangs.

# engines: mysql-sqlite mariadb-sqlite
# shellcheck source=tests/system/mysql_source.bash
source "$BATS_TEST_DIRNAME/mysql_source.bash"

# certify NAME: makes NAME.pem and NAME.key in the source's directory, for the host 127.0.0.1.
certify() {
    local files=$SANDBOX/source.my/$1
    openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj "/CN=$1" -addext subjectAltName=IP:127.0.0.1 \
        -keyout "$files.key" -out "$files.pem" 2>/dev/null && server_own "$files.key"
}

# reach OPTIONS [HOST]: tests the connection with these options in its URL.
reach() {
    local url
    url=$(db_url "$SOURCE")
    create connections/source "url = ${url/127.0.0.1/${2:-127.0.0.1}}?$1" && control connections/source test
}

# promptly COMMAND...
promptly() {
    local start
    start=$(now_ms)
    "$@" || return 1
    (($(now_ms) - start < 5000)) || fail "too slow: $*"
}

@test "a wrong password is named as that, and never shown" {
    create_tables t
    new_account 'all on *.*'
    sed -i 's/^password.*/password = classified/' connections/source/config
    create "$CHANNEL" 'source = source'
    refused EACCES "$CHANNEL/control" start
    expect_error "$CHANNEL" 'Access denied' 'check the user and the password'
    expect_no_match 'what is shown' "$(cat "$CHANNEL"/{error,precheck,status} connections/source/config "$MNT.err")" classified
}

@test "a server that hangs delays no verb and no unmount, and is noticed" {
    create_keyless t
    replicate
    on_close process_signal source.my CONT
    process_signal source.my STOP
    process_start syncing sh -c "echo sync >$MNT/$CHANNEL/control"
    process_start waiting sh -c "echo sync >$MNT/$APPLIER/control"
    sleep 1
    promptly cat status "$CHANNEL/status" "$APPLIER/status"
    promptly control "$APPLIER" stop
    promptly control "$CHANNEL" stop
    process_start starting sh -c "echo start >$MNT/$CHANNEL/control"
    sleep 1
    promptly mount_stop
    process_signal source.my CONT
    mount_start
    cd "$MNT"
    control "$CHANNEL" start
    process_signal source.my STOP
    expect_abnormal "$CHANNEL" 'lost the connection|does not answer|cannot connect'
    process_signal source.my CONT
    insert_ids 1
    wait_for_status "$CHANNEL" state normal
    expect_ids 1
}

@test "TLS that is asked for is used and checked, and never given up" {
    local home=$SANDBOX/source.my mode
    create_tables t
    certify own
    certify stranger
    my_restart source "$(by_flavour --tls-version= --skip-ssl)" --general-log --general-log-file=queries
    # MySQL wants the password itself at an account's first login, and refuses it in the clear.
    reach ssl-mode=preferred
    for mode in ssl-mode=required ssl-mode=verify_identity "ssl-ca=$home/own.pem"; do
        : >"$home/data/queries"
        run -1 reach "$mode"
        expect_error connections/source 'TLS|SSL'
        expect_no_match "logins with $mode" "$(tr -d '\0' <"$home/data/queries")" 'Connect.*root'
    done

    sed -i '/tls-version\|skip-ssl\|general-log/d' "$home/options"
    my_restart source --ssl-cert="$home/own.pem" --ssl-key="$home/own.key" --ssl-ca="$home/stranger.pem"
    reach ssl-mode=disabled
    reach ssl-mode=required
    reach "ssl-mode=verify-identity&ssl-ca=$home/own.pem"
    run -1 reach "ssl-ca=$home/stranger.pem"
    expect_error connections/source 'TLS|SSL'
    run -1 reach ssl-mode=verify-ca
    run -1 reach "ssl-mode=verify-identity&ssl-ca=$home/own.pem" localhost

    new_account 'all on *.*'
    sql "alter user $ACCOUNT require x509"
    run -1 control connections/source test
    sed -i "/^url/s|$|?ssl-cert=$home/stranger.pem\&ssl-key=$home/stranger.key|" connections/source/config
    replicate
    insert_ids 1
    expect_replica
}

# bats test_tags=mariadb-sqlite
@test "a server that asks for a file of the daemon's does not get it" {
    echo classified >"$SANDBOX/private"
    process_start asker python3 "$BATS_TEST_DIRNAME/mysql_asks_for_file.py" "$SANDBOX/private"
    wait_until 60 has_lines "$SANDBOX/asker.out" 1
    create connections/odd "url = mysql://cdc@127.0.0.1:$(<"$SANDBOX/asker.out")"
    run ! control connections/odd test
    process_expect asker 0
    expect_no_match 'what it got' "$(<"$SANDBOX/asker.out")" classified
}
