"""Usage: same_records.py THEIRS OURS

Compares two topics, as `kcat -J` prints them, but for the differences that docs/formats.md lists.
"""
import difflib
import json
import sys

UNKNOWN = {"version", "sequence", "txId", "lsn", "server_id", "gtid", "pos", "row", "thread"}
TIMES = {"ts_ms", "ts_us", "ts_ns"}
OURS = {"offset", "trx"}


def plain_schema(schema):
    if isinstance(schema, list):
        return [plain_schema(item) for item in schema if item.get("field") not in OURS]
    if not isinstance(schema, dict):
        return schema
    return {name: plain_schema(item) for name, item in schema.items() if name not in ("doc", "default")}


def plain_payload(payload):
    source = payload["source"]
    for name in (UNKNOWN | TIMES) & set(source):
        source[name] = "any"
    source["snapshot"] = source["snapshot"] != "false"
    return {name: "any" if name in TIMES else item for name, item in payload.items() if name not in OURS}


def plain(text, make_payload_plain=lambda payload: payload):
    item = json.loads(text or "null", parse_float=lambda text: exact(float(text)))
    if item is None:
        return None
    if set(item) != {"schema", "payload"}:
        return make_payload_plain(item)
    return {"schema": plain_schema(item["schema"]), "payload": make_payload_plain(item["payload"])}


def exact(number):
    """Java writes 2.0 for 2."""
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def lines_of(path):
    with open(path, encoding="utf-8") as records:
        for record in map(json.loads, records):
            if record["key"] is None and record["payload"] is None:
                continue
            headers = record.get("headers", [])
            shown = {
                "key": plain(record["key"]),
                "value": plain(record["payload"], plain_payload),
                "headers": {name: plain(text) for name, text in zip(headers[::2], headers[1::2]) if name.endswith("key")},
            }
            yield from json.dumps(shown, indent=1, sort_keys=True).splitlines()


theirs, ours = (list(lines_of(path)) for path in sys.argv[1:])
if not theirs or theirs != ours:
    sys.exit("\n".join(difflib.unified_diff(theirs, ours, "Debezium", "cdcfs", lineterm="")) or "no records")
