# shellcheck shell=bash
# The fixture of the system tests: `source "$BATS_TEST_DIRNAME/common.bash"` gives a file the servers
# `source` and `target`, and each test an empty database on both ($SOURCE, $TARGET) and a new mount,
# its working directory, with the connections `source` and `target`. To do more, redefine a hook
# and call the common_ function from it. The servers are PostgreSQL's; engines.bash chooses others.

bats_require_minimum_version 1.8.0
# shellcheck source=tests/lib/all.sh
source "${BASH_SOURCE[0]%/*}/../lib/all.sh"

: "${SOURCE_ENGINE=postgres}" "${TARGET_ENGINE=postgres}"

setup_file() { common_setup_file; }
setup() { common_setup; }
teardown() { common_teardown; }
teardown_file() { sandbox_close; }

# common_setup_file [OPTION...]: starts both servers with the options, unless one is not installed.
# shellcheck disable=SC2120
common_setup_file() {
    sandbox_open || return 1
    _engines_installed 2>/dev/null || return 0
    _on_both_sides _start_server "$@"
}

# common_setup [SETTING...]: makes the databases and the mount; a SETTING is a cdcfs.conf line.
# shellcheck disable=SC2120
common_setup() {
    local database=test$BATS_TEST_NUMBER absent
    # Tracing every helper's commands, for bats' stack traces, would take a quarter of all the time.
    set +T
    TEST_MARK=$(sandbox_mark)
    absent=$(_engines_installed 2>&1) || skip "$absent"
    SOURCE=source/$database TARGET=target/$database SCHEMA=$database
    if [[ $SOURCE_ENGINE == postgres ]]; then
        SCHEMA=public
        on_close _drop_slots
    fi
    _on_both_sides _create_database "$database" && mount_new "$@" && cd "$MNT" &&
        connect source "$SOURCE" && { [[ ! $TARGET_ENGINE ]] || connect target "$TARGET"; }
}

# common_teardown: undoes what the test started; fails if a daemon did not exit cleanly.
common_teardown() {
    [[ ${BATS_TEST_COMPLETED:-} ]] || _show_mount
    sandbox_unwind "$TEST_MARK"
}

# connect NAME DATABASE [LINE...]: makes a connection, or rewrites its config.
connect() {
    create "connections/$1" "url = $(db_url "$2")" "${@:3}"
}

# start_channel NAME [LINE...]: makes and starts a channel on the connection `source`.
start_channel() {
    create "channels/$1" 'source = source' "${@:2}" && control "channels/$1" start
}

# start_applier NAME CHANNEL [LINE...]: makes and starts graphs/g/appliers/NAME, writing to `target`.
start_applier() {
    create "graphs/g/appliers/$1" "channel = $2" 'target = target' "${@:3}" &&
        control "graphs/g/appliers/$1" start
}

# expect_replica [TABLE...]: syncs the applier `a`, and fails unless the target equals the source.
# shellcheck disable=SC2120
expect_replica() {
    control graphs/g/appliers/a sync && db_expect_same "$SOURCE" "$TARGET" "$@"
}

# refused ERRNO FILE TEXT: writes the line; fails unless that fails with ERRNO, such as EINVAL.
refused() {
    expect_equal "errno of writing '$3' to $2" "$(python3 -c '
import errno, os, sys
try:
    file = os.open(sys.argv[1], os.O_WRONLY | os.O_TRUNC)
    os.write(file, os.fsencode(sys.argv[2]) + b"\n")
    os.close(file)
    print("success")
except OSError as error:
    print(errno.errorcode[error.errno])' "$2" "$3")" "$1"
}

# expect_match WHAT TEXT PATTERN...: fails, showing TEXT, unless every extended regex matches it.
expect_match() {
    local pattern
    for pattern in "${@:3}"; do
        [[ $2 =~ $pattern ]] || fail "$1: expected a match for '$pattern' in:" "$2" || return 1
    done
}

# follow NAME FILE: has the background process NAME `cat` the file into $SANDBOX/NAME.out.
follow() {
    process_start "$1" env --default-signal=INT cat "$2"
}

# wait_for_match FILE PATTERN [SECONDS]: waits (60 s) for a line that matches the extended regex.
wait_for_match() {
    wait_until "${3:-60}" grep -qsE -- "$2" "$1" || fail "it has:" "$(cat "$1")"
}

# expect_no_match WHAT TEXT PATTERN: fails, showing TEXT, if the extended regex matches it.
expect_no_match() {
    [[ ! $2 =~ $3 ]] || fail "$1: expected no match for '$3' in:" "$2"
}

_engines_installed() {
    db_installed "$SOURCE_ENGINE" && db_installed "${TARGET_ENGINE:-$SOURCE_ENGINE}"
}

# _on_both_sides FUNCTION ARGUMENT...: calls it for both at once, with `source` or `target` first.
_on_both_sides() {
    local result=0
    { [[ ! $TARGET_ENGINE ]] || "$1" target "${@:2}"; } &
    "$1" source "${@:2}" || result=1
    wait $! && return "$result"
}

_start_server() {
    local engine=${1^^}_ENGINE own="${1^^}_OPTIONS[@]"
    db_new "$1" "${!engine}" "${!own}" "${@:2}"
}

_create_database() {
    db_create "$1/$2" || return 1
    case $1/$(db_family "$1")/$SCHEMA in
    # The position table would outlive the test.
    target/my/*) my_sql target 'drop database if exists grdl' ;;
    target/pg/"$2") pg_sql "$1/$2" "create schema $2" "alter database $2 set search_path = $2, public" ;;
    esac
}

# Slots are few, and outlive a mount that is merely stopped.
_drop_slots() {
    wait_until 60 prints 0 pg_sql source \
        'select from (select pg_drop_replication_slot(slot_name) from pg_replication_slots
            where not active) dropped' 'select count(*) from pg_replication_slots'
}

_show_mount() {
    [[ ${MNT:-} ]] || return 0
    # Even a glob would wait for ever on a daemon that the test has paused.
    # shellcheck disable=SC2016
    timeout 5 bash -c 'cat "$0/status" "$0"/{channels,graphs/*/appliers}/*/error' "$MNT" 2>/dev/null
    mount_log | tail -n 20
}
