#!/usr/bin/env bats
# Joining a shared channel, changing it, leaving it and ending it.

# engines: postgres
# shellcheck source=tests/system/store.bash
source "$BATS_TEST_DIRNAME/store.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"
# shellcheck source=tests/system/access.bash
source "$BATS_TEST_DIRNAME/access.bash"

slots() {
    pg_sql "$SOURCE" 'select count(*) from pg_replication_slots'
}

own_topics() {
    kafka_topics k | { grep -cF "cdcfs-store.$NAME" || true; }
}

topic_is_trimmed() {
    [[ $(kafka_cat k -Q -t "cdcfs-store.$NAME:0:-2") != *'offset 0' ]]
}

@test "the manual's lines make one channel of two mounts" {
    local mount
    for mount in "$B" "$C"; do
        rmdir "$mount/connections/kafka"
        block docs/scaling-out.md 'Scaling out' sh 1 |
            sed "s|/mnt/cdc|$mount|; s|postgresql://[^']*|$(db_url "$SOURCE")|; s|kafka://[^']*|$(kafka_url k)|
                s|orders|$NAME|g" | timeout 120 bash -e >>"$SANDBOX/roles"
    done
    expect_equal roles "$(xargs <"$SANDBOX/roles")" 'role capturing role following'
}

@test "rmdir removes one copy, and release the slot and the topics" {
    share_on_all
    expect_equal 'slots and topics' "$(slots) $(own_topics)" '1 2'
    run ! rmdir "$A/connections/kafka"
    expect_error connections/kafka 'uses this connection'
    rmdir "$A/$CHANNEL"
    insert_ids 1
    expect_one_history "$B" "$C"
    expect_every_row "$C"

    refused EBUSY "$B/$CHANNEL/control" release
    on "$B" expect_error "$CHANNEL" 'another mount still runs'
    on "$C" control "$CHANNEL" stop
    on "$B" control "$CHANNEL" release
    wait_until 60 prints 0 own_topics
    expect_equal 'slots and role' "$(slots) $(on "$B" status_of "$CHANNEL" role)" '0 released'
    refused EINVAL "$B/$CHANNEL/control" start
    refused ENOENT "$C/$CHANNEL/control" start
    on "$C" expect_error "$CHANNEL" 'has been released'

    share "$A"
    refused EEXIST "$C/$CHANNEL/control" start
    rmdir "$B/$CHANNEL" "$C/$CHANNEL"
    expect_equal slots "$(slots)" 1
}

@test "a differing config is refused, and a change is made on one mount and then on the others" {
    db_sql "$SOURCE" 'create table u (id int primary key)'
    share "$A" 'tables = public.t'
    configure "$B" 'tables = public.*'
    refused EINVAL "$B/$CHANNEL/control" start
    on "$B" expect_error "$CHANNEL" 'tables. differs'
    share "$B" 'tables = public.t'
    on "$C" connect source source/postgres
    configure "$C" 'tables = public.t'
    refused EINVAL "$C/$CHANNEL/control" start
    on "$C" expect_error "$CHANNEL" "connection's .url. differs"

    configure "$B" 'tables = public.*'
    on "$B" control "$CHANNEL" reload
    on "$A" expect_abnormal "$CHANNEL" 'tables. differs'
    db_sql "$SOURCE" 'insert into u values (1)'
    share "$A" 'tables = public.*'
    expect_one_history "$A" "$B"
    expect_equal events "$(changes 'select(.after) | .table') $(cd "$CHANNEL/tables" && echo *)" 'u public.t public.u'

    create "$CHANNEL" 'source = source'
    refused EINVAL "$CHANNEL/control" restart
    expect_error "$CHANNEL" 'is shared'
    create "$CHANNEL" 'source = source' 'store = source'
    refused EINVAL "$CHANNEL/control" restart
    expect_error "$CHANNEL" 'can be no store'
}

@test "a channel that has events can get a store, and one with a log of its own cannot join" {
    start_channel "$NAME"
    on "$C" start_channel "$NAME"
    insert_ids 1 2
    create "$CHANNEL/groups/g"
    control "$CHANNEL" sync
    echo 1 >"$CHANNEL/groups/g/commit"
    share "$A"
    share "$B"
    insert_ids 3
    expect_every_row "$A"
    expect_equal 'the new copy' "$(on "$B" changes '[.offset, .trx, .after.id]')" '[3,3,3]'
    expect_equal backlog "$(jq .offset "$CHANNEL/groups/g/backlog" | xargs)" '2 3'
    configure "$C"
    refused EEXIST "$C/$CHANNEL/control" start
    on "$C" expect_error "$CHANNEL" "another channel's log"
    expect_equal slots "$(slots)" 2
}

@test "the topic is trimmed with the log; a new mount starts there, and one left behind says so" {
    share "$A" 'retention = 1s'
    share "$B"
    insert_ids 1
    on "$B" control "$CHANNEL" sync
    on "$B" control "$CHANNEL" stop
    insert_ids 2 3
    on "$A" wait_for_status "$CHANNEL" first_offset 4
    create "$CHANNEL/groups/g"
    insert_ids 4
    wait_until 60 prints 4 eval "rmdir '$C/$CHANNEL' 2>/dev/null; share '$C' && on '$C' status_of '$CHANNEL' first_offset"
    topic_is_trimmed
    expect_one_history "$A" "$C"

    refused ENOTRECOVERABLE "$B/$CHANNEL/control" start
    on "$B" expect_error "$CHANNEL" 'this copy ends before offset 2' skip-gap
    on "$B" control "$CHANNEL" skip-gap
    on "$B" mount_kill_and_start
    expect_one_history "$A" "$B"
    expect_equal 'its events' "$(on "$B" changes '[.offset, .op]')" '[4,"insert"]'
}

@test "skip-gap on any mount goes past a lost slot for all" {
    share "$A"
    share "$B"
    on "$A" control "$CHANNEL" stop
    on "$B" control "$CHANNEL" stop
    wait_until 60 pg_sql "$SOURCE" 'select pg_drop_replication_slot(slot_name) from pg_replication_slots'
    refused ENOTRECOVERABLE "$A/$CHANNEL/control" start
    on "$B" control "$CHANNEL" skip-gap
    on "$A" control "$CHANNEL" start
    insert_ids 1
    expect_one_history "$A" "$B"
    expect_equal events "$(changes .op)" 'gap insert'
}

@test "a takeover that the brokers do not allow is named" {
    create "$CHANNEL" 'source = source' 'store = kafka' 'takeover = 10ms'
    refused EINVAL "$CHANNEL/control" start
    expect_error "$CHANNEL" 'takeover is not from'
    create "$CHANNEL" 'source = source' 'store = kafka' 'takeover = 2m'
    refused EINVAL "$CHANNEL/control" start
    expect_error "$CHANNEL" group.max.session.timeout.ms
    expect_equal slots "$(slots)" 0
    start_channel "$NAME"
}

@test "the draft of the store's connection is taken up by an admin's start, and not by the duty role's" {
    ((EUID == 0)) || skip 'only root can act as other accounts'
    remount "duty_group = $DUTY"
    share "$A"
    create connections/kafka "url = $(kafka_url k)?client-id=drafted"
    write_as duty "$CHANNEL/control" restart
    expect_equal 'config_changed after duty' "$(status_of connections/kafka config_changed)" yes
    control "$CHANNEL" start
    expect_equal 'config_changed after an admin' "$(status_of connections/kafka config_changed)" no
    insert_ids 1
    expect_every_row "$A"
}

@test "a channel that reads topics can have a store, and a successor goes on at its offsets" {
    send() {
        printf '{"id":%s}\t{"after":{"id":%s},"source":{"schema":"public","table":"%s"},"op":"c"}\n' "$2" "$2" "$1" |
            kafka_cat k -P -t "in.$NAME.$1" -K $'\t'
    }
    join_topics() {
        on "$1" create "$CHANNEL" {source,store}' = kafka' 'takeover = 4s' "topic = *.$NAME*" 'format = debezium' &&
            on "$1" control "$CHANNEL" start
    }
    send t 1
    join_topics "$A"
    join_topics "$B"
    send u 2
    expect_one_history "$A" "$B"
    lose "$A"
    send t 3
    holder "$CHANNEL" capturing "$B"
    on "$B" control "$CHANNEL" sync
    on "$B" mount_kill_and_start
    send v 4
    join_topics "$C"
    expect_one_history "$B" "$C"
    expect_equal rows "$(on "$C" changes '"\(.table):\(.after.id)"')" 't:1 u:2 t:3 v:4'
}
