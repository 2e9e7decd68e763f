#!/usr/bin/env bash
# Usage: consumer.sh GROUP_DIR
# Handles each event of a consumer group, and then commits it. Exits with 0 only at the group's
# `until`; after an error, such as ESHUTDOWN when the daemon stops, run it again.
set -euo pipefail
group=${1:?usage: consumer.sh GROUP_DIR}

# Your work goes here. After a crash it may get its last event again.
handle() {
    printf '%s\n' "$1"
}

# `read` cannot tell an error from an end, but cat's status can. A cat that outlived this script
# would stay the group's active reader.
exec 3< <(exec cat "$group/events")
reader=$!
trap 'kill "$reader" 2>/dev/null || true' EXIT

# `read` fails on a line without its newline.
while IFS= read -r line <&3; do
    handle "$line"
    # The offset is the first field. In a snapshot it is null, which commits nothing.
    IFS=':,' read -r _ offset _ <<<"${line:0:40}"
    echo "$offset" >"$group/commit"
done
wait "$reader"
trap - EXIT
