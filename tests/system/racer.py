"""Usage: racer.py stream|group|call FILE SEED

Uses the file under a hail of signals, opening it again and again, until its object is removed. Fails at
the first line that is not whole, right and in order. Prints a line for each kind of thing that it has met.
In the table, v is the MD5 of id, and ids count up. A group is only ever sought to 1, 101, 201 and so on.
"""
import errno
import hashlib
import io
import itertools
import json
import os
import random
import signal
import sys

role, path, seed = sys.argv[1:]
chance, timing = random.Random(seed), random.Random(seed)
met, line_at = set(), {}


def meet(what):
    if what not in met:
        met.add(what)
        print(what, flush=True)


def interrupt_soon(*_):
    signal.setitimer(signal.ITIMER_REAL, timing.choice([0.0002, 0.002, 0.03]))


def value_of(key):
    return hashlib.md5(b"%d" % key).hexdigest()


def some_lines(file):
    lines = io.BufferedReader(file, chance.choice([61, 4096, 1 << 20]))
    return itertools.islice(lines, chance.choice([1, 50, 500, 20000]))


def offset_of(line):
    event = json.loads(line)
    assert line.endswith(b"\n"), line
    assert event["after"] == {"id": event["offset"], "v": value_of(event["offset"])}, line
    return event["offset"]


def stream(file):
    position = chance.choice([0, chance.randrange(os.fstat(file.fileno()).st_size + 1)])
    file.seek(position)
    expected = 1 if position == 0 else None
    for number, line in enumerate(some_lines(file)):
        if number > 0 or position == 0:
            offset = offset_of(line)
            assert expected in (None, offset), (expected, line)
            assert line_at.setdefault(offset, position) == position, (position, line)
            expected = offset + 1
            meet("megabytes" if number > 15000 else "lines")
        position += len(line)


def group(file):
    expected = None
    for line in some_lines(file):
        if json.loads(line)["trx"] is None:
            meet("snapshots")
            expected = None
            continue
        offset = offset_of(line)
        if expected not in (None, offset):
            assert offset % 100 == 1, (expected, line)
            meet("seeks")
        expected = offset + 1
        meet("lines")


def call(file):
    replies = io.BufferedReader(file)
    for _ in range(chance.randrange(20)):
        keys = [chance.randint(1, 100) for _ in range(chance.choice([1, 8]))]
        file.write(b"".join(b"%d\n" % key for key in keys))
        for key in keys:
            reply = json.loads(replies.readline())
            if reply["ok"]:
                assert reply["result"] == {"followed": value_of(key), "found": value_of(key)}, (key, reply)
            else:
                assert any(word in reply["error"] for word in ("stopped", "restarted", "not running", "removed")), reply
            meet("results" if reply["ok"] else "refusals")


signal.signal(signal.SIGALRM, interrupt_soon)
interrupt_soon()
try:
    while True:
        with open(path, "r+b" if role == "call" else "rb", buffering=0) as opened:
            meet("the file")
            {"stream": stream, "group": group, "call": call}[role](opened)
except OSError as error:
    if error.errno not in (errno.ESTALE, errno.ENOENT):
        raise
finally:
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
