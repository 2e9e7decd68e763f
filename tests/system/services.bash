# shellcheck shell=bash
# Services, in the fixture of engines.bash. The one that a test works with is $SERVICE.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

SERVICE=services/s

# job <CONFIG: makes the service, or rewrites its config. CONFIG may be indented.
job() {
    mkdir -p "$MNT/$SERVICE" && cat >"$MNT/$SERVICE/config"
}

# call REQUEST...: prints the replies. Without a REQUEST they are the lines of stdin.
call() {
    if (($#)); then
        printf '%s\n' "$@" | call
    else
        timeout 100 python3 "$BATS_TEST_DIRNAME/caller.py" "$MNT/$SERVICE/call"
    fi
}

# expect_result REQUEST RESULT: fails unless the reply has exactly that result.
expect_result() {
    expect_equal "reply to $1" "$(call "$1")" "{\"ok\":true,\"result\":$2}"
}

# expect_refusal REQUEST PATTERN...: fails unless the reply is an error that every pattern matches.
expect_refusal() {
    expect_match "reply to ${1:0:100}" "$(call "$1")" '^\{"ok":false,"error":"' "${@:2}"
}

# expect_rejected PATTERN... <CONFIG: fails unless `check` fails, and every pattern matches `error`.
expect_rejected() {
    job
    ! echo check 2>/dev/null >"$SERVICE/control" || fail "check took:" "$(<"$SERVICE/config")" || return 1
    expect_match error "$(<"$SERVICE/error")" "$@"
}

# call_behind NAME REQUEST: has the background process NAME make a call, and waits until it has begun.
call_behind() {
    local active
    active=$(status_of "$SERVICE" active_requests)
    process_start "$1" python3 "$BATS_TEST_DIRNAME/caller.py" "$MNT/$SERVICE/call" "$2"
    wait_for_status "$SERVICE" active_requests $((active + 1))
}

# create_shop: gives the source the tables customer, rates and audit.
create_shop() {
    db_sql "$SOURCE" 'create table customer (id int primary key, name varchar(20), email varchar(40))' \
        "insert into customer values (1, 'Ada', 'ada@example.org'), (2, 'Bo', 'bo@example.org')" \
        'create table rates (country varchar(2) primary key, vat decimal(4,2))' \
        "insert into rates values ('DE', 0.25), ('FR', 0.5)" \
        'create table audit (name varchar(20) not null, gross double precision)'
}
