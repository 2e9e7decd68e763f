# shellcheck shell=bash
# The job `engine`: capture beside Debezium's embedded engine, which writes JSON without the envelope to
# a file. One JVM serves every race, and its clock starts only once the connector polls.

embedded_classpath() {
    java_classpath tests/bench/embedded.pom.xml tests/bench/Embedded.java
}

embedded_start() {
    local classpath
    classpath=$(embedded_classpath)
    mkfifo "$SANDBOX/embedded.in"
    # shellcheck disable=SC2016
    process_start embedded bash -c 'exec "$@" <>"$0"' "$SANDBOX/embedded.in" \
        java -Xmx1g -XX:+UseParallelGC -XX:-UsePerfData -cp "$classpath" Embedded
}

# embedded_run RACE TOPIC_ENDING: prints the milliseconds that it took.
embedded_run() {
    local answers
    answers=$(wc -l <"$SANDBOX/embedded.out")
    echo "$SANDBOX/$1.engine/properties $SANDBOX/$1.engine/lines $2" 1<>"$SANDBOX/embedded.in"
    wait_until 900 embedded_has_answered "$answers"
    [[ ! -s $SANDBOX/embedded.err ]] || ! grep -m 5 Exception "$SANDBOX/embedded.err" >&2
    tail -n 1 "$SANDBOX/embedded.out"
}

embedded_has_answered() {
    sleep 0.2
    (($(wc -l <"$SANDBOX/embedded.out") > $1)) || grep -q Exception "$SANDBOX/embedded.err"
}

# embedded_enter [RACE SERVER/DATABASE]: its first heartbeat gives it a position to go on from.
embedded_enter() {
    local home=$SANDBOX/${1:-embedded}.engine
    mkdir "$home"
    {
        debezium_properties bench "${2:-source/bench}"
        printf '%s\n' name=bench snapshot.mode=no_data {database.ssl.mode=disabled,database.sslmode=disable} \
            driver.allowPublicKeyRetrieval=true converter.schemas.enable=false tombstones.on.delete=false \
            include.schema.changes=false heartbeat.interval.ms=500 max.batch.size=8192 max.queue.size=65536 \
            poll.interval.ms=10 offset.storage.file.filename="$home/offsets" \
            schema.history.internal=io.debezium.storage.file.history.FileSchemaHistory \
            schema.history.internal.file.filename="$home/schemas"
    } >"$home/properties"
    embedded_run "${1:-embedded}" heartbeat.bench >/dev/null
    sed -i /^heartbeat/d "$home/properties"
}

embedded_race() {
    clock_start
    embedded_drain "$1" embedded
}

# embedded_drain WORKLOAD RACE
embedded_drain() {
    local milliseconds
    milliseconds=$(embedded_run "$2" .finish)
    record "$1" embedded ms "$milliseconds"
    record "$1" embedded peak_kb "$(awk '/^VmHWM/ { print $2 }' "/proc/$(process_pid embedded)/status")"
    expect_changes "$1" "$SANDBOX/$2.engine/lines" '"op":"[cud]"'
    rm -r "$SANDBOX/$2.engine"
}

engine_enter() {
    channel_new engine
    control channels/engine stop
}

engine_race() {
    capture_race "$1" engine engine
}

# engine_report_memory WORKLOAD
engine_report_memory() {
    report_bound "$1" 'share of its memory' "$(calculate %.3f "$(peak_mb "$1" engine) / $(peak_mb "$1" embedded)")" '<=' 0.1
}
