# shellcheck shell=bash
# The real Debezium, in a standalone Kafka Connect on loopback. Load tests/lib/all.sh first.
# Its log is $SANDBOX/NAME.debezium/log.

DEBEZIUM_JVM=${DEBEZIUM_JVM:--Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1}

# debezium_new NAME BROKER [PROPERTY=VALUE...]: starts a worker without connectors. It writes JSON
# with the schema envelope, as Kafka Connect does unless the properties say otherwise.
debezium_new() {
    local home=${SANDBOX:?}/$1.debezium
    mkdir "$home" || return 1
    printf '%s\n' bootstrap.servers="$(kafka_address "$2")" plugin.discovery=service_load \
        {key,value}.converter=org.apache.kafka.connect.json.JsonConverter \
        offset.storage.file.filename="$home/offsets" "${@:3}" >"$home/options"
    kafka_address "$2" >"$home/broker"
    on_close debezium_crash "$1"
    server_first_start "$home" _debezium_launch "$1"
}

# debezium_crash NAME: kill -9, if it runs.
debezium_crash() {
    process_kill "$1.debezium"
}

# debezium_capture NAME PREFIX SERVER/DATABASE [PROPERTY=VALUE...]: adds the connector PREFIX, which
# copies the database's tables to the topics PREFIX.SCHEMA.TABLE. Returns once it streams.
debezium_capture() {
    local before
    before=$(_debezium_streams "$1")
    {
        debezium_properties "$2" "$3"
        printf '%s\n' schema.history.internal.kafka.topic="history-$2" \
            schema.history.internal.kafka.bootstrap.servers="$(<"$SANDBOX/$1.debezium/broker")" "${@:4}"
    } | jq -Rn '[inputs | capture("(?<key>[^=]+)=(?<value>.*)")] | from_entries' |
        debezium_ask "$1" PUT "$2/config" --header 'Content-Type: application/json' --data-binary @- \
            >/dev/null || return 1
    wait_until 120 _debezium_settled "$1" "$2" "$before" || return 1
    ! _debezium_failed "$1" "$2" ||
        fail "$(debezium_ask "$1" GET "$2/status" | jq -r '.. | .trace? // empty' | head -n 20)"
}

# debezium_ask NAME METHOD PATH [CURL_ARGUMENT...]: a request below /connectors/ of the REST API, such
# as `PUT PREFIX/stop`, `PUT PREFIX/resume` or `DELETE PREFIX`. Prints the answer.
debezium_ask() {
    local answer
    answer=$(curl --silent --show-error --fail-with-body --noproxy '*' --request "$2" "${@:4}" \
        "http://127.0.0.1:$(<"$SANDBOX/$1.debezium/port")/connectors/$3") || fail "$answer" || return 1
    echo "$answer"
}

# debezium_properties PREFIX SERVER/DATABASE: prints those that lead a connector there.
debezium_properties() {
    printf '%s\n' topic.prefix="$1" database.hostname=127.0.0.1
    "_debezium_$(db_family "$2")_properties" "$1" "${2%%/*}" "${2#*/}"
}

_debezium_pg_properties() {
    printf '%s\n' connector.class=io.debezium.connector.postgresql.PostgresConnector \
        database.port="$(pg_port "$2")" database.user=postgres database.dbname="$3" \
        database.password="$(<"$SANDBOX/$2.pg/password")" plugin.name=pgoutput \
        {slot,publication}.name="debezium_$1"
}

_debezium_my_properties() {
    printf '%s\n' connector.class=io.debezium.connector.mysql.MySqlConnector \
        database.port="$(my_port "$2")" database.user=root database.password="$(my_password "$2")" \
        database.include.list="$3" database.server.id=$((SRANDOM % 2000000000 + 1)) \
        database.connectionTimeZone=UTC
}

# How often a connector has begun to stream.
_debezium_streams() {
    grep -cE 'Processing messages|Keepalive thread is running' "$SANDBOX/$1.debezium/log" || true
}

_debezium_failed() {
    [[ $(debezium_ask "$1" GET "$2/status" 2>/dev/null) == *'"FAILED"'* ]]
}

_debezium_settled() {
    (($(_debezium_streams "$1") > $3)) || _debezium_failed "$1" "$2"
}

_debezium_launch() {
    local home=$SANDBOX/$1.debezium jars options
    jars=$(java_jars "${TEST_LIBRARY%/*}/../peers/debezium.pom.xml") || return 1
    read -ra options <<<"$DEBEZIUM_JVM"
    { cat "$home/options" && echo "listeners=http://127.0.0.1:$(<"$home/port")"; } >"$home/properties"
    ln -sf "../$1.debezium.out" "$home/log"
    process_detach "$1.debezium" java "${options[@]}" -XX:-UsePerfData -Djava.io.tmpdir="$home" \
        -Dlog4j2.level=info -cp "$jars/*" org.apache.kafka.connect.cli.ConnectStandalone "$home/properties" &&
        wait_until 120 _debezium_started "$1" && process_running "$1.debezium"
}

_debezium_started() {
    grep -qs 'Kafka Connect started' "$SANDBOX/$1.debezium/log" || ! process_running "$1.debezium"
}
