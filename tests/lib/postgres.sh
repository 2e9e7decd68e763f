# shellcheck shell=bash
# Throwaway PostgreSQL servers on loopback, each with a random password for the role postgres.
# PG_BINDIR chooses the binaries, which a server keeps. A server's log is $SANDBOX/NAME.pg/log.

# The caller's settings must not steer a client to another server.
unset "${!PGHOST@}" "${!PGSSL@}" PGPORT PGSERVICE PGDATABASE PGUSER PGPASSWORD PGOPTIONS PGDATA

# pg_bindir: prints $PG_BINDIR, or else the directory of the newest installed server.
pg_bindir() {
    local server
    server=$(compgen -G "${PG_BINDIR:-/usr/lib/postgresql/*/bin}/postgres" | sort -V | tail -n 1)
    [[ $server ]] || fail "no PostgreSQL server found: run 'make deps' or set PG_BINDIR" || return 1
    echo "${server%/*}"
}

# pg_newer_prefix: prints the directory of the PostgreSQL 18 that upgrades are tested against.
pg_newer_prefix() {
    echo "${PG18_PREFIX:-$(my_cache)/postgresql18}"
}

# pg_tool PROGRAM [ARGUMENT...]: runs a client (pgbench, pg_dump, ...) of the servers' version.
pg_tool() {
    local bindir
    bindir=$(pg_bindir) && "$bindir/$1" "${@:2}"
}

# pg_new NAME [SETTING=VALUE...]: creates and starts a server, by default with wal_level=logical.
pg_new() {
    local home=${SANDBOX:?}/$1.pg
    server_home "$home" && pg_bindir >"$home/bindir" || return 1
    _pg_as_owner "$1" initdb --username=postgres --pwfile="$home/password" --auth=scram-sha-256 \
        --encoding=UTF8 --locale=C --no-sync || _pg_show_log "$1" || return 1
    on_close pg_crash "$1"
    _pg_configure "$1" listen_addresses=127.0.0.1 unix_socket_directories= wal_level=logical \
        max_wal_senders=40 max_replication_slots=40 "${@:2}"
    server_first_start "$home" _pg_launch "$1"
}

# pg_start NAME [SETTING=VALUE...]: starts a stopped server on its old port; the settings persist.
pg_start() {
    _pg_configure "$@" && { _pg_launch "$1" || _pg_show_log "$1"; }
}

# pg_stop NAME: shuts the server down cleanly, if it runs.
pg_stop() {
    _pg_halt "$1" fast
}

# pg_crash NAME: stops the server, if it runs, with no checkpoint; its next start recovers from WAL.
pg_crash() {
    _pg_halt "$1" immediate
}

# pg_restart NAME [SETTING=VALUE...]: pg_stop, then pg_start.
pg_restart() {
    pg_stop "$1" && pg_start "$@"
}

# pg_port NAME: prints the server's port.
pg_port() {
    cat "$SANDBOX/$1.pg/port"
}

# pg_url NAME[/DATABASE]: prints the superuser's URL, password included; the default is postgres.
pg_url() {
    local name=${1%%/*} database=postgres port
    [[ $1 != */* ]] || database=${1#*/}
    port=$(pg_port "$name") || return 1
    echo "postgresql://postgres:$(<"$SANDBOX/$name.pg/password")@127.0.0.1:$port/$database"
}

_pg_as_owner() {
    local home=$SANDBOX/$1.pg bindir
    bindir=$(<"$home/bindir") || return 1
    (
        cd "$home" && close_extra_descriptors &&
            "${AS_SERVER_OWNER[@]}" "$bindir/$2" -D "$home/data" "${@:3}" </dev/null &>>log
    )
}

_pg_configure() {
    local setting
    for setting in "${@:2}"; do
        echo "${setting%%=*} = '${setting#*=}'"
    done >>"$SANDBOX/$1.pg/data/postgresql.conf"
}

_pg_launch() {
    _pg_as_owner "$1" pg_ctl start --silent --options="-p $(pg_port "$1")"
}

_pg_halt() {
    _pg_as_owner "$1" pg_ctl status || return 0
    _pg_as_owner "$1" pg_ctl stop --silent --mode="$2" || _pg_show_log "$1"
}

_pg_show_log() {
    server_show_log "$SANDBOX/$1.pg"
}
