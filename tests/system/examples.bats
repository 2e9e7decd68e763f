#!/usr/bin/env bats
# The consumers in etc/examples. Each handles an event by printing it.

# shellcheck source=tests/system/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

examples=$BATS_TEST_DIRNAME/../../etc/examples
group=channels/c/groups/g
rows=200

# needs PROGRAM...: skips the test if one is missing.
needs() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# behaves COMMAND...: puts a consumer through everything that it promises.
behaves() {
    consumer=("$@")
    WORK=$(mktemp -d "$SANDBOX/work-XXX")
    pg_sql "$SOURCE" 'create table notes (id int primary key, note text)'
    start_channel c
    # Far more than a pipe holds, with characters that straddle reads, and one very long line.
    pg_sql "$SOURCE" "insert into notes select n, repeat(E'ż€\\\\ ', case n when 150 then 200000
        else 300 end) from generate_series(1, $rows) n"
    control channels/c sync
    cp channels/c/history "$WORK/history"
    create "$group" "until = $((rows + 1))"

    commits_nothing_that_failed
    resumes_after_a_kill
    takes_whole_lines_only
    follows_a_snapshot_until_shutdown
}

commits_nothing_that_failed() {
    start_consumer failing /dev/full
    expect_failure failing
    expect_equal 'offset after a failed handler' "$(<"$group/offset")" 1
    wait_for_status "$group" reader none
}

# The pipe is read only up to line 50, so the kill finds the consumer far from the end.
resumes_after_a_kill() {
    local pipe handled next
    mkfifo "$WORK/pipe"
    start_consumer killed "$WORK/pipe"
    exec {pipe}<"$WORK/pipe"
    for _ in {1..50}; do
        IFS= read -r -t 60 -u "$pipe"
        printf '%s\n' "$REPLY"
    done >"$WORK/before"
    start_consumer standby "$WORK/after"
    wait_for_status "$group" standbys 1
    process_kill killed
    cat <&"$pipe" >>"$WORK/before"
    exec {pipe}<&-
    process_expect standby 0

    handled=$(wc -l <"$WORK/before")
    next=$(head -n 1 "$WORK/after" | jq .offset)
    ((next == handled || next == handled + 1)) || fail "handled $handled, but resumed at $next"
    cat <(head -n $((next - 1)) "$WORK/before") "$WORK/after" | cmp - "$WORK/history"
    expect_equal 'offset at the end' "$(<"$group/offset")" $((rows + 1))
}

# A mount cannot be made to tear a line on demand, so plain files stand in for a group.
takes_whole_lines_only() {
    mkdir "$WORK/torn"
    head -n 2 "$WORK/history" | head -c -1 >"$WORK/torn/events"
    : >"$WORK/torn/commit"
    timeout 60 "${consumer[@]}" "$WORK/torn" | cmp - <(head -n 1 "$WORK/history")
    expect_equal commits "$(<"$WORK/torn/commit")" 1
}

follows_a_snapshot_until_shutdown() {
    local group=channels/c/groups/live
    pg_sql "$SOURCE" 'delete from notes where id > 2'
    control channels/c sync
    create "$group"
    echo snapshot >"$group/offset"
    start_consumer live "$WORK/live"
    wait_for_status "$group" offset "$(status_of channels/c next_offset)"
    pg_sql "$SOURCE" 'delete from notes where id = 1'
    control channels/c sync
    wait_for_status "$group" offset "$(status_of channels/c next_offset)"
    expect_equal ops "$(jq -r .op "$WORK/live" | xargs)" 'reset snapshot snapshot delete'
    cd /
    mount_stop
    expect_failure live
}

# start_consumer NAME OUTPUT: starts it on $group.
start_consumer() {
    # shellcheck disable=SC2016
    process_start "$1" bash -c 'exec "$@" >"$0"' "$2" "${consumer[@]}" "$MNT/$group"
}

expect_failure() {
    process_expect "$1" 1
    [[ -s $SANDBOX/$1.err ]] || fail "$1 failed without saying why"
}

@test "the shell consumer" {
    behaves "$examples/consumer.sh"
}

@test "the Python consumer" {
    needs python3
    behaves "$examples/consumer.py"
}

@test "the Node.js consumer" {
    needs node
    behaves node "$examples/consumer.mjs"
}

@test "the Go consumer" {
    needs go
    (cd "$examples" && GOCACHE=$CDCFS_BUILD/go-cache go build -o "$BATS_TEST_TMPDIR/consumer" consumer.go)
    behaves "$BATS_TEST_TMPDIR/consumer"
}

@test "the Java consumer" {
    needs javac java
    javac -d "$BATS_TEST_TMPDIR" "$examples/Consumer.java"
    behaves java -cp "$BATS_TEST_TMPDIR" Consumer
}

@test "the C consumer" {
    needs cc
    cc -o "$BATS_TEST_TMPDIR/consumer" "$examples/consumer.c"
    behaves "$BATS_TEST_TMPDIR/consumer"
}
