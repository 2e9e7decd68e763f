# shellcheck shell=bash
# The common fixture, for tests of one channel, $CHANNEL, and one applier, $APPLIER.

# shellcheck source=tests/system/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

CHANNEL=channels/c
APPLIER=graphs/g/appliers/a
# shellcheck disable=SC2016,SC2034
case $TARGET_ENGINE in
postgres) POSITION_TABLE='grdl."$GRADELY_APPLY_POSITION$"' ;;
sqlite) POSITION_TABLE='"$GRADELY_APPLY_POSITION$"' ;;
*) POSITION_TABLE='grdl.`$GRADELY_APPLY_POSITION$`' ;;
esac

# changes FILTER: syncs the channel, and prints jq's FILTER of each event but ddl, on one line.
changes() {
    control "$CHANNEL" sync &&
        jq -rc "select(.op != \"ddl\") | $1" "$MNT/$CHANNEL/history" | paste -sd ' '
}

# expect_numbering FILE: fails unless offsets and transactions count from 1, as `last` says.
expect_numbering() {
    expect_equal "numbering of $1" "$(jq -nr 'reduce inputs as $event ({offset: 1, trx: 1, last: false};
        if [$event.offset, $event.trx] != [.offset, .trx] then error("misplaced: \($event)") else
        {offset: (.offset + 1), trx: (if $event.last then .trx + 1 else .trx end), last: $event.last}
        end) | .last' "$1")" true
}

# expect_ids COUNT: fails unless the log has exactly the rows with ids 1 to COUNT, in order.
expect_ids() {
    cmp <(changes .after.id) <(seq -s ' ' "$1") && expect_numbering "$MNT/$CHANNEL/history"
}

# replicate [LINE...]: starts the channel and the applier, with the config lines, and awaits the copy.
# shellcheck disable=SC2120
replicate() {
    start_channel c && start_applier a c "$@" && control "$APPLIER" sync
}

# in_one_batch [SQL...]: runs SQL (or stdin) on the source, and only then lets the applier see it.
# shellcheck disable=SC2120
in_one_batch() {
    control "$APPLIER" stop && db_sql "$SOURCE" "$@" && control "$CHANNEL" sync &&
        control "$APPLIER" start
}

# on_both SQL...: runs it on the source and on the target.
on_both() {
    db_sql "$SOURCE" "$@" && db_sql "$TARGET" "$@"
}

# expect_rows DATABASE QUERY ROWS: fails unless the query gives ROWS, as in `1|a 2|b`.
expect_rows() {
    expect_equal "$2" "$(db_sql "$1" "$2" | paste -sd ' ')" "$3"
}

# expect_error OBJECT PATTERN...: fails unless its `error` matches the patterns and has a hint.
expect_error() {
    expect_match "error of $1" "$(<"$MNT/$1/error")" "${@:2}" $'\nhint: .'
}

# expect_abnormal OBJECT PATTERN...: waits for that state, then expect_error.
expect_abnormal() {
    wait_for_status "$1" state abnormal && expect_error "$@"
}

# force_row_by_row DATABASE TABLE...: adds triggers that fire on a replica, and note rows in `fired`.
force_row_by_row() {
    local table
    {
        echo "create table fired (n serial, op text);
            create function note() returns trigger language plpgsql
                as 'begin insert into public.fired (op) values (tg_op); return null; end';"
        for table in "${@:2}"; do
            echo "create trigger note after insert or update or delete on $table
                    for each row execute function note();
                alter table $table enable always trigger note;"
        done
    } | pg_sql "$1"
}

# mount_on_failing_disk: kills the daemon, and mounts again so that fail_syncs_of has effect.
mount_on_failing_disk() {
    mount_kill && mount_start env "LD_PRELOAD=$CDCFS_BUILD/tests/shims/failing_disk.so" \
        "FAIL_SYNC_WHILE=$BATS_TEST_TMPDIR/failing" && cd "$MNT" || return 1
}

# fail_syncs_of GLOB: from now on, the daemon's fsync fails on just the files whose path matches.
fail_syncs_of() {
    printf %s "$1" >"$BATS_TEST_TMPDIR/failing.new" && mv "$BATS_TEST_TMPDIR"/failing{.new,}
}

# new_role DATABASE ATTRIBUTES: makes a role that may create there, and sets ROLE and ROLE_URL.
new_role() {
    ROLE=role$BATS_TEST_NUMBER
    # shellcheck disable=SC2034
    ROLE_URL=postgresql://$ROLE:secret@127.0.0.1:$(pg_port "${1%/*}")/${1#*/}
    pg_sql "$1" "create role $ROLE login password 'secret' $2" \
        "grant create on database ${1#*/} to $ROLE" "grant all on schema public to $ROLE"
}

# session_open DATABASE SQL: opens a connection that stays and runs SQL on it. On a server it sets
# SESSION_PID, the server's number for the connection.
session_open() {
    local -A own_id=([pg]='pg_backend_pid()' [my]='connection_id()' [sqlite]=0)
    : >"$SANDBOX/session.sql"
    # shellcheck disable=SC2016
    start_shell session 'tail -n +1 -f -s 0.02 "$SANDBOX/session.sql" | db_sql "$1"' "$1" &&
        session_run "select ${own_id[$(db_family "$1")]}; $2" || return 1
    # shellcheck disable=SC2034
    SESSION_PID=$(head -n 1 "$SANDBOX/session.out")
}

# session_run SQL: runs it on that connection, and waits for its end.
session_run() {
    local mark=done$RANDOM$RANDOM
    printf "%s;\nselect '%s';\n" "$1" "$mark" >>"$SANDBOX/session.sql"
    wait_until 60 grep -qx "$mark" "$SANDBOX/session.out" || fail "$(<"$SANDBOX/session.err")"
}

# wait_for_blocked DATABASE COUNT: waits until COUNT connections to it wait for a lock.
wait_for_blocked() {
    local -A waiting=(
        [pg]="pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
        [my]="information_schema.processlist where state like 'Waiting for%lock'"
    )
    wait_until 60 prints "$2" db_sql "$1" "select count(*) from ${waiting[$(db_family "$1")]}"
}

# server_version: prints the servers' major version.
server_version() {
    pg_sql source "select current_setting('server_version_num')::int / 10000"
}

# load_pagila: fills the source with the sample database, or skips the test.
load_pagila() {
    local pagila=$BATS_TEST_DIRNAME/../../../shared/data/pagila
    [[ -d $pagila ]] || skip 'Pagila is not in ../shared/data/pagila'
    cat "$pagila"/pagila-{schema,data}.sql | pg_sql "$SOURCE" >/dev/null &&
        create "$CHANNEL" 'source = source' && control "$CHANNEL" prepare
}
