# shellcheck shell=bash
# The fixture of the tests of our formats against other products: those of formats.bash and
# kafka_target.bash, with one partition a topic.

# shellcheck source=tests/system/formats.bash
source "${BASH_SOURCE[0]%/*}/../system/formats.bash"
# shellcheck source=tests/system/kafka_target.bash
source "${BASH_SOURCE[0]%/*}/../system/kafka_target.bash"

PEERS_DIRECTORY=$(realpath "${BASH_SOURCE[0]%/*}")

setup_file() {
    common_setup_file && kafka_new k
}

# publish_as NAME [LINE...]: starts an applier from $CHANNEL to topics of its own.
publish_as() {
    start_applier "$1" "${CHANNEL#*/}" "topic = $T-$1.{table}" "${@:2}" &&
        control "graphs/g/appliers/$1" sync
}

# published NAME TABLE [KCAT_ARGUMENT...]: prints the values, a tombstone as an empty line.
published() {
    control "graphs/g/appliers/$1" sync && kafka_read k "$T-$1.$2" "${@:3}"
}

decode() {
    "$PEERS_DIRECTORY/decode.sh" "$@"
}
