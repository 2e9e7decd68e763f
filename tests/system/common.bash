# shellcheck shell=bash
# The fixture of the system tests: `source "$BATS_TEST_DIRNAME/common.bash"` gives a file the servers
# `source` and `target`, and each test an empty database on both ($SOURCE, $TARGET) and a new mount,
# its working directory, with the connections `source` and `target`. To do more, redefine a hook
# and call the common_ function from it.

bats_require_minimum_version 1.5.0
# shellcheck source=tests/lib/all.sh
source "${BASH_SOURCE[0]%/*}/../lib/all.sh"

setup_file() { common_setup_file; }
setup() { common_setup; }
teardown() { common_teardown; }
teardown_file() { sandbox_close; }

# common_setup_file [SETTING=VALUE...]: starts both servers with the settings.
# shellcheck disable=SC2120
common_setup_file() {
    sandbox_open && _on_both_servers pg_new fsync=off "$@"
}

# common_setup [SETTING...]: makes the databases and the mount; a SETTING is a cdcfs.conf line.
# shellcheck disable=SC2120
common_setup() {
    local database=test$BATS_TEST_NUMBER
    TEST_MARK=$(sandbox_mark)
    SOURCE=source/$database TARGET=target/$database
    on_close _drop_slots
    _on_both_servers pg_sql "create database $database" &&
        mount_new "$@" && cd "$MNT" && connect source "$SOURCE" && connect target "$TARGET"
}

# common_teardown: undoes what the test started; fails if a daemon did not exit cleanly.
common_teardown() {
    [[ ${BATS_TEST_COMPLETED:-} ]] || _show_mount
    sandbox_unwind "$TEST_MARK"
}

# connect NAME DATABASE [LINE...]: makes a connection, or rewrites its config.
connect() {
    create "connections/$1" "url = $(pg_url "$2")" "${@:3}"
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
    control graphs/g/appliers/a sync && pg_expect_same "$SOURCE" "$TARGET" "$@"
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

# _on_both_servers FUNCTION ARGUMENT...: calls it for both at once, with the server's name first.
_on_both_servers() {
    local result=0
    "$1" target "${@:2}" &
    "$1" source "${@:2}" || result=1
    wait $! && return "$result"
}

# Slots are few, and outlive a mount that is merely stopped.
_drop_slots() {
    wait_until 60 prints 0 pg_sql source \
        'select from (select pg_drop_replication_slot(slot_name) from pg_replication_slots
            where not active) dropped' 'select count(*) from pg_replication_slots'
}

_show_mount() {
    [[ ${MNT:-} ]] || return 0
    timeout 5 cat "$MNT/status" "$MNT"/{channels,graphs/*/appliers}/*/error 2>/dev/null
    mount_log | tail -n 20
}
