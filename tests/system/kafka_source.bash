# shellcheck shell=bash
# The fixture of engines.bash, with the broker `k` as the connection `kafka`. A topic has one
# partition unless it is made with more, and $T starts the names of this test's.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

setup_file() {
    common_setup_file && kafka_new k log.cleaner.backoff.ms=100 log.cleaner.min.cleanable.ratio=0
}

setup() {
    T=t$BATS_TEST_NUMBER-$SRANDOM
    common_setup && create connections/kafka "url = $(kafka_url k)"
}

# read_topics FORMAT [LINE...]: makes and starts the channel c on the topics $T.*.
read_topics() {
    create "$CHANNEL" 'source = kafka' "topic = $T.*" "format = $1" "${@:2}" && control "$CHANNEL" start
}

# produce NAME [KCAT_ARGUMENT...]: sends each line of stdin, VALUE or KEY<tab>VALUE, to the topic $T.NAME.
produce() {
    kafka_cat k -P -t "$T.$1" -K $'\t' -Z -X enable.idempotence=true "${@:2}"
}

# admin VERB NAME [NUMBER]: changes the topic $T.NAME, see kafka_admin.py, and waits for that to show.
admin() {
    kafka_admin k "$1" "$T.$2" "${@:3}" &&
        { [[ $1 == trim ]] || wait_until 60 prints "${3:-0}" _partitions_with_leaders "$T.$2"; }
}

_partitions_with_leaders() {
    kafka_cat k -L -J | jq --arg topic "$1" '[.topics[] | select(.topic == $topic).partitions[] | select(.leader > 0)] | length'
}

# compact TOPIC [NAME=VALUE]: has the broker compact all but its latest records from now on.
compact() {
    kafka_admin k set "$1" "cleanup.policy=compact,segment.ms=1${2:+,$2}"
}

# compact_away TOPIC PATTERN COMMAND...: runs the command, which adds a record, until no key and value match.
compact_away() {
    wait_until 60 _is_compacted_away "$@"
}

_is_compacted_away() {
    local left
    "${@:3}" && left=$(kafka_read k "$1" -K ' ') && ! grep -q "$2" <<<"$left"
}

# change OP TABLE KEY BEFORE AFTER [SOURCE]: prints a record of Debezium's, without schemas.
change() {
    printf '%s\t{"before":%s,"after":%s,"source":{"schema":"public","table":"%s"%s},"op":"%s"}\n' \
        "$3" "$4" "$5" "$2" "${6:+,$6}" "$1"
}

# inserts TABLE ID...: prints one for each row.
inserts() {
    local id
    for id in "${@:2}"; do change c "$1" "{\"id\":$id}" null "{\"id\":$id}"; done
}

# enveloped FIELDS: gives each of those records a schema with these fields after the int32 `id`.
enveloped() {
    local key value id='{"field":"id","type":"int32","optional":false}'
    while IFS=$'\t' read -r key value; do
        printf '{"schema":{"type":"struct","fields":[%s]},"payload":%s}\t' "$id" "$key"
        printf '{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[%s]}]},"payload":%s}\n' \
            "$id${1:+,${1//$'\n'/}}" "$value"
    done
}

# events FILTER: as `changes`, but with the ddl events.
events() {
    control "$CHANNEL" sync && jq -rc "$1" "$MNT/$CHANNEL/history" | paste -sd ' '
}

# expect_events FILTER TEXT...: fails unless `events` prints the texts.
expect_events() {
    local found
    found=$(events "$1") && expect_equal "$1" "$found" "${*:2}"
}

# expect_target QUERY ROWS: syncs the applier, and then expect_rows.
expect_target() {
    control "$APPLIER" sync && expect_rows "$TARGET" "$@"
}

# skip_stuck PATTERN: waits for the applier to be stuck with that error, and skips the transaction.
skip_stuck() {
    wait_for_match "$APPLIER/error" "$1" && control "$APPLIER" "skip $(status_of "$APPLIER" stuck_trx)"
}
