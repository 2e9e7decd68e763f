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
