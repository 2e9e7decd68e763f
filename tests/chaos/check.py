"""Holds what was seen during a campaign against the history.

Usage: check.py SEED LAST KIND FILE..., where LAST is the source's last transaction, and KIND is
    log      the FILEs are a channel's `history`, and then the notes of consumer.py on it
    topic    each FILE is the event lines that an applier has published
    target   each FILE is the notes of a watcher: see `watch` in rig.sh"""

import json
import sys
from collections import Counter
from itertools import zip_longest
from pathlib import Path

from history import Change, changes_of


def expect(what, actual, expected):
    if actual != expected:
        sys.exit(f"{what}: expected {str(expected)[:300]}, got {str(actual)[:300]}")


def transactions_in(events):
    """Those that change rows. The tables were made empty, so all else belongs before them."""
    changes, has_begun = [], False
    for event in events:
        if event["op"] in ("insert", "update", "delete"):
            old = event["key"] or event["before"] if event["op"] != "insert" else None
            changes.append(Change(event["op"], event["table"], old, event["after"]))
        else:
            expect(f"rows before the {event['op']} at {event['offset']}", has_begun, False)
        has_begun = has_begun or bool(changes)
        if event["last"] and changes:
            yield changes
            changes = []
    expect("changes of an unfinished transaction", changes, [])


def check_events(name, seed, last, events):
    n = 0
    for n, changes in enumerate(transactions_in(events), 1):
        for i, pair in enumerate(zip_longest(changes, changes_of(seed, n)), 1):
            expect(f"{name}: change {i} of transaction {n}", *pair)
    expect(f"{name}: transactions", n, last)


def check_numbers(name, events):
    trx = 1
    for offset, event in enumerate(events, 1):
        expect(f"{name}: offset and trx", (event["offset"], event["trx"]), (offset, trx))
        trx += event["last"]


def check_consumer(name, history, is_shared):
    """It sees each event as the log has it in the end, misses none, and none that it committed.
    With a store it may lose its turn, and then resumes within the same open."""
    committed = furthest = 0
    previous = None
    for note in open(name):
        if note == "opened\n":
            previous = None
        elif note.startswith("committed"):
            committed = int(note.split()[1])
        else:
            offset = json.loads(note)["offset"]
            expect(f"{name}: offset {offset}", [note], history[offset - 1 : offset])
            if previous is None or (is_shared and offset <= previous):
                what = f"{name}: resuming at {offset}, having committed {committed} of {furthest}"
                expect(what, committed < offset <= furthest + 1, True)
            else:
                expect(f"{name}: the offset after {previous}", offset, previous + 1)
            previous, furthest = offset, max(furthest, offset)
    expect(f"{name}: the last offset seen", furthest, len(history))


def summaries(seed, last):
    """What a watcher must see after each transaction."""
    slots, counts, sums = {}, Counter(), Counter()
    yield [0] * 6
    for n in range(1, last + 1):
        for change in changes_of(seed, n):
            if change.table == "slots":
                slots[change.new["id"]] = change.new["seq"]
                continue
            for row, sign in (change.old, -1), (change.new, 1):
                counts[change.table] += sign if row else 0
                sums[change.table] += sign * (row["seq"] + row.get("part", 0)) if row else 0
        yield [n, sum(slots.values()), counts["marks"], sums["marks"], counts["entries"], sums["entries"]]


def check_target(name, expected):
    """It is always at the end of some transaction, and never before one that `sync` promised."""
    seen = None
    for note in open(name):
        promised, *seen = map(int, note.split("|"))
        expect(f"{name}: the summary at transaction {seen[0]}", [seen], expected[seen[0] : seen[0] + 1])
        expect(f"{name}: transaction {seen[0]}, seen after a sync at {promised}", seen[0] >= promised, True)
    expect(f"{name}: the last summary", seen, expected[-1])


def main(seed, last, kind, files):
    if kind == "log":
        history = list(open(files[0]))
        events = [json.loads(line) for line in history]
        check_numbers(files[0], events)
        check_events(files[0], seed, last, events)
        check_consumer(files[1], history, "store =" in Path(files[0]).with_name("config").read_text())
    elif kind == "topic":
        for name in files:
            check_events(name, seed, last, map(json.loads, open(name)))
    else:
        expected = list(summaries(seed, last))
        for name in files:
            check_target(name, expected)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4:])
