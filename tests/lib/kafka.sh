# shellcheck shell=bash
# Throwaway Kafka clusters of one node on loopback. A broker's log is $SANDBOX/NAME.kafka/log.
#
# A broker takes seconds to start. To keep one between runs of a test that is being written:
#     source tests/lib/all.sh; sandbox_open; kafka_new k; export KAFKA_REUSE=$SANDBOX/k.kafka
# kafka_new then stands for that one, with its settings and its old topics, until sandbox_close.

# How the JVM starts and idles cheaply. A benchmark sets others.
KAFKA_JVM=${KAFKA_JVM:--Xmx512m -Xms128m -XX:+UseSerialGC -XX:TieredStopAtLevel=1}

# A broker from before 4.0, for what has changed since.
export KAFKA_OLDER=3.9.1

# kafka_jars: prints the directory of the broker's jars, which KAFKA_VERSION chooses.
kafka_jars() {
    java_jars "${TEST_LIBRARY%/*}/kafka.pom.xml" "-Dkafka.version=${KAFKA_VERSION:-4.1.0}"
}

# kafka_new NAME [PROPERTY=VALUE...]: creates and starts a broker. The properties override the
# defaults; @0@ in them is its port, and @2@ to @9@ are ports for more listeners.
kafka_new() {
    local home=${SANDBOX:?}/$1.kafka
    [[ ! ${KAFKA_REUSE:-} ]] || { ln -s "$KAFKA_REUSE" "$home" && return; }
    server_home "$home" || return 1
    { _kafka_defaults "$home" && printf '%s\n' "${@:2}"; } >"$home/options"
    on_close kafka_crash "$1"
    server_first_start "$home" _kafka_first_launch "$1"
}

# kafka_new_behind NAME ADDRESS: kafka_new, with a listener at its port plus 2 for a proxy at ADDRESS.
kafka_new_behind() {
    kafka_new "$1" inter.broker.listener.name=PLAINTEXT \
        listeners=PLAINTEXT://127.0.0.1:@0@,CONTROLLER://127.0.0.1:@1@,PROXIED://127.0.0.1:@2@ \
        "advertised.listeners=PLAINTEXT://127.0.0.1:@0@,PROXIED://$2" \
        listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT
}

# kafka_start NAME [PROPERTY=VALUE...]: starts a stopped broker on its old port; the properties persist.
kafka_start() {
    printf '%s\n' "${@:2}" >>"$SANDBOX/$1.kafka/options"
    _kafka_at "$1" _kafka_launch || server_show_log "$SANDBOX/$1.kafka"
}

# kafka_stop NAME: shuts the broker down cleanly, if it runs.
kafka_stop() {
    _kafka_at "$1" process_signal TERM && _kafka_at "$1" process_wait >/dev/null
}

# kafka_crash NAME: kill -9, if it runs; its next start recovers.
kafka_crash() {
    _kafka_at "$1" process_kill
}

# kafka_pause NAME, kafka_resume NAME: the broker keeps its connections, and answers nothing.
kafka_pause() {
    _kafka_at "$1" process_signal STOP
}

kafka_resume() {
    _kafka_at "$1" process_signal CONT
}

# kafka_address NAME [N]: prints host:port, of the listener on @N@ if N is given.
kafka_address() {
    echo "127.0.0.1:$(($(<"$SANDBOX/$1.kafka/port") + ${2:-0}))"
}

# kafka_url NAME: prints a connection's URL.
kafka_url() {
    echo "kafka://$(kafka_address "$1")"
}

# kafka_cat NAME ARGUMENT...: runs kcat, which reads committed records only.
kafka_cat() {
    kcat -b "$(kafka_address "$1")" "${@:2}"
}

# kafka_read NAME TOPIC [ARGUMENT...]: prints the values that the topic holds now, one a line.
kafka_read() {
    kafka_cat "$1" -C -t "$2" -o beginning -e -q -X fetch.wait.max.ms=10 "${@:3}"
}

# kafka_topics NAME: prints the names of the topics, sorted, but for Kafka's own.
kafka_topics() {
    kafka_cat "$1" -L -J | jq -r '[.topics[].topic | select(startswith("__") | not)] | sort[]'
}

# kafka_admin NAME VERB TOPIC [ARGUMENT...]: changes a topic; see kafka_admin.py.
kafka_admin() {
    python3 "${TEST_LIBRARY%/*}/kafka_admin.py" "$(kafka_address "$1")" "${@:2}"
}

# kafka_tool NAME CLASS ARGUMENT...: runs one of the broker's own tools, such as kafka.admin.ConfigCommand.
kafka_tool() {
    java -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$(kafka_jars)/*" "$2" \
        --bootstrap-server "$(kafka_address "$1")" "${@:3}"
}

# _kafka_at NAME FUNCTION [ARGUMENT...]: calls it on the broker's process, in the sandbox that has it.
_kafka_at() {
    local home
    home=$(realpath "$SANDBOX/$1.kafka") && SANDBOX=${home%/*} "$2" "${home##*/}" "${@:3}"
}

_kafka_defaults() {
    printf '%s\n' process.roles=broker,controller node.id=1 log.dirs="$1/data" \
        listeners=PLAINTEXT://127.0.0.1:@0@,CONTROLLER://127.0.0.1:@1@ \
        controller.listener.names=CONTROLLER controller.quorum.voters=1@127.0.0.1:@1@ \
        offsets.topic.{num.partitions,replication.factor}=1 \
        transaction.state.log.{num.partitions,replication.factor,min.isr}=1 \
        group.initial.rebalance.delay.ms=0 group.min.session.timeout.ms=1000 \
        transaction.abort.timed.out.transaction.cleanup.interval.ms=1000 \
        broker.heartbeat.interval.ms=500 broker.session.timeout.ms=4000 \
        num.network.threads=1 num.io.threads=2 background.threads=2 \
        log.cleaner.dedupe.buffer.size=4194304 log.index.size.max.bytes=1048576
}

_kafka_write_properties() {
    local port n edits=()
    port=$(<"$1/port")
    for n in {0..9}; do edits+=(-e "s/@$n@/$((port + n))/g"); done
    sed "${edits[@]}" "$1/options" >"$1/properties"
}

# The files that kafka.tools.StorageTool would write are the same for every broker.
_kafka_format() {
    local jars empty
    jars=$(kafka_jars) || return 1
    empty=$jars/empty
    (flock 9 && { [[ -d $empty ]] || _kafka_initialise "$1" "$jars" "$empty"; }) 9>"$jars.lock" &&
        rm -rf "$1/data" && cp -r "$empty" "$1/data" || return 1
    sed -i "s/^cluster.id=.*/cluster.id=$(head -c 21 "$1/password")A/" "$1/data/meta.properties"
    server_own "$1"
}

_kafka_initialise() {
    java -XX:TieredStopAtLevel=1 -cp "$2/*" kafka.tools.StorageTool format --config "$1/properties" \
        --cluster-id cdcfscdcfscdcfscdcfscA &>"$1/log" || server_show_log "$1" || return 1
    rm -rf "$3.new" && cp -r "$1/data" "$3.new" && mv "$3.new" "$3"
}

_kafka_first_launch() {
    _kafka_write_properties "$SANDBOX/$1.kafka" && _kafka_format "$SANDBOX/$1.kafka" &&
        _kafka_launch "$1.kafka"
}

_kafka_launch() {
    local home=$SANDBOX/$1 jars options
    jars=$(kafka_jars) && _kafka_write_properties "$home" || return 1
    read -ra options <<<"$KAFKA_JVM"
    ln -sf "../$1.err" "$home/log"
    (cd "$home" && process_detach "$1" "${AS_SERVER_OWNER[@]}" java "${options[@]}" -XX:-UsePerfData \
        -Djava.io.tmpdir="$home" -Dorg.slf4j.simpleLogger.{defaultLogLevel=warn,showDateTime=true} \
        -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info \
        -cp "$jars/*" kafka.Kafka properties) &&
        wait_until 120 _kafka_settled "$1" && process_running "$1"
}

_kafka_settled() {
    grep -qs 'Kafka Server started' "$SANDBOX/$1/log" || ! process_running "$1"
}
