# shellcheck shell=bash
# The fixture of engines.bash, with the generator of values. TEST_SEED chooses other values.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

values_tool() {
    PYTHONPATH=$BATS_TEST_DIRNAME/../lib python3 -B "$BATS_TEST_DIRNAME/mysql_values.py" "$@"
}

# generate GROUP STEP...: runs the steps on the source, with values that the target, if any, can hold.
generate() {
    local step
    for step in "${@:2}"; do
        values_tool "$step" "$SOURCE" "$1" ${TARGET_ENGINE:+"$TARGET_ENGINE"} >"$SANDBOX/step.sql" &&
            db_sql "$SOURCE" <"$SANDBOX/step.sql" || return 1
    done
}

# Leaves the stream in $SANDBOX/stream, and a snapshot in $SANDBOX/copy.
read_both() {
    local group=$CHANNEL/groups/g
    control "$CHANNEL" sync && cat "$CHANNEL/history" >"$SANDBOX/stream" &&
        create "$group" && echo snapshot >"$group/offset" && cat "$group/backlog" >"$SANDBOX/copy"
}

expect_as_selected() {
    local way
    read_both
    for way in stream copy; do
        grep '"key":{' "$SANDBOX/$way" | values_tool check "$SOURCE" || fail "in the $way"
    done
}

# expect_values JSON: fails unless both ways give the new rows these values, as in `[1,"a"] [2,"b"]`.
expect_values() {
    local way
    read_both
    for way in stream copy; do
        expect_equal "values in the $way" \
            "$(jq -ac '.after // empty | [.[]]' "$SANDBOX/$way" | paste -sd ' ')" "$1"
    done
}
