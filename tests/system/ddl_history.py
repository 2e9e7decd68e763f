"""Usage: ddl_history.py STATEMENTS NOTES HISTORY

Compares a channel's ddl and gap events with what the server said after each statement. NOTES has
a line for each column after each step, and an event's `sql` starts with its step in a comment.
"""

import json
import re
import sys
from collections import defaultdict


def read_json(path):
    with open(path, encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.startswith("{")]


def plain_type(shown):
    """Spells a column_type as `columns` does."""
    if shown.startswith(("enum", "set")):
        return shown
    shown = re.sub(r" zerofill| /\*.*\*/", "", shown).replace("geomcoll", "geometrycoll")
    shown = re.sub(r"^(\w*int|year|float|double)\(.*\)", r"\1", shown)
    return shown if "int" in shown else shown.replace(" unsigned", "")


def squeeze(sql):
    """The client drops blanks after a comment, and the server blanks the ! of one that it skips."""
    return re.sub("[ !]", "", sql)


def columns_of(notes):
    return [
        {
            "name": note["name"],
            "type": plain_type(note["type"]),
            "nullable": note["nullable"] == "YES",
            "key": note["key"] == "PRI",
        }
        for note in sorted(notes, key=lambda note: note["place"])
    ]


def keeps_values(before, after):
    values = {note["name"]: note["values"] for note in before}
    return all(note["values"] == values.get(note["name"]) for note in after)


def check(before, after, at_last, events):
    """Yields what is wrong with one table's events at one step."""
    has_gap = any(event["op"] == "gap" for event in events)
    told = [event["columns"] for event in events if event["op"] == "ddl"]
    if not keeps_values(before, after) and not has_gap:
        yield "values have changed without a gap"
    if not told and columns_of(before) != columns_of(after):
        yield "columns have changed without an event"
    # After a statement that it cannot follow, capture gives a gap and asks the server.
    is_from_server = has_gap and told and (not at_last or told[-1] == columns_of(at_last))
    if told and told[-1] != columns_of(after) and not is_from_server:
        yield f"the event has {told[-1]}\n  and the server had {columns_of(after)}"


def main(statements_path, notes_path, history_path):
    with open(statements_path, encoding="utf-8") as lines:
        statements = dict(enumerate(lines.read().splitlines(), 1))
    notes = defaultdict(lambda: defaultdict(list))
    for note in read_json(notes_path):
        notes[note["step"]][note["table"]].append(note)

    history = read_json(history_path)
    steps = {}
    faults = []
    for event in history:
        if found := re.match(r"/\* (\d+) \*/ (.*)", event.get("sql") or ""):
            steps[event["trx"]] = int(found[1])
            if squeeze(found[2]) != squeeze(statements[int(found[1])]):
                faults.append(f"step {found[1]} has the sql {found[2]}")
    events = defaultdict(list)
    for event in history:
        events[steps.get(event["trx"]), event["table"]].append(event)

    followed = 0
    for step, sql in statements.items():
        if sql.startswith(("insert", "update")):
            continue
        for table, after in notes[step].items():
            before, at_last = (notes[at].get(table, []) for at in (step - 1, len(statements)))
            found = events[step, table]
            followed += [event["op"] for event in found] == ["ddl"]
            for fault in check(before, after, at_last, found):
                faults.append(f"{step}: {sql}\n  {table}: {fault}")
    if followed < 15:
        faults.append(f"only {followed} statements have an event without a gap")
    sys.exit("\n".join(faults) or None)


main(*sys.argv[1:])
