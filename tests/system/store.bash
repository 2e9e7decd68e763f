# shellcheck shell=bash
# The fixture of the tests of `store`: the broker k, the table t, and the mounts $A, $B and $C, each
# with the connections `source`, `kafka` and perhaps `target`. $CHANNEL has a name of its own in each test.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

setup_file() {
    common_setup_file && kafka_new k group.max.session.timeout.ms=60000
}

setup() {
    common_setup && connect_kafka && db_sql "$SOURCE" 'create table t (id int primary key, note text)' || return 1
    NAME=c$BATS_TEST_NUMBER-$RANDOM A=$MNT
    CHANNEL=channels/$NAME
    add_mount B && add_mount C
}

teardown() {
    local mount
    for mount in "$A" "$B" "$C"; do
        [[ ${BATS_TEST_COMPLETED:-} ]] || timeout 5 tail -v "$mount"/{channels/*,graphs/*/appliers/*}/{status,error} \
            "$mount"/channels/*/groups/*/status "$mount.err" 2>/dev/null || true
    done
    common_teardown
}

connect_kafka() {
    create connections/kafka "url = $(kafka_url k)"
}

# add_mount VARIABLE: makes another mount with the connections, and names it in the variable.
add_mount() {
    local first=$MNT
    mount_new && connect source "$SOURCE" && connect_kafka &&
        { [[ ! $TARGET_ENGINE ]] || connect target "$TARGET"; } && printf -v "$1" %s "$MNT" && MNT=$first
}

# on MOUNT COMMAND...: runs it with that mount as $MNT.
on() {
    MNT=$1 "${@:2}"
}

# configure MOUNT [LINE...]: makes the channel there, or rewrites its config.
configure() {
    on "$1" create "$CHANNEL" 'source = source' 'store = kafka' 'takeover = 4s' "${@:2}"
}

# share MOUNT [LINE...]: configures and starts the channel there.
share() {
    configure "$@" && on "$1" control "$CHANNEL" start
}

share_on_all() {
    share "$A" && share "$B" && share "$C"
}

# holder OBJECT ROLE MOUNT...: waits until one of the mounts has the role, and prints that one.
holder() {
    wait_until 60 _find_holder "$@"
}

_find_holder() {
    local mount
    for mount in "${@:3}"; do
        ! prints "$2" on "$mount" status_of "$1" role || { echo "$mount" && return; }
    done
    return 1
}

# others MOUNT: prints the two that are not it.
others() {
    printf '%s\n' "$A" "$B" "$C" | grep -vxF "$1"
}

# lose MOUNT: kills its daemon and deletes its state directory.
lose() {
    cd / && on "$1" mount_kill && rm -r "$1.state"
}

# replace MOUNT: mounts an empty state directory in place of one that is lost.
replace() {
    mkdir "$1.state" && on "$1" mount_start && on "$1" connect source "$SOURCE" && on "$1" connect_kafka
}

# signal MOUNT SIGNAL: sends it to that daemon.
signal() {
    [[ $2 != STOP ]] || on_close process_signal "${1##*/}" CONT
    process_signal "${1##*/}" "$2"
}

# expect_one_history MOUNT...: syncs each, and fails unless their histories are the same.
expect_one_history() {
    local mount
    for mount; do
        on "$mount" control "$CHANNEL" sync && cmp "$1/$CHANNEL/history" "$mount/$CHANNEL/history" || return 1
    done
}

# expect_every_row MOUNT: fails unless its log has each row of t once, and in order.
expect_every_row() {
    on "$1" expect_ids "$(db_sql "$SOURCE" 'select count(*) from t')"
}

insert_row() {
    echo "insert into t (id) values ($1);"
}

# wait_for_more MOUNT: waits until its log has grown by some events.
wait_for_more() {
    wait_until 60 is_beyond "$1" next_offset $(($(on "$1" status_of "$CHANNEL" next_offset) + 10))
}

# is_beyond MOUNT KEY NUMBER: true if the channel's status there has more than that.
is_beyond() {
    (($(on "$1" status_of "$CHANNEL" "$2") > $3))
}
