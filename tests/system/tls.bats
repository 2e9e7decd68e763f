#!/usr/bin/env bats
# TLS on every kind of connection: capture, copies, snapshots and the target.

# engines: postgres-postgres mysql-mariadb mariadb-mysql
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

GROUP=$CHANNEL/groups/g

# certify NAME ADDRESS: makes $SANDBOX/NAME.pem and NAME.key.
certify() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$1" \
        -addext "subjectAltName=IP:$2" -keyout "$SANDBOX/$1.key" -out "$SANDBOX/$1.pem" 2>/dev/null &&
        server_own "$SANDBOX/$1.key"
}

setup_file() {
    sandbox_open && certify own 127.0.0.1 && certify stranger 127.0.0.1 && certify misnamed 127.0.0.2 || return 1
    cat "$SANDBOX"/{own,misnamed}.pem >"$SANDBOX/trusted.pem"
    _engines_installed 2>/dev/null || return 0
    _on_both_sides start_with_tls
}

start_with_tls() {
    cp -p "$SANDBOX/own.pem" "$SANDBOX/$1.pem" && cp -p "$SANDBOX/own.key" "$SANDBOX/$1.key" || return 1
    if [[ $SOURCE_ENGINE == postgres ]]; then
        _start_server "$1" ssl=on "ssl_cert_file=$SANDBOX/$1.pem" "ssl_key_file=$SANDBOX/$1.key"
    else
        _start_server "$1" "--ssl-cert=$SANDBOX/$1.pem" "--ssl-key=$SANDBOX/$1.key"
    fi
}

# present SERVER NAME: has the server show that certificate to new connections.
present() {
    cp "$SANDBOX/$2.pem" "$SANDBOX/$1.pem" && cp "$SANDBOX/$2.key" "$SANDBOX/$1.key" || return 1
    case $(db_engine "$1") in
    postgres) pg_sql "$1" 'select pg_reload_conf()' >/dev/null ;;
    mysql) my_sql "$1" 'alter instance reload tls' ;;
    mariadb) my_sql "$1" 'flush local ssl' ;;
    esac
    wait_until 60 shows "$1" "$2"
}

shows() {
    local protocol=mysql
    [[ $SOURCE_ENGINE != postgres ]] || protocol=postgres
    openssl s_client -starttls $protocol -connect "127.0.0.1:$("$(db_family "$1")_port" "$1")" </dev/null 2>/dev/null |
        grep -q "^subject=CN *= *$2"
}

# demand_tls NAME DATABASE: makes the connection check certificates, with an account that cannot do without TLS.
demand_tls() {
    local account=tls$BATS_TEST_NUMBER url
    url=$(db_url "$2" | sed "s|//[^@]*@|//$account:secret@|")
    if [[ $SOURCE_ENGINE == postgres ]]; then
        sed -i "1i hostnossl all $account all reject" "$SANDBOX/$1.pg/data/pg_hba.conf"
        pg_sql "$1" "create role $account superuser login password 'secret'" 'select pg_reload_conf()' >/dev/null
        create "connections/$1" "url = $url?sslmode=verify-full&sslrootcert=$SANDBOX/trusted.pem"
    else
        my_sql "$1" "create user $account identified by 'secret' require ssl" "grant all on *.* to $account"
        create "connections/$1" "url = $url?ssl-mode=verify-identity&ssl-ca=$SANDBOX/trusted.pem"
    fi
}

setup() {
    common_setup
    demand_tls source "$SOURCE"
    demand_tls target "$TARGET"
    on_close present source own
    on_close present target own
    db_sql "$SOURCE" 'create table t (id int primary key)'
    insert_ids 1
}

@test "capture, a copy, a snapshot and the target all use TLS" {
    replicate
    insert_ids 2
    expect_replica
    control "$APPLIER" verify
    create "$GROUP"
    echo snapshot >"$GROUP/offset"
    expect_equal snapshot "$(jq -r 'select(.op == "snapshot").after.id' "$GROUP/backlog" | paste -sd ' ')" '1 2'
}

@test "each of them refuses a certificate of another authority, or for another host" {
    local certificate pattern='cannot connect.*(TLS|SSL|certificate)'
    replicate
    create "$GROUP"
    for certificate in stranger misnamed; do
        present source "$certificate"
        refused EPROTO connections/source/control test
        echo snapshot >"$GROUP/offset"
        run -1 cat "$GROUP/backlog"
        expect_match snapshot "$(status_of "$GROUP" error)" "$pattern"
        run control "$APPLIER" copy
        wait_for_match "$APPLIER/error" "$pattern"
        refused EPROTO "$CHANNEL/control" restart
        expect_abnormal "$CHANNEL" "$pattern"
        present source own
        control "$CHANNEL" start
        control "$APPLIER" sync

        present target "$certificate"
        refused EPROTO "$APPLIER/control" restart
        expect_abnormal "$APPLIER" "$pattern"
        present target own
    done
    insert_ids 2
    expect_replica
}

# bats test_tags=postgres-postgres
@test "PostgreSQL is never reached in plain text, or unchecked, once a url asks for more" {
    local options
    reach() {
        create connections/x "url = $(db_url "$TARGET")?$1" && control connections/x test
    }
    reach "sslrootcert=$SANDBOX/trusted.pem"
    for options in "sslrootcert=$SANDBOX/stranger.pem"{,'&sslmode='{allow,prefer,require}} \
        "sslmode=require&sslrootcert=$SANDBOX/absent.pem"; do
        run -1 reach "$options"
        expect_error connections/x certificate
    done

    on_close pg_restart target ssl=on
    pg_restart target ssl=off
    reach sslmode=prefer
    for options in sslmode={require,verify-full} "sslrootcert=$SANDBOX/trusted.pem" "sslcert=$SANDBOX/own.pem"; do
        run -1 reach "$options"
        expect_error connections/x 'does not support SSL'
    done
}
