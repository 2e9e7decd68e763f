#!/usr/bin/env bats
# What a reader that waits at the end of a file can count on.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

G=channels/c/groups/g
FILES=(channels/c/events channels/c/tables/public.t/events "$G/events")

setup() {
    common_setup && add_tables t u && start_channel c && create $G &&
        commit_sql 'insert into t values (1)'
}

# Starts reader0 to reader2 on FILES, and the group's standby reader3, and lets them reach the end.
start_readers() {
    for index in "${!FILES[@]}"; do
        follow "reader$index" "$MNT/${FILES[index]}" && wait_for_offsets "reader$index" 1 || return 1
    done
    follow reader3 "$MNT/$G/events" && wait_for_status $G standbys 1
}

# expect_readers_fail PATTERN
expect_readers_fail() {
    for index in {0..3}; do
        expect_failure "reader$index" "$1" || return 1
    done
}

@test "O_NONBLOCK gives EAGAIN at the end, and poll, select and epoll wait for more" {
    python3 - "$(pg_bindir)/psql" "$(pg_url "$SOURCE")" "${FILES[@]}" <<'PYTHON'
import json, os, select, subprocess, sys
psql, url, *paths = sys.argv[1:]

def drain(file):
    text = b""
    try:
        while True:
            text += os.read(file, 65536) or sys.exit("an end of file")
    except BlockingIOError:
        return [json.loads(line)["offset"] for line in text.splitlines()]

def by_select(file, seconds):
    return select.select([file], [], [], seconds)[0]

def by_poll(file, seconds):
    poller = select.poll()
    poller.register(file, select.POLLIN)
    return poller.poll(seconds * 1000)

def by_epoll(file, seconds):
    with select.epoll() as poller:
        poller.register(file, select.EPOLLIN)
        return poller.poll(seconds)

offset = 1
for path in paths:
    file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    assert by_poll(file, 60) and drain(file) == list(range(1, offset + 1)), path
    for wait in by_select, by_poll, by_epoll:
        offset += 1
        assert not wait(file, 0.02), (path, wait)
        with subprocess.Popen([psql, "-Xqc", f"insert into t values ({offset})", url]):
            assert wait(file, 60) and drain(file) == [offset], (path, wait)
PYTHON
}

@test "a standby is not readable until it takes over, nor is a reader of other tables" {
    create channels/c/groups/other 'tables = u'
    python3 - $G/events channels/c/{groups/other,tables/public.u}/events <<'PYTHON'
import os, select, sys
active, standby, *others = (os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                            for path in sys.argv[1:2] + sys.argv[1:])
line = os.read(active, 65536)
for file in standby, *others:
    assert not select.select([file], [], [], 0.1)[0], file
    try:
        sys.exit(f"read {os.read(file, 65536)}")
    except BlockingIOError:
        pass
poller = select.epoll()
poller.register(standby, select.EPOLLIN)
os.close(active)
assert poller.poll(60) and os.read(standby, 65536) == line
PYTHON
}

@test "a signal interrupts a waiting read, which can be tried again" {
    python3 - "${FILES[@]}" journal <<'PYTHON'
import os, signal, sys
signal.signal(signal.SIGALRM, signal.default_int_handler)
for path in sys.argv[1:]:
    file = os.open(path, os.O_RDONLY)
    assert os.read(file, 1 << 20).endswith(b"\n")
    for attempt in range(2):
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            while os.read(file, 65536):
                assert path == "journal"
            sys.exit(f"{path} ended")
        except KeyboardInterrupt:
            pass
PYTHON
}

@test "Ctrl-C ends a waiting cat, active or standby" {
    start_readers
    for index in 3 2 1 0; do
        process_signal "reader$index" INT
        process_expect "reader$index" 130
    done
    wait_for_status $G reader none
    expect_equal standbys "$(status_of $G standbys)" 0
}

@test "readers wait through stop and restart" {
    start_readers
    printf 'stop\nstart\nrestart\n' >channels/c/control
    sql 'insert into t values (2)'
    for index in "${!FILES[@]}"; do
        wait_for_offsets "reader$index" '1 2'
    done
}

@test "rmdir fails waiting readers with ESTALE, and wakes poll" {
    start_readers
    process_start poller python3 -uc 'import os, select, sys
file = os.open(sys.argv[1], os.O_RDONLY)
print(os.read(file, 65536).decode(), end="")
select.select([file], [], [])
os.read(file, 1)' channels/c/events
    wait_for_offsets poller 1
    rmdir $G channels/c
    expect_readers_fail 'Stale file handle'
    expect_failure poller 'Stale file handle'
}

@test "a stopping daemon fails waiting readers with ESHUTDOWN" {
    cd /
    start_readers
    wait_until 60 prints SSSS bash -c "ps -o state= -p $(cat "$SANDBOX"/reader?.pid | paste -sd ,) | tr -d '\n'"
    mount_stop
    expect_readers_fail 'transport endpoint shutdown'
    expect_no_match mounts "$(</proc/self/mounts)" "$MNT "
}

@test "a killed daemon fails waiting readers, which never see an end of file" {
    start_readers
    mount_kill
    expect_readers_fail 'abort|not connected'
}

@test "unmounting is refused under a waiting reader, and a lazy unmount ends with the last one" {
    cd /
    follow reader "$MNT/channels/c/events"
    wait_for_offsets reader 1
    run ! fusermount3 -u "$MNT"
    expect_match fusermount3 "$output" busy
    fusermount3 -uz "$MNT"
    sql 'insert into t values (2)'
    wait_for_offsets reader '1 2'
    process_kill reader
    process_expect "${MNT##*/}" 0
}
