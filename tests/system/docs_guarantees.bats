#!/usr/bin/env bats
# The manual's page on guarantees names tests, which must not be renamed or removed behind its back.

# shellcheck source=tests/lib/check.sh
source "$BATS_TEST_DIRNAME/../lib/check.sh"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

# names_in FILE: prints the lines that name its tests.
names_in() {
    case $1 in
    test_*) grep '_test(' "$repository/tests/unit/$1.c" ;;
    *) grep ^@test "$repository/tests/system/$1.bats" ;;
    esac
}

@test "every promise names tests that exist" {
    local cells cell pattern=$'^`([a-z_]+)` "(.+)"$'
    # shellcheck disable=SC2016
    mapfile -t cells < <(sed -n '/^| promise |/,/^$/ { /^| promise/d; s/^| .* | \(.*\) |$/\1/p }' \
        "$repository/docs/guarantees.md" | sed 's/; `/\n`/g')
    ((${#cells[@]})) || fail 'the page has no table of promises'
    for cell in "${cells[@]}"; do
        [[ $cell =~ $pattern ]] || fail "this is no file with words of a name: $cell"
        [[ $(names_in "${BASH_REMATCH[1]}") == *"${BASH_REMATCH[2]}"* ]] || fail "there is no test $cell"
    done
}
