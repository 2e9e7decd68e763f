# shellcheck shell=bash
# Throwaway MySQL and MariaDB servers on loopback, each with a random password for root.
# MYSQL_PREFIX and MARIADB_PREFIX choose the installations. A server's log is $SANDBOX/NAME.my/log,
# and its binary logs are $SANDBOX/NAME.my/data/binlog.*.

# The caller's settings must not steer a client to another server.
unset MYSQL_HOST MYSQL_TCP_PORT MYSQL_UNIX_PORT MYSQL_PWD MYSQL_HOME

# my_cache: prints the directory for MySQL and for empty data directories, which servers can read.
my_cache() {
    if ((EUID)); then echo "${XDG_CACHE_HOME:-$HOME/.cache}/cdcfs"; else echo /var/cache/cdcfs; fi
}

# my_prefix mysql|mariadb: prints the directory of that installation.
my_prefix() {
    if [[ $1 == mysql ]]; then echo "${MYSQL_PREFIX:-$(my_cache)/mysql}"; else echo "${MARIADB_PREFIX:-/usr}"; fi
}

# my_program mysql|mariadb PROGRAM: prints its path, given MySQL's name for it; fails if it is absent.
my_program() {
    local prefix name=$2 path
    prefix=$(my_prefix "$1")
    case $1/$2 in
    mariadb/mysql | mariadb/mysqld) name=mariadb${2#mysql} ;;
    mariadb/mysql*) name=mariadb-${2#mysql} ;;
    esac
    for path in "$prefix"/{bin,sbin}/"$name"; do
        [[ ! -x $path ]] || { echo "$path" && return 0; }
    done
    fail "no $name in $prefix: run 'make deps' (MySQL needs micromamba) or set ${1^^}_PREFIX"
}

# my_new NAME mysql|mariadb [--OPTION...]: creates and starts a server whose binary log has whole
# rows, with GTIDs. It does not sync its files. The options override these defaults.
my_new() {
    local home=${SANDBOX:?}/$1.my empty
    empty=$(_my_empty_data "$2") && server_home "$home" && cp -r "$empty" "$home/data" || return 1
    echo "$2" >"$home/flavour"
    {
        _my_small_options "$2"
        _my_binlog_options "$2"
        printf '%s\n' "${@:3}"
    } | grep . >"$home/options"
    printf '%s\n' 'set sql_log_bin = 0;' 'flush privileges;' \
        "create user root@'%' identified by '$(<"$home/password")';" \
        "grant all on *.* to root@'%' with grant option;" \
        'drop user if exists root@localhost, root@127.0.0.1, root@"::1";' >"$home/init.sql"
    server_own "$home" || return 1
    on_close my_crash "$1"
    server_first_start "$home" _my_launch "$1" --init-file="$home/init.sql"
}

# my_start NAME [--OPTION...]: starts a stopped server on its old port; the options persist.
my_start() {
    (($# == 1)) || printf '%s\n' "${@:2}" >>"$SANDBOX/$1.my/options"
    _my_launch "$1" || server_show_log "$SANDBOX/$1.my"
}

# my_stop NAME: shuts the server down cleanly, if it runs.
my_stop() {
    process_running "$1.my" || return 0
    process_signal "$1.my" TERM
    process_expect "$1.my" 0 120 || server_show_log "$SANDBOX/$1.my"
}

# my_crash NAME: kill -9, if it runs; its next start recovers.
my_crash() {
    process_kill "$1.my"
}

# my_restart NAME [--OPTION...]: my_stop, then my_start.
my_restart() {
    my_stop "$1" && my_start "$@"
}

# my_binlog_events NAME: lists the latest file. A start on a port that was taken leaves an earlier one.
my_binlog_events() {
    my_sql "$1" "show binlog events in '$(my_sql "$1" 'show binary logs' | tail -n 1 | cut -d '|' -f 1)'"
}

# my_flavour NAME[/DATABASE]: prints mysql or mariadb.
my_flavour() {
    cat "$SANDBOX/${1%%/*}.my/flavour"
}

# my_port NAME[/DATABASE]: prints the server's port.
my_port() {
    cat "$SANDBOX/${1%%/*}.my/port"
}

# my_password NAME[/DATABASE]: prints the password of root.
my_password() {
    cat "$SANDBOX/${1%%/*}.my/password"
}

# my_url NAME[/DATABASE]: prints root's URL, password included; by default it names no database.
my_url() {
    local port
    port=$(my_port "$1") && echo "mysql://root:$(my_password "$1")@127.0.0.1:$port${1#"${1%%/*}"}"
}

# my_tool NAME PROGRAM [ARGUMENT...]: runs a client (mysqldump, mysqlbinlog, ...) of the server's
# flavour, with the options that log it in as root.
my_tool() {
    local program
    program=$(my_program "$(my_flavour "$1")" "$2") || return 1
    MYSQL_PWD=$(my_password "$1") "$program" --no-defaults --host=127.0.0.1 --port="$(my_port "$1")" \
        --user=root "${@:3}"
}

# my_sql NAME[/DATABASE] [SQL...]: runs each SQL (or stdin) in one session, in utf8mb4 and UTC,
# printing bare rows as a|b. SQL NULL prints as NULL, and a tab in a value as |.
my_sql() (
    set -o pipefail
    use=()
    [[ $1 != */* ]] || use=(--database="${1#*/}")
    (($# == 1)) || exec < <(printf '%s\n;\n' "${@:2}")
    my_tool "$1" mysql --batch --raw --unbuffered --skip-column-names --comments --binary-mode \
        --default-character-set=utf8mb4 --max-allowed-packet=1G \
        --init-command="set time_zone = '+00:00'" "${use[@]}" | stdbuf -oL tr '\t' '|'
)

# my_teach_zone NAME: gives the server the time zone Europe/Berlin, as of 2025. Call it once.
my_teach_zone() {
    my_sql "$1/mysql" 'set sql_log_bin = 0' "insert into time_zone values (1, 'N')" \
        "insert into time_zone_name values ('Europe/Berlin', 1)" \
        "insert into time_zone_transition_type values (1, 0, 3600, 0, 'CET'), (1, 1, 7200, 1, 'CEST')" \
        'insert into time_zone_transition values (1, 1743296400, 1), (1, 1761440400, 0)'
}

_my_small_options() {
    printf -- '--%s\n' performance-schema=OFF skip-name-resolve innodb-buffer-pool-size=64M \
        innodb-flush-log-at-trx-commit=2 innodb-flush-method=nosync innodb-doublewrite=0 \
        innodb-use-native-aio=0 innodb-buffer-pool-dump-at-shutdown=0 \
        innodb-buffer-pool-load-at-startup=0 character-set-server=utf8mb4 basedir="$(my_prefix "$1")"
    if [[ $1 == mysql ]]; then
        printf -- '--%s\n' mysqlx=OFF loose-innodb-redo-log-capacity=32M innodb-log-writer-threads=OFF
    else
        echo --innodb-log-file-size=16M
    fi
}

_my_binlog_options() {
    printf -- '--%s\n' log-bin=binlog relay-log=relay sync-binlog=0 binlog-format=ROW \
        binlog-row-image=FULL binlog-row-metadata=FULL server-id=$((SRANDOM % 2000000000 + 1))
    [[ $1 != mysql ]] || printf -- '--%s\n' gtid-mode=ON enforce-gtid-consistency=ON
}

# Initialising takes seconds, so it is done once for each version, and servers start from a copy.
_my_empty_data() {
    local server empty
    server=$(my_program "$1" mysqld) && mkdir -p "$(my_cache)" || return 1
    empty=$(my_cache)/empty-$1-$(stat -L -c %s-%Y "$server")
    (flock 9 && { [[ -d $empty ]] || _my_initialise "$1" "$empty"; }) 9>"$empty.lock" && echo "$empty"
}

_my_initialise() {
    local home=$SANDBOX/empty-$1 options command
    mapfile -t options < <(_my_small_options "$1")
    if [[ $1 == mysql ]]; then
        command=("$(my_program mysql mysqld)" --no-defaults --initialize-insecure --skip-log-bin)
    else
        command=("$(my_program mariadb mysqlinstall-db)" --no-defaults --skip-test-db)
    fi
    server_home "$home" || return 1
    (cd "$home" && "${AS_SERVER_OWNER[@]}" "${command[@]}" "${options[@]}" --datadir="$home/data" \
        --tmpdir="$home" </dev/null &>log) || server_show_log "$home" || return 1
    # auto.cnf holds the server's UUID.
    rm -rf "$home/data/auto.cnf" "$2.new" && cp -r "$home/data" "$2.new" && mv "$2.new" "$2"
}

_my_launch() {
    local home=$SANDBOX/$1.my server options
    server=$(my_program "$(my_flavour "$1")" mysqld) || return 1
    mapfile -t options <"$home/options"
    ln -sf "../$1.my.err" "$home/log"
    (cd "$home" && process_detach "$1.my" "${AS_SERVER_OWNER[@]}" "$server" --no-defaults \
        --datadir="$home/data" --tmpdir="$home" --socket=socket --pid-file=pid \
        --bind-address=127.0.0.1 --port="$(my_port "$1")" "${options[@]}" "${@:2}") &&
        wait_until 120 _my_settled "$1" && process_running "$1.my"
}

_my_settled() {
    grep -qs 'ready for connections' "$SANDBOX/$1.my/log" || ! process_running "$1.my"
}
