"""Usage: readers.py GROUPS_DIRECTORY GROUPS LINES

Has a reader wait on each of the groups g1, g2 and so on, and prints `open` once all do. Each commits
what it reads, and must get that many lines, with consecutive offsets.
"""

import json
import os
import resource
import sys
import threading
from concurrent.futures import ThreadPoolExecutor


def consume(group, count, opened):
    with open(f"{group}/events", "rb", buffering=0) as events:
        opened.wait()
        rest, seen, first = b"", 0, None
        while seen < count:
            *lines, rest = (rest + events.read(65536)).split(b"\n")
            if not lines:
                continue
            first = json.loads(lines[0])["offset"] if first is None else first
            seen += len(lines)
            last = json.loads(lines[-1])["offset"]
            assert last == first + seen - 1, f"{group}: line {seen} has offset {last}"
            with open(f"{group}/commit", "w") as commit:
                print(last, file=commit)
        assert seen == count, f"{group}: {seen} lines"


def main(directory, groups, count):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    opened = threading.Barrier(groups, lambda: print("open", flush=True), timeout=60)
    with ThreadPoolExecutor(groups) as pool:
        paths = [os.path.join(directory, f"g{n + 1}") for n in range(groups)]
        list(pool.map(lambda path: consume(path, count, opened), paths))


main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
