# shellcheck shell=bash
# Running what the manual shows. $WORK is a directory of the test's.

repository=$BATS_TEST_DIRNAME/../..

# block PAGE HEADING LANGUAGE N: prints the Nth code block in that language under the heading.
block() {
    awk -v heading="$2" -v fence='```'"$3" -v wanted="$4" '
        inside && $0 == "```" { inside = 0; next }
        inside { if (chosen) { print; found = 1 }; next }
        /^```/ { inside = 1; chosen = here && $0 == fence && ++count == wanted }
        /^#+ / { sub(/^#+ /, ""); here = $0 == heading }
        END { exit !found }' "$repository/$1" || fail "$1 has no $3 block $4 under '$2'"
}

# follow NAME [ARGUMENT...]: runs an extracted block; fails if a command does, or complains.
follow() {
    timeout 120 bash -e "$WORK/$1" "${@:2}" 2>"$WORK/stderr" 3>&- ||
        echo "exit status $?" >>"$WORK/stderr"
    expect_equal "complaints of $1" "$(<"$WORK/stderr")" ''
}
