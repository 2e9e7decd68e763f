# shellcheck shell=bash
# The broker `bus`, and the replay of `history` beside that of a topic with the same lines.

# Unlike the tests' broker, it has the optimising compiler and Kafka's usual numbers of threads.
broker_start() {
    KAFKA_JVM='-Xms1g -Xmx1g -XX:+UseParallelGC' KAFKA_REUSE='' kafka_new bus \
        num.network.threads=3 num.io.threads=8 log.segment.delete.delay.ms=0
    echo "Kafka $(basename "$(kafka_jars)"/kafka_*.jar .jar | cut -d - -f 2), one broker, without TLS"
}

broker_connect() {
    create connections/bus "url = $(kafka_url bus)"
}

# broker_drop PATTERN: deletes the topics that match.
broker_drop() {
    local topics
    mapfile -t topics < <(kafka_topics bus | grep -E "$1")
    ((${#topics[@]} == 0)) || kafka_admin bus delete "${topics[@]}"
}

# broker_read TOPIC [ARGUMENT...]: by default librdkafka would rest for a second whenever it is
# 100,000 records ahead.
broker_read() {
    kafka_read bus "$1" -X queued.min.messages=10000000 -X queued.max.messages.kbytes=2000000 "${@:2}"
}

# What is timed goes to /dev/null: writing it to a file would take as long as either contestant.
history_check() {
    local lines=$SANDBOX/history.jsonl contestant
    round_begin bulk
    channel_new history
    round_backlog bulk
    control channels/history sync 600
    control channels/history stop
    history_of_history >"$lines"
    expect_changes bulk "$lines" '"op":"insert"'
    history_lines=$(wc -l <"$lines")
    kafka_cat bus -P -t history -X max.in.flight=1 -l "$lines"
    for contestant in $(turns history kcat); do
        daemon_renew
        clock_start
        "history_of_$contestant" >/dev/null
        clock_stop replay "$contestant"
        [[ $contestant == kcat ]] || daemon_record replay history
        "history_of_$contestant" | cmp "$lines" -
    done
    rm "$lines"
    broker_drop '^history$'
    round_end
    report_header
    report_speed replay history kcat 3
}

history_of_history() {
    cat "$MNT/channels/history/history"
}

history_of_kcat() {
    broker_read history -c "$history_lines"
}
