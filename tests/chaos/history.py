"""The transactions that every source of a campaign commits. The nth follows from the seed and n,
so a checker knows what must be seen without asking cdcfs or a server.

Usage: history.py SEED PREFIX FIRST, to print them as SQL from the FIRST on, at a steady rate."""

import random
import sys
import time
from collections import namedtuple

SLOTS = 10
LIFETIME = 20
PAUSE = 0.1

# `old` is the key, or the whole row of a table without one.
Change = namedtuple("Change", "op table old new")


def chance(seed, n):
    return random.Random(f"{seed}/{n}")


def parts_of(seed, n):
    """A few are large enough to span blocks of the log, and batches."""
    dice = chance(seed, n)
    return dice.randint(300, 1500) if dice.random() < 0.005 else dice.randint(1, 4)


def entry(seed, n, part):
    dice = chance(seed, f"{n}/{part}")
    return {"seq": n, "part": part, "note": dice.randbytes(dice.randint(1, 300)).hex()}


def changes_of(seed, n):
    slot = chance(seed, f"{n}/slot").randrange(SLOTS)
    if n == 1:
        for i in range(SLOTS):
            yield Change("insert", "slots", None, {"id": i, "seq": 0})
    yield Change("update", "slots", {"id": slot}, {"id": slot, "seq": n})
    for part in range(1, parts_of(seed, n) + 1):
        yield Change("insert", "entries", None, entry(seed, n, part))
    if n > 1:
        moved = entry(seed, n - 1, 1) | {"part": 0}
        yield Change("update", "entries", {"seq": n - 1, "part": 1}, moved)
    if n > LIFETIME:
        old = n - LIFETIME
        for part in [0, *range(2, parts_of(seed, old) + 1)]:
            yield Change("delete", "entries", {"seq": old, "part": part}, None)
        yield Change("delete", "marks", {"seq": old}, None)
    yield Change("insert", "marks", None, {"seq": n})


def statement(prefix, change):
    def pairs(row, joint):
        return joint.join(f"{name} = {value!r}" for name, value in row.items())

    table = prefix + change.table
    if change.op == "insert":
        return f"insert into {table} values ({', '.join(map(repr, change.new.values()))});"
    if change.op == "update":
        return f"update {table} set {pairs(change.new, ', ')} where {pairs(change.old, ' and ')};"
    return f"delete from {table} where {pairs(change.old, ' and ')};"


def write(seed, prefix, n):
    while True:
        if n % 7 == 0:
            print(f"begin; insert into {prefix}marks values (-1); rollback;")
        print("begin;", *(statement(prefix, c) for c in changes_of(seed, n)), "commit;", flush=True)
        time.sleep(PAUSE)
        n += 1


if __name__ == "__main__":
    write(sys.argv[1], sys.argv[2], int(sys.argv[3]))
