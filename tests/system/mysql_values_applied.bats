#!/usr/bin/env bats
# Random and extreme values of every MySQL type reach each target, by copy and as changes.

# engines: mysql-mysql mysql-postgres mariadb-mysql mariadb-mariadb mariadb-sqlite
# shellcheck source=tests/system/mysql_values.bash
source "$BATS_TEST_DIRNAME/mysql_values.bash"

expect_group_replicated() {
    generate "$1" create insert
    replicate
    expect_replica
    generate "$1" change
    expect_replica
    control "$APPLIER" verify || fail "$(head -c 2000 "$APPLIER/verify")"
}

@test "numbers" {
    expect_group_replicated numbers
}

@test "dates and times" {
    expect_group_replicated times
}

@test "strings, labels, geometries and addresses" {
    expect_group_replicated strings
}

@test "JSON documents" {
    expect_group_replicated documents
}

@test "text and labels in every charset" {
    expect_group_replicated charsets
}
