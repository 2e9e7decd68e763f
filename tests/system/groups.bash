# shellcheck shell=bash
# The fixture of the tests of groups: the tables t and u, their channel, and its group $G.

# shellcheck source=tests/system/capture.bash
source "${BASH_SOURCE[0]%/*}/capture.bash"

G=channels/c/groups/g

setup() {
    common_setup && add_tables t u && start_channel c && create $G
}

# commit_ids ID...: inserts each into t in a transaction of its own, and waits for the log.
commit_ids() {
    local statements
    mapfile -t statements < <(printf 'insert into t values (%s)\n' "$@")
    commit_sql "${statements[@]}"
}

# expect_backlog OFFSETS: fails unless the group's backlog is just the events at OFFSETS.
expect_backlog() {
    expect_equal backlog "$(fields .offset $G/backlog)" "$1"
}

# expect_offset VALUE
expect_offset() {
    expect_equal offset "$(<$G/offset)" "$1"
}

# stand_by NAME COUNT: starts a `cat` of the group's events, and waits until COUNT are standbys.
stand_by() {
    follow "$1" $G/events && wait_for_status $G standbys "$2"
}

# next_offset_from DESCRIPTOR: reads one line, and prints its offset.
next_offset_from() {
    # shellcheck disable=SC2016
    timeout 60 bash -c 'read -r line && echo "$line"' <&"$1" | jq .offset
}
