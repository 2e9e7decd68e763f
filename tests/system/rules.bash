# shellcheck shell=bash
# What the tests of rules share, on top of pipeline.bash.

# expect_target QUERY ROWS: as expect_rows, once the applier has caught up.
expect_target() {
    control "$APPLIER" sync && expect_rows "$TARGET" "$@"
}

# copy_anew TABLE: drops it on the target, and restarts.
copy_anew() {
    control "$APPLIER" stop && db_sql "$TARGET" "drop table $1" && control "$APPLIER" restart
}
