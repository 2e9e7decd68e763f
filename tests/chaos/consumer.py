"""Usage: consumer.py GROUP

Follows the group through every failure. Prints each event, `opened` when it has had to open
`events` anew, and `committed N` once a commit has succeeded."""

import json
import sys
import time
from pathlib import Path

EVENTS_A_COMMIT = 25


def follow(group):
    with open(group / "events") as events:
        print("opened", flush=True)
        for line in events:
            print(line, end="", flush=True)
            offset = json.loads(line)["offset"]
            if offset % EVENTS_A_COMMIT == 0:
                (group / "commit").write_text(f"{offset}\n")
                print("committed", offset, flush=True)


while True:
    try:
        follow(Path(sys.argv[1]))
    except OSError as error:
        print(error, file=sys.stderr)
        time.sleep(0.2)
