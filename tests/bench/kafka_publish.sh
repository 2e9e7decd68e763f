# shellcheck shell=bash
# PostgreSQL to Kafka, beside Debezium. Both write Debezium's JSON without the schema envelope, to a
# topic for each table, with acks=all and the same compression. Only cdcfs does so exactly once.

publish_round=0

# One worker serves every round, after a round of each workload that is not counted.
publish_check() {
    local workload run
    DEBEZIUM_JVM='-Xms2g -Xmx2g -XX:+UseParallelGC' debezium_new peer bus \
        {key,value}.converter.schemas.enable=false producer.{acks=all,enable.idempotence=true} \
        producer.{batch.size=1000000,linger.ms=20,buffer.memory=268435456,compression.type=lz4}
    report_header
    for workload in oltp bulk scatter; do
        publish_both "$workload" 0
        forget "$workload"
        # shellcheck disable=SC2154
        for ((run = 1; run <= runs; run++)); do
            publish_both "$workload" "$run"
        done
        report_speed "$workload" publish debezium 5
        report_limit "$workload" decoding debezium
    done
    debezium_crash peer
}

# publish_both WORKLOAD RUN: a round, with topics of its own.
publish_both() {
    local order
    publish_round=$((publish_round + 1))
    mapfile -t order < <(in_turn "$2" publish debezium)
    round "$1" "${order[@]}" decoding
    diff "$SANDBOX"/{publish,debezium}.keys || fail 'cdcfs and Debezium wrote different keys'
}

publish_enter() {
    channel_new publish
    broker_connect
    applier_new publish 'target = bus' 'format = debezium' 'copy = no' \
        "topic = publish$publish_round.{schema}.{table}"
    applier_catch_up publish
    applier_stop publish
    topics_make "publish$publish_round"
}

publish_race() {
    daemon_renew
    clock_start
    applier_drain "$1" publish publish
    topics_check "$1" publish
}

debezium_enter() {
    topics_make "debezium$publish_round"
    debezium_capture peer "debezium$publish_round" source/bench snapshot.mode=no_data \
        'table.include.list=public\..*' max.batch.size=8192 max.queue.size=65536 poll.interval.ms=10
    debezium_ask peer PUT "debezium$publish_round/stop" >/dev/null
}

# Its clock starts only once its connector has started and holds the slot.
debezium_race() {
    local name=debezium$publish_round
    clock_start
    debezium_ask peer PUT "$name/resume" >/dev/null
    pg_sql source "set statement_timeout = '60s'" "do \$\$ begin
        while not exists (select from pg_replication_slots where active) loop
            perform pg_sleep(0.005);
        end loop; end \$\$"
    clock_start_now
    timeout 900 kcat -b "$(kafka_address bus)" -C -t "$name.public.finish" -o beginning -c 1 -q >/dev/null
    clock_stop "$1" debezium
    debezium_ask peer DELETE "$name" >/dev/null
    topics_check "$1" debezium
}

# topics_make PREFIX: asking for a topic makes the broker create it.
topics_make() {
    local table
    for table in $(pg_tables source/bench); do
        kafka_cat bus -L -t "$1.$table" >/dev/null
    done
}

# topics_check WORKLOAD CONTESTANT: counts the records, notes a checksum of each topic's keys in
# their order, and deletes the topics.
topics_check() {
    local prefix=$2$publish_round keys=$SANDBOX/keys table
    for table in $(pg_tables source/bench); do
        broker_read "$prefix.$table" -f 'key %k\n' | tee -a "$keys" | md5sum
    done >"$SANDBOX/$2.keys"
    expect_changes "$1" "$keys" '^key '
    rm "$keys"
    broker_drop "^$prefix\."
}
