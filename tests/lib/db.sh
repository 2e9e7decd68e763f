# shellcheck shell=bash
# Any engine: postgres, mysql, mariadb or sqlite, whose "server" is a directory of files.
# DATABASE is a server's NAME or NAME/DATABASE.

# db_installed ENGINE: fails, saying what to do, unless its programs are there.
db_installed() {
    case $1 in
    postgres) pg_bindir ;;
    sqlite) command -v sqlite3 || fail "no sqlite3: run 'make deps'" ;;
    *) my_program "$1" mysqld ;;
    esac >/dev/null
}

# db_new NAME ENGINE [OPTION...]: a server that does not sync its files; see pg_new and my_new.
db_new() {
    case $2 in
    postgres) pg_new "$1" fsync=off "${@:3}" ;;
    sqlite) mkdir "${SANDBOX:?}/$1.sqlite" ;;
    *) my_new "$@" ;;
    esac
}

# db_engine DATABASE: prints its engine.
db_engine() {
    case $(db_family "$1") in
    pg) echo postgres ;;
    my) my_flavour "$1" ;;
    sqlite) echo sqlite ;;
    *) return 1 ;;
    esac
}

# db_family DATABASE: prints pg, my or sqlite, the prefix of its engine's functions.
db_family() {
    local family
    for family in pg my sqlite; do
        [[ ! -d $SANDBOX/${1%%/*}.$family ]] || { echo "$family" && return 0; }
    done
    fail "there is no server ${1%%/*}"
}

# db_create NAME/DATABASE: makes an empty database. cdcfs makes SQLite's file by itself.
db_create() {
    [[ $(db_family "$1") == sqlite ]] || db_sql "${1%%/*}" "create database ${1#*/}"
}

# These are as their pg_ and my_ namesakes. SQLite has only the first two. NULL prints as NULL on
# MySQL and MariaDB, and as nothing elsewhere.
db_sql() { "$(db_family "$1")_sql" "$@"; }
db_url() { "$(db_family "$1")_url" "$@"; }
db_start() { "$(db_family "$1")_start" "$@"; }
db_stop() { "$(db_family "$1")_stop" "$@"; }
db_crash() { "$(db_family "$1")_crash" "$@"; }
db_restart() { "$(db_family "$1")_restart" "$@"; }

# db_expect_same SOURCE TARGET [TABLE...]: fails, showing rows, unless the tables have equal values.
# A TABLE is the source's [SCHEMA.]NAME; the default is all in public, or in SOURCE's MySQL database.
# They are sought where an applier with TARGET's URL puts them.
db_expect_same() {
    local from to
    from=$(db_family "$1") && to=$(db_family "$2") || return 1
    if [[ $from/$to == pg/pg ]]; then
        pg_expect_same "$@"
    else
        python3 "${TEST_LIBRARY%/*}/compare.py" "$from" "$1" "$to" "${@:2}"
    fi
}

# sqlite_path NAME/DATABASE: prints the file's path.
sqlite_path() {
    echo "$SANDBOX/${1%%/*}.sqlite/${1#*/}.db"
}

sqlite_url() {
    echo "sqlite://$(sqlite_path "$1")"
}

sqlite_sql() (
    (($# == 1)) || exec < <(printf '%s\n;\n' "${@:2}")
    sqlite3 -init /dev/null -batch -bail -cmd '.timeout 60000' "$(sqlite_path "$1")"
)
