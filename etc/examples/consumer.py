#!/usr/bin/env python3
"""Usage: consumer.py GROUP_DIR

Handles each event of a consumer group, and then commits it. Exits with 0 only
at the group's `until`; after an error, such as ESHUTDOWN when the daemon
stops, run it again.
"""

import json
import sys
from pathlib import Path


def handle(line: bytes) -> None:
    """Your work goes here. After a crash it may get its last event again."""
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def consume(group: Path) -> None:
    with (
        open(group / "events", "rb") as events,
        open(group / "commit", "wb", buffering=0) as commit,
    ):
        for line in events:
            if not line.endswith(b"\n"):
                break
            handle(line)
            offset = json.loads(line)["offset"]
            if offset is not None:  # a snapshot's rows have none
                commit.write(b"%d\n" % offset)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: consumer.py GROUP_DIR")
    try:
        consume(Path(sys.argv[1]))
    except OSError as error:
        sys.exit(f"consumer: {error}")
