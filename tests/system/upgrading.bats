#!/usr/bin/env bats
# State directories that earlier versions have written, and later ones.

bats_require_minimum_version 1.8.0
# shellcheck source=tests/lib/all.sh
source "$BATS_TEST_DIRNAME/../lib/all.sh"
# shellcheck source=tests/fixtures/fixture.bash
source "$BATS_TEST_DIRNAME/../fixtures/fixture.bash"

setup() {
    sandbox_open
    mount_new
    FORMAT=$(<"$MNT.state/format")
}

teardown() { sandbox_close; }

unpack() {
    mkdir "$SANDBOX/$1"
    tar -C "$SANDBOX/$1" -xzf "$BATS_TEST_DIRNAME/../fixtures/format-$1.tar.gz"
}

@test "every format up to this one opens whole, goes on, and becomes this one" {
    local format
    for format in $(seq "$FORMAT"); do
        unpack "$format"
        fixture_mount "$SANDBOX/$format"
        fixture_show >"$SANDBOX/shown"
        diff "$SANDBOX/$format/shown" "$SANDBOX/shown"
        cmp -n "$(stat -c %s "$SANDBOX/$format/state/journal")" "$SANDBOX/$format/state/journal" "$MNT/journal"
        expect_equal "format after $format" "$(<"$MNT.state/format")" "$FORMAT"
    done
}

@test "a newer format is refused untouched" {
    local before
    unpack "$FORMAT"
    fixture_mount "$SANDBOX/$FORMAT"
    mount_stop
    echo $((FORMAT + 1)) >"$MNT.state/format"
    chmod 750 "$MNT.state"
    before=$(find "$MNT.state" -printf '%p %m %s %C@\n')
    run -1 mount_start
    [[ $output == *"has format $((FORMAT + 1))"*'hint: '*newer* ]]
    diff - <(find "$MNT.state" -printf '%p %m %s %C@\n') <<<"$before"
}
