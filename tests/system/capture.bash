# shellcheck shell=bash
# Adds to common.bash what the tests of channels and groups share. Their channel is channels/c.

# shellcheck source=tests/system/common.bash
source "${BASH_SOURCE[0]%/*}/common.bash"

# Tools' messages are matched, and listings compared.
export LC_ALL=C.UTF-8

# sql [SQL...]: pg_sql on $SOURCE, as the role of use_ordinary_role if that was called.
sql() {
    PGOPTIONS=${ROLE:+-c role=$ROLE} pg_sql "$SOURCE" "$@"
}

# add_tables NAME...: creates tables with the columns id, the key, and v.
add_tables() {
    sql "$(printf 'create table %s (id int primary key, v text);' "$@")"
}

# add_rows TABLE FIRST LAST: inserts those ids in one transaction, with 128 bytes that pack badly.
add_rows() {
    sql "insert into $1 select n, encode(sha512(random()::text::bytea), 'hex')
        from generate_series($2, $3) n"
}

# connect_as ROLE: has the connection `source` log in as ROLE, whose password is its name.
connect_as() {
    create connections/source "url = postgresql://$1:$1@$(pg_url "$SOURCE" | cut -d @ -f 2)"
}

# use_ordinary_role: from now on `sql` and the connection `source` are the database's mere owner.
use_ordinary_role() {
    ROLE=owner$BATS_TEST_NUMBER
    pg_sql source "create role $ROLE login replication password '$ROLE'" \
        "alter database ${SOURCE#*/} owner to $ROLE" && connect_as "$ROLE"
}

# streams_notes: true if the event trigger's notes reach the channel; else it has only surveys.
streams_notes() {
    [[ ! ${ROLE:-} ]] && (($(pg_sql source 'show server_version_num') >= 140000))
}

# sync_channel [NAME]
# shellcheck disable=SC2120
sync_channel() {
    control "channels/${1:-c}" sync
}

# commit_sql SQL...: runs each as a transaction of its own, then waits until all are in the log.
commit_sql() {
    sql "$@" >/dev/null && sync_channel
}

# fields FILTER [FILE]: prints what the jq filter makes of each line, joined by blanks.
fields() {
    local values
    values=$(timeout 60 jq -r "$@") && echo "${values//$'\n'/ }"
}

# changes [FILE]: prints each event but ddl as op:table[:id]; the default is the channel's history.
# shellcheck disable=SC2120
changes() {
    fields 'select(.op != "ddl") | [.op, .table, .key.id // empty | tostring] | join(":")' \
        "${1:-$MNT/channels/c/history}"
}

# captured_tables: prints the names in the channel's tables/, joined by blanks.
captured_tables() {
    (cd "$MNT/channels/c/tables" && shopt -s nullglob && echo *)
}

# begin_transaction NAME SQL: leaves SQL uncommitted on $SOURCE, under the application name NAME.
begin_transaction() {
    local flag=$SANDBOX/$1.open
    rm -f "$flag"
    process_start "$1" env PGAPPNAME="$1" "$(pg_bindir)/psql" -Xq --set=ON_ERROR_STOP=1 \
        --dbname="$(pg_url "$SOURCE")" -c begin -c "$2" \
        -c "\\! touch ${flag@Q}; while [ -e ${flag@Q} ]; do sleep 0.05; done" -c commit &&
        wait_until 60 test -e "$flag"
}

# commit_transaction NAME: commits what begin_transaction left open.
commit_transaction() {
    rm "$SANDBOX/$1.open" && process_expect "$1" 0
}

# start_load SQL [RATE]: has the process `load` repeat SQL on $SOURCE, for five minutes at most.
start_load() {
    echo "$1" >"$SANDBOX/load.sql"
    process_start load "$(pg_bindir)/pgbench" -n -c 2 -T 300 -R "${2:-300}" \
        -f "$SANDBOX/load.sql" "$(pg_url "$SOURCE")"
}

# stop_load: ends the load and waits for its sessions; fails if any of its statements did.
stop_load() {
    process_running load && [[ ! -s $SANDBOX/load.err ]] ||
        fail 'the load failed:' "$(<"$SANDBOX/load.err")" || return 1
    process_kill load
    wait_until 60 prints 0 pg_sql source \
        "select count(*) from pg_stat_activity where application_name = 'pgbench'"
}

# start_verb NAME OBJECT VERB: writes the verb from the background process NAME.
start_verb() {
    echo "$3" >"$SANDBOX/$1.verb"
    process_start "$1" cp "$SANDBOX/$1.verb" "$MNT/$2/control"
}

# wait_for_offsets NAME OFFSETS: waits until the process has printed just the events at OFFSETS.
wait_for_offsets() {
    wait_until 60 prints "$2" fields .offset "$SANDBOX/$1.out" ||
        fail "it printed: $(fields .offset "$SANDBOX/$1.out")" "$(<"$SANDBOX/$1.err")"
}

# expect_failure NAME PATTERN: waits for the process to fail with a message that matches.
expect_failure() {
    expect_equal "exit status of $1" "$(process_wait "$1")" 1 &&
        expect_match "message of $1" "$(<"$SANDBOX/$1.err")" "$2"
}

# postmaster_pid SERVER
postmaster_pid() {
    head -n 1 "$SANDBOX/$1.pg/data/postmaster.pid"
}

# freeze NAME PID...: suspends the processes until `thaw NAME`, or the end of the test.
freeze() {
    echo "${*:2}" >"$SANDBOX/$1.frozen"
    on_close thaw "$1"
    # One may have ended since it was listed.
    kill -STOP "${@:2}" || kill -STOP "$2"
}

thaw() {
    [[ -e $SANDBOX/$1.frozen ]] || return 0
    xargs kill -CONT <"$SANDBOX/$1.frozen" || true
    rm "$SANDBOX/$1.frozen"
}
