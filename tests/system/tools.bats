#!/usr/bin/env bats
# Reading events with ordinary tools.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

setup() {
    common_setup
    pg_sql "$SOURCE" 'create table t (id int primary key, pad text)'
    start_channel c
    EVENTS=$MNT/$CHANNEL/events HISTORY=$MNT/$CHANNEL/history GROUP=$CHANNEL/groups/g
    COPY=$BATS_TEST_TMPDIR/copy
}

# add FIRST LAST: commits those ids at once, in rows of varied length, and waits for the log.
add() {
    pg_sql "$SOURCE" "insert into t select n, repeat('é', n % 97) from generate_series($1, $2) n" &&
        control "$CHANNEL" sync
}

ids() {
    jq .after.id "$@" | paste -sd ' '
}

expect_tails() {
    local file count
    cat "$HISTORY" >"$COPY"
    for file in "$HISTORY" "$EVENTS"; do
        expect_equal "size of $file" "$(stat -c %s "$file")" "$(wc -c <"$COPY")"
        for count in '-n 1' '-n 5' '-n 3000' '-n +2' '-c 100'; do
            # shellcheck disable=SC2086
            timeout 60 tail $count "$file" >"$COPY.tail"
            # shellcheck disable=SC2086
            tail $count "$COPY" | cmp - "$COPY.tail"
        done
    done
}

@test "tail ends with the last lines of an empty, a small and a large log" {
    expect_tails
    add 1 7
    expect_tails
    add 8 20000
    expect_tails
    (($(wc -c <"$COPY") > 4000000))
    expect_equal 'last ids' "$(tail -n 2 "$EVENTS" | ids)" '19999 20000'
    timeout 60 tac "$EVENTS" | tac | cmp - "$COPY"
}

@test "cat, tail -f, grep, jq, while read and Python all follow" {
    local reader
    add 1 2
    process_start cat cat "$EVENTS"
    process_start tail tail -n +1 -f -s 0.05 "$EVENTS"
    process_start grep grep --line-buffered insert "$EVENTS"
    process_start jq jq --unbuffered -c . "$EVENTS"
    # shellcheck disable=SC2016
    process_start read bash -c 'while read -r line; do echo "$line"; done <"$0"' "$EVENTS"
    process_start python python3 -uc 'import sys
for line in open(sys.argv[1], "rb"): sys.stdout.buffer.write(line)' "$EVENTS"
    for count in 2 3 600; do
        ((count == 2)) || add "$(status_of "$CHANNEL" next_offset)" "$count"
        for reader in cat tail grep jq read python; do
            wait_until 60 has_lines "$SANDBOX/$reader.out" "$count"
            cmp "$SANDBOX/$reader.out" "$HISTORY"
            process_running "$reader"
        done
    done
}

@test "head and grep -m end by themselves, and wait for a line that is yet to come" {
    process_start head head -n 2 "$EVENTS"
    process_start grep grep -m 1 '"id":3' "$EVENTS"
    add 1 1
    process_running head
    add 2 4
    process_expect head 0
    process_expect grep 0
    expect_equal lines "$(ids "$SANDBOX"/{head,grep}.out)" '1 2 3'
}

@test "history ends for every tool, and a copy of it is whole" {
    add 1 5000
    expect_equal 'wc -l' "$(wc -l <"$HISTORY")" 5000
    expect_equal 'grep -c' "$(grep -c insert "$HISTORY")" 5000
    cp "$HISTORY" "$COPY"
    expect_equal ids "$(ids "$COPY")" "$(seq -s ' ' 5000)"
    python3 -c 'import shutil, sys; shutil.copyfile(*sys.argv[1:])' "$HISTORY" "$COPY.python"
    cmp "$COPY" "$COPY.python"
    dd if="$HISTORY" bs=1M status=none | cmp - "$COPY"
    dd if="$HISTORY" bs=997 status=none | cmp - "$COPY"
}

@test "a read at any place gives the bytes of that place" {
    add 1 9000
    add 9001 9002
    cat "$HISTORY" >"$COPY"
    python3 - "$COPY" "$HISTORY" "$EVENTS" <<'PYTHON'
import os, random, sys
whole = open(sys.argv[1], "rb").read()
random.seed(1)
for path in sys.argv[2:]:
    file = os.open(path, os.O_RDONLY)
    assert os.lseek(file, 0, os.SEEK_END) == len(whole)
    for _ in range(150):
        length = random.choice([1, 100, 4096, 300000])
        at = random.randrange(len(whole) - length)
        assert os.pread(file, length, at) == whole[at:at + length], (path, at, length)
assert os.pread(os.open(sys.argv[2], os.O_RDONLY), 10, len(whole) + 5) == b""
PYTHON
}

@test "a long history is the same in reads of any size, from any place, and for several readers" {
    local size pids=()
    add 1 60000
    pg_sql "$SOURCE" "insert into t values (0, repeat('x', 9000000))"
    add 60001 120000
    create "$GROUP"
    cat "$GROUP/backlog" >"$COPY"
    for size in 4096 100003 1M 5M; do
        dd if="$HISTORY" bs="$size" status=none | cmp - "$COPY" &
        pids+=($!)
    done
    for size in "${pids[@]}"; do wait "$size"; done
    head -c 7000000 "$HISTORY" | cmp -n 7000000 - "$COPY"
    python3 -c '
import sys
ours, copy = (open(path, "rb", buffering=0) for path in sys.argv[1:])
for place in 0, 30_000_000, 1_000_000, 13_000_000:
    ours.seek(place), copy.seek(place)
    for _ in range(30):
        assert ours.read(300_000) == copy.read(300_000), place' "$HISTORY" "$COPY"
}

@test "a reader that does not block gets EAGAIN at the end, and poll wakes it" {
    add 1 1
    process_start poll python3 -uc '
import os, select, sys
file = os.open(sys.argv[1], os.O_RDONLY | os.O_NONBLOCK)
poll = select.poll()
poll.register(file, select.POLLIN)
for _ in range(2):
    poll.poll()
    try:
        while data := os.read(file, 65536):
            sys.stdout.buffer.write(data)
        sys.exit("an end of file")
    except BlockingIOError:
        assert poll.poll(0) == []
        print("{}")' "$EVENTS"
    wait_until 60 has_lines "$SANDBOX/poll.out" 2
    add 2 2
    process_expect poll 0
    expect_equal lines "$(ids "$SANDBOX/poll.out")" '1 null 2 null'
}

@test "a waiting reader ends on a signal, on rmdir and on shutdown, never with success" {
    local name
    start_channel d
    add 1 1
    process_start signalled cat "$EVENTS"
    process_start removed cat "$MNT/channels/d/events"
    process_start shut cat "$EVENTS"
    for name in signalled removed shut; do
        wait_until 60 has_lines "$SANDBOX/$name.out" 1
    done
    process_signal signalled TERM
    process_expect signalled 143
    rmdir channels/d
    process_expect removed 1
    expect_match 'error of cat' "$(<"$SANDBOX/removed.err")" 'Stale file handle'
    mount_stop
    process_expect shut 1
    expect_match 'error of cat' "$(<"$SANDBOX/shut.err")" 'shutdown'
}

@test "a group starts after what it has committed, and reading commits nothing" {
    add 1 3
    create "$GROUP"
    expect_equal backlog "$(ids "$GROUP/backlog")" '1 2 3'
    expect_equal 'first event' "$(head -n 1 "$GROUP/events" | ids)" 1
    echo 2 >"$GROUP/commit"
    echo 1 >"$GROUP/commit"
    mount_kill_and_start
    cd "$MNT"
    expect_equal offset "$(<"$GROUP/offset")" 3
    expect_equal backlog "$(ids "$GROUP/backlog")" 3
    jq --unbuffered .offset <"$GROUP/backlog" >"$GROUP/commit"
    expect_equal backlog_events "$(status_of "$GROUP" backlog_events)" 0

    process_start consumer cat "$MNT/$GROUP/events"
    add 4 4
    wait_until 60 has_lines "$SANDBOX/consumer.out" 1
    expect_equal events "$(ids "$SANDBOX/consumer.out")" 4
}

@test "a group seeks to an offset, a transaction and either end" {
    local seek
    add 1 2
    add 3 4
    create "$GROUP"
    for seek in '4=4' 'trx:2=3 4' 'latest=' 'earliest=1 2 3 4'; do
        echo "${seek%=*}" >"$GROUP/offset"
        expect_equal "backlog after ${seek%=*}" "$(ids "$GROUP/backlog")" "${seek#*=}"
    done
}
