# shellcheck shell=bash
# The fixture of engines.bash, with what the tests of `verify` share.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

# expect_clean [TABLE]: fails unless `verify` succeeds and leaves its file empty.
# shellcheck disable=SC2120
expect_clean() {
    control "$APPLIER" "verify $*" || fail "$(head -c 2000 "$APPLIER/verify")" || return 1
    expect_equal verify "$(<"$APPLIER/verify")" ''
}

# expect_differences PATTERN...: fails unless `verify` fails with such an error, and lists the
# [table, key, source, target] that stdin has, in any order.
expect_differences() {
    refused EBADMSG "$APPLIER/control" verify </dev/null && expect_error "$APPLIER" "$@" &&
        diff <(jq -c '[.table, .key, .source, .target]' "$APPLIER/verify" | sort) <(sort)
}

create_t() {
    db_sql "$SOURCE" 'create table t (id int primary key, word varchar(20), price decimal(8,2))' \
        "insert into t values (1, 'one', 1.5), (2, 'two', null), (3, 'three', 3), (4, '', 4)"
}
