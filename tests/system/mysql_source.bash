# shellcheck shell=bash
# What the tests of MySQL and MariaDB as a source share, beyond engines.bash.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

is_mariadb() {
    [[ $SOURCE_ENGINE == mariadb ]]
}

# by_flavour MYSQL MARIADB: prints the text for the source's flavour.
by_flavour() {
    if is_mariadb; then echo "$2"; else echo "$1"; fi
}

# sql [SQL...]: runs it, or stdin, on the source.
sql() {
    my_sql "$SOURCE" "$@"
}

create_tables() {
    sql "$(printf 'create table %s (id int primary key, v int);' "$@")"
}

# set_global NAME VALUE: sets the source's variable until the test ends.
set_global() {
    on_close my_sql source "set global $1 = $(my_sql source "select @@global.$1")" && sql "set global $1 = $2"
}

# own_source [--OPTION...]: makes $SOURCE a database on a new server, $SERVER, that goes with the test.
own_source() {
    SERVER=own$BATS_TEST_NUMBER
    SOURCE=$SERVER/$SCHEMA
    my_new "$SERVER" "$SOURCE_ENGINE" "$@" && db_create "$SOURCE" && connect source "$SOURCE"
}

# is_mysql_8_0: whether the source predates the names of statements that came with MySQL 8.2.
is_mysql_8_0() {
    [[ $(sql 'select @@version') == 8.0.* ]]
}

# binlog_end [DATABASE]: prints FILE:OFFSET.
# shellcheck disable=SC2120
binlog_end() {
    my_sql "${1:-$SOURCE}" 'show binary logs' | tail -n 1 | cut -d '|' -f 1,2 | tr '|' :
}

# reset_binlog [NUMBER]
# shellcheck disable=SC2120
reset_binlog() {
    local what='binary logs and gtids'
    if is_mariadb || is_mysql_8_0; then what=master; fi
    sql "reset $what ${1:+to $1}"
}

# purge_binlog [DATABASE]: starts a new file, and removes all the others.
# shellcheck disable=SC2120
purge_binlog() {
    my_sql "${1:-$SOURCE}" 'flush local binary logs' && purge_old_files "$@"
}

# shellcheck disable=SC2120
purge_old_files() {
    wait_until 60 _try_to_purge "${1:-$SOURCE}"
}

# A server keeps a file that a dump or its own recovery still needs, and notices a dump's end late.
_try_to_purge() {
    local end
    end=$(binlog_end "$1")
    my_sql "$1" "select concat('kill ', id, ';') from information_schema.processlist
        where command like 'Binlog Dump%'" | my_sql "$1" 2>/dev/null
    my_sql "$1" "purge binary logs to '${end%:*}'" && (($(my_sql "$1" 'show binary logs' | wc -l) == 1))
}

# follow_server REPLICA PRIMARY: makes one server the other's replica, by GTID.
follow_server() {
    local login
    login="X_host = '127.0.0.1', X_port = $(my_port "$2"), X_user = 'root', X_password = '$(my_password "$2")'"
    if is_mariadb; then
        my_sql "$1" "change master to ${login//X_/master_}, master_use_gtid = current_pos" 'start replica'
    else
        my_sql "$1" "change replication source to ${login//X_/source_}, source_auto_position = 1,
            get_source_public_key = 1" 'start replica'
    fi
}

# await_replica REPLICA PRIMARY: waits until it has replayed everything.
await_replica() {
    local gtids
    gtids=$(my_sql "$2" "select @@global.$(by_flavour gtid_executed gtid_binlog_pos)") &&
        expect_rows "$1" "select $(by_flavour wait_for_executed_gtid_set master_gtid_wait)('$gtids', 60)" 0
}

# new_account [GRANT...]: lets the connection use an account with these grants, and sets ACCOUNT.
new_account() {
    ACCOUNT=user$BATS_TEST_NUMBER
    sql "create user $ACCOUNT identified by 'secret'" && grant "$@" &&
        create connections/source "url = mysql://$ACCOUNT@127.0.0.1:$(my_port "$SOURCE")/$SCHEMA" 'password = secret'
}

# grant [GRANT...]: as in `grant 'select on t'`.
grant() {
    local each
    for each; do sql "grant $each to $ACCOUNT" || return 1; done
}

EVENT_BRIEF='[.op, .table, .key.id // empty | tostring] | join(":")'

# expect_events TEXT: syncs, and compares all events but ddl with TEXT, as in `insert:t:1 gap:u`.
expect_events() {
    expect_equal events "$(changes "$EVENT_BRIEF")" "$1"
}

# expect_stop EVENTS PATTERN...: the channel must stop for a gap, with just these events visible.
expect_stop() {
    wait_until 60 grep -q skip-gap "$MNT/$CHANNEL/error" && expect_error "$CHANNEL" "${@:2}" &&
        expect_equal 'events before the stop' \
            "$(jq -rc "select(.op != \"ddl\") | $EVENT_BRIEF" "$MNT/$CHANNEL/history" | paste -sd ' ')" "$1"
}

# wake_channel: starts a channel that is expected to fail.
wake_channel() {
    control "$CHANNEL" restart 2>/dev/null || true
}
