# shellcheck shell=bash
# The fixture of engines.bash, with the broker `k` as the connection `target`. Topics have three
# partitions, and $T starts the names of this test's.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

# The broker allows less than the default transaction_timeout.
setup_file() {
    common_setup_file && kafka_new k num.partitions=3 transaction.max.timeout.ms=400000
}

setup() {
    T=t$BATS_TEST_NUMBER-$SRANDOM
    common_setup && create connections/target "url = $(kafka_url k)"
}

# publish [LINE...]: replicate, with each table in the topic $T.<table>.
# shellcheck disable=SC2120
publish() {
    replicate "topic = $T.{table}" "$@"
}

# records TOPIC: syncs the applier, and prints the records in the order of their stamps, as objects
# with partition, key, value, headers, and the stamp's number and end. Fails if a number is missing.
records() {
    control "$APPLIER" sync && kafka_read k "$1" -J | jq -sc '
        map((.headers as $h | [range(0; $h | length; 2) | {($h[.]): $h[. + 1]}] | add) as $headers |
            ($headers.cdcfs | split(" ")) as $stamp |
            {partition, key, value: (.payload | if . then fromjson else . end), headers: $headers,
             stream: $stamp[0], number: ($stamp[1] | tonumber), end: ($stamp[2] == "1")}) |
        group_by(.stream) | .[] | sort_by(.number) |
        if map(.number) == [range(1; length + 1)] then .[] else error("numbers: \(map(.number))") end'
}

# expect_records TOPIC FILTER TEXT: fails unless jq's FILTER of each of `records` gives TEXT, on one line.
expect_records() {
    local all
    all=$(records "$1") && expect_equal "$2 in $1" "$(jq -rc "$2" <<<"$all" | paste -sd ' ')" "$3"
}

# live_ids TOPIC: prints the ids of the keys that compaction would leave with a value, on one line.
live_ids() {
    records "$1" | jq -rs 'map(select(.key)) | group_by([.partition, .key]) |
        map(last | select(.value) | .key | fromjson | .id) | sort | join(" ")'
}

# set_topic TOPIC NAME=VALUE: changes one of its settings.
set_topic() {
    kafka_admin k set "$@"
}

delete_topic() {
    kafka_admin k delete "$1" && wait_until 60 _is_gone "$1"
}

_is_gone() {
    ! kafka_topics k | grep -qxF "$1"
}
