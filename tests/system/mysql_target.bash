# shellcheck shell=bash
# What the tests of a MySQL or MariaDB target share.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

# set_global VARIABLE VALUE: sets it on the target until the test ends.
set_global() {
    on_close my_sql target "set global $1 = $(my_sql target "select if(@@global.$1 regexp '^[0-9]+$', @@global.$1, quote(@@global.$1))")"
    my_sql target "set global $1 = $2"
}

# use_account GRANT...: makes the connection `target` log in as a new account, $ACCOUNT, which gets
# each GRANT, as in `select on db.*`.
use_account() {
    local grant
    ACCOUNT=user$BATS_TEST_NUMBER
    my_sql target "create user $ACCOUNT identified by 'secret'" || return 1
    for grant; do
        my_sql target "grant $grant to $ACCOUNT" || return 1
    done
    create connections/target "url = mysql://$ACCOUNT:secret@127.0.0.1:$(my_port target)/${TARGET#*/}"
}

# expect_refusal PATTERN...: fails unless the applier refuses to start, with such an error.
expect_refusal() {
    [[ -d $MNT/$CHANNEL ]] || start_channel c || return 1
    ! start_applier a c 2>/dev/null || fail 'the applier has started' || return 1
    expect_error "$APPLIER" "$@"
}

# follow_hint: runs the SQL in the applier's hint on the target, up to its first alternative.
follow_hint() {
    sed -n 's/^hint: //p' "$MNT/$APPLIER/error" | sed 's/;  .*/;/' | my_sql target
}

# expect_types TABLE TYPE...: fails unless the target's table has columns of these types, in order.
expect_types() {
    expect_equal "types of $1" "$(my_sql "$TARGET" "select column_type from information_schema.columns
        where table_schema = database() and table_name = '$1' order by ordinal_position" |
        sed -E '/^tinyint\(1\)$/! s/(int|year)\([0-9]+\)/\1/')" "$(printf '%s\n' "${@:2}")"
}

# counter NAME: prints one of the target's global status variables.
counter() {
    my_sql target "show global status like '$1'" | cut -d '|' -f 2
}

create_simple() {
    on_both 'create table t (id int primary key, n int)' &&
        db_sql "$SOURCE" 'insert into t values (1, 0), (2, 0)'
}

# restart_target OPTION...: restarts the target with the options, until the test ends.
restart_target() {
    on_close my_restart target
    on_close cp "$SANDBOX/options" "$SANDBOX/target.my/options"
    cp "$SANDBOX/target.my/options" "$SANDBOX/options" && my_restart target "$@"
}
