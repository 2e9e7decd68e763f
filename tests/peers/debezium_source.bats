#!/usr/bin/env bats
# Topics that the real Debezium writes, through a channel and an applier to a table.

# engines: postgres-postgres mysql-mysql
# shellcheck source=tests/system/formats.bash
source "$BATS_TEST_DIRNAME/../system/formats.bash"
# shellcheck source=tests/system/kafka_source.bash
source "$BATS_TEST_DIRNAME/../system/kafka_source.bash"
# shellcheck source=tests/peers/debezium.sh
source "$BATS_TEST_DIRNAME/debezium.sh"

setup_file() {
    common_setup_file && kafka_new k && debezium_new z k
}

# capture [PROPERTY=VALUE...]: starts Debezium on the source, and the way from its topics to the target.
capture() {
    T=t$BATS_TEST_NUMBER
    debezium_capture z "$T" "$SOURCE" provide.transaction.metadata=true heartbeat.interval.ms=500 \
        skipped.operations=none "$@" && on_close debezium_ask z DELETE "$T" &&
        read_topics debezium "topic = $T, __debezium-heartbeat.$T" && start_applier a c
}

ids_on_target() {
    db_sql "$TARGET" 'select id from kinds order by id' 2>/dev/null | paste -sd ' '
}

@test "a snapshot and changes of many types give an equal table" {
    create_every_type && insert_every_type
    # Debezium has these in another form.
    if_postgres 'alter table kinds drop cash, drop zoned, drop spot, drop pairs, drop bits, drop b1'
    [[ $SOURCE_ENGINE == postgres ]] || db_sql "$SOURCE" 'alter table kinds drop b1'
    capture interval.handling.mode=string
    db_sql "$SOURCE" 'update kinds set id = id + 10' 'alter table kinds add n int' 'update kinds set n = id' \
        'delete from kinds where id = 13'
    wait_until 60 prints '11 12' ids_on_target
    db_expect_same "$SOURCE" "$TARGET" kinds
}
