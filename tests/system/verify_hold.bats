#!/usr/bin/env bats
# What may happen while `verify` holds the applier, as it does until PostgreSQL gives it a snapshot.

# engines: postgres-sqlite
# shellcheck source=tests/system/verify.bash
source "$BATS_TEST_DIRNAME/verify.bash"

start_verifier() {
    # shellcheck disable=SC2016
    process_start "$1" env --default-signal=INT bash -c 'exec /bin/echo verify >"$1"' - "$MNT/$APPLIER/control"
}

# hold_on_source: starts a `verify` that holds the applier until the session commits.
hold_on_source() {
    create_t
    replicate
    session_open "$SOURCE" 'begin; insert into t (id) values (10)'
    start_verifier verifier
    wait_for_blocked "$SOURCE" 1
}

@test "an interrupted one lets the applier go on" {
    hold_on_source
    process_signal verifier INT
    insert_ids 5
    control "$APPLIER" sync
    session_run commit
    expect_clean
}

@test "it outlasts a restart of the applier" {
    hold_on_source
    insert_ids 5
    control "$APPLIER" restart
    session_run commit
    process_expect verifier 0
}

@test "the daemon can stop in the middle of it" {
    hold_on_source
    cd /
    mount_stop
    process_expect verifier 1
}

@test "two at once take turns" {
    hold_on_source
    start_verifier second
    insert_ids 5
    session_run commit
    process_expect verifier 0
    process_expect second 0
}
