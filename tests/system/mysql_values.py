"""Random and extreme values of every MySQL type, and a check of events against SELECT.

mysql_values.py create|insert|change SOURCE GROUP [TARGET_ENGINE]
    Prints SQL for a group of tables. With an engine, there are only values that it can hold.
mysql_values.py check SOURCE <EVENTS
    Fails unless the events lead to exactly the rows that SELECT gives, letter for letter.

The values follow from TEST_SEED.
"""

import base64
import json
import math
import os
import random
import re
import struct
import sys
from collections import defaultdict
from decimal import Decimal

import compare

ROWS = 60
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
UNICODE = ("utf8", "utf8mb3", "utf8mb4", "ucs2", "utf16", "utf16le", "utf32")
GEOMETRIES = {
    "point": "point(% %)",
    "linestring": "linestring(% %, % %)",
    "polygon": "polygon((0 0, % %, % %, 0 0))",
    "multipoint": "multipoint(% %, % %)",
    "multilinestring": "multilinestring((% %, % %))",
    "multipolygon": "multipolygon(((0 0, % %, % %, 0 0)))",
    "geometrycollection": "geometrycollection(point(% %))",
}
KEYS = ["a", "b", "ab", "é", "a b", "", 'q"\\', "\n\x01", "$_", "last", "🚀"]

pick = random.choice
between = random.randint


def one_of(*makers):
    return lambda: pick(makers)()


def in_utf8(text):
    return f"convert(x'{text.encode().hex()}' using utf8mb4)"


def integer(low, high):
    def make():
        near_power = pick([1, -1]) * pick([2 ** between(0, 64), 10 ** between(0, 19)])
        number = pick([low, high, 0, between(low, high), near_power + between(-1, 1)])
        return min(max(number, low), high)

    return make


def decimal(precision, scale, signs=("", "-")):
    def make():
        digits = "".join(random.choices(pick(["9", "0", "0001", "0123456789"]), k=precision))
        whole = precision - scale
        return f"{pick(signs)}0{digits[between(0, whole) * between(0, 1) : whole]}.{digits[whole:]}"

    return make


def real(code, least, greatest):
    """Takes struct's code for the type, and the powers of two that it has."""

    def make():
        (anything,) = struct.unpack(code, random.randbytes(struct.calcsize(code)))
        number = pick(
            [
                anything if math.isfinite(anything) else 0.0,
                2.0 ** pick([least, greatest, between(least, greatest)]),
                sys.float_info.max if code == "d" else 3.4028234e38,
                float(f"{between(0, 10 ** between(0, 17))}e{between(-22, 16)}"),
                0.0,
            ]
        )
        return f"{number * pick([1, -1]):.17e}"

    return make


def fraction():
    return pick(["", ".999999", ".000001", ".5", ".01", f".{between(0, 999999):06}"])


def clock():
    return pick(["00:00:00", "23:59:59", f"{between(0, 23)}:{between(0, 59)}:{between(0, 59)}"])


def binary(most):
    def make():
        data = random.randbytes(pick([0, min(most, 300), between(0, min(most, 20))]))
        return f"x'{pick([data, data[:-2] + bytes(min(most, 1)), data[:-1] + b' ']).hex()}'"

    return make


def geometry(*shapes):
    def make():
        text = re.sub("%", lambda _: str(random.uniform(-80, 80)), GEOMETRIES[pick(shapes)])
        return f"st_geomfromtext('{text}', {pick([0, 4326])})"

    return make


def inet6():
    groups = [pick([0, 0, 0xFFFF, between(1, 255), between(0, 0xFFFF)]) for _ in range(8)]
    zeros = pick([0, 0, 5, 6, 8])
    return "'" + ":".join(f"{group:x}" for group in [0] * zeros + groups[zeros:]) + "'"


def uuid():
    data = bytearray(random.randbytes(16))
    data[6], data[8] = between(0, 0x7F), between(0x80, 0xBF)
    return f"x'{data[: pick([0, 9, 16, 16])].ljust(16, bytes(1)).hex()}'"


class Generator:
    """A group is a method that gives, for each table, the (type, maker of literals) of its columns."""

    def __init__(self, source, target=None):
        self.server = compare.MySQL(source)
        version = self.server.run("select version()")
        self.is_mariadb = "MariaDB" in version
        self.version = tuple(map(int, re.findall(r"\d+", version)[:2]))
        self.is_limited = target == "postgres"
        self.target = target

    def date(self):
        dates = ["0001-01-01", "9999-12-31", "2000-02-29"]
        dates += [f"{between(1, 9999):04}-{between(1, 12)}-{between(1, 28)}"] * 3
        odd = ["0000-00-00", "2019-05-00", "2019-00-31", "2019-02-31", "0000-01-01"]
        return pick(dates if self.is_limited else dates + odd)

    def time(self):
        long = [f"{sign}{hour}" for sign in ("", "-") for hour in (0, 100, 838, between(0, 838))]
        if self.is_limited or between(0, 3) == 0:
            return f"'{clock()}{fraction()}'"
        return f"'{pick(long)}:{pick(['00:00', '59:58', '07:31'])}{fraction()}'"

    def datetime(self):
        return f"'{self.date()} {clock()}{fraction()}'"

    def timestamp(self):
        seconds = pick([1, 2**31 - 2, 951782400, between(1, 2**31 - 2), between(1, 2**31 - 2)])
        if not self.is_limited and between(0, 9) == 0:
            return "'0000-00-00 00:00:00'"
        return f"from_unixtime({seconds}{fraction()})"

    def characters(self, most):
        alphabet = pick(
            ["ab ", "'\"\\\t\n\r\b\x1f\x7f%,", "éß€Жαשกあ中한ÿ\x81 ", "a\uffff🚀\U0010ffff"]
        )
        alphabet += "" if self.is_limited else "\0"
        return "".join(random.choices(alphabet, k=pick([most, between(0, min(most, 12))])))

    def text(self, most):
        return lambda: in_utf8(self.characters(most))

    def json_scalar(self):
        return pick(
            [
                lambda: pick(["null", "true", "false"]),
                integer(-(2**63), 2**64 - 1),
                integer(-(2**15) - 1, 2**16),
                lambda: f"cast({integer(0, 2**32)()} as unsigned)",
                real("d", -1074, 1023),
                self.text(pick([3, 200])),
                lambda: f"cast({decimal(30, 12)()} as decimal({pick(['30,12', '20,0', '65,30'])}))",
                lambda: f"cast('{self.date()}' as date)",
                lambda: f"cast({self.time()} as time(6))",
                lambda: f"cast({self.datetime()} as datetime(6))",
                binary(pick([57, 58, 200])),
            ][: 6 if self.is_mariadb else None]
        )()

    def json_value(self, depth=3):
        if depth == 0 or between(0, 2) == 0:
            return str(self.json_scalar())
        values = [self.json_value(depth - 1) for _ in range(between(0, 4))]
        if between(0, 1):
            return f"json_array({', '.join(values)})"
        keys = random.sample(KEYS, len(values))
        return f"json_object({', '.join(f'{in_utf8(k)}, {v}' for k, v in zip(keys, values))})"

    def document(self):
        value = self.json_value()
        deep = "[" * (30 if self.is_mariadb or self.target == "mariadb" else 100)
        return pick(
            [f"json_extract(json_array({value}), '$[0]')"] * 12
            + [
                f"json_array(repeat('x', 70000), {value}, 70000, -70000)",
                f"json_object('a', repeat('x', 70000), 'b', {value}, 'ab', true)",
                f"'{deep}{deep.replace('[', ']')}'",
            ]
        )

    def numbers(self):
        columns = [("year", lambda: pick([0, 1901, 2155, between(1901, 2155)]))]
        for name, bits in INTEGER_BITS.items():
            columns.append((name, integer(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)))
            columns.append((f"{name} unsigned", integer(0, 2**bits - 1)))
        columns += [(f"bit({bits})", integer(0, 2**bits - 1)) for bits in (1, 7, 8, 9, 33, 63, 64)]
        columns += [
            ("int(12) zerofill", integer(0, 2**32 - 1)),
            ("decimal(12,3) zerofill", decimal(12, 3, [""])),
            ("float", real("f", -149, 127)),
            ("double", real("d", -1074, 1023)),
            ("float(9,3)", decimal(8, 3)),
            ("double(20,4) zerofill", decimal(19, 4, [""])),
            ("boolean", integer(-128, 127)),
        ]
        shapes = [(1, 0), (1, 1), (9, 0), (9, 9), (18, 9), (65, 0), (65, 30), (30, 30)]
        shapes += [(whole + scale, scale) for whole, scale in zip(range(1, 12), range(11, 0, -1))]
        yield "numbers", columns
        yield "decimals", [(f"decimal({p},{s})", decimal(p, s)) for p, s in shapes]

    def times(self):
        columns = [("date", lambda: f"'{self.date()}'")]
        for scale in range(7):
            columns.append((f"time({scale})", self.time))
            columns.append((f"datetime({scale})", self.datetime))
            columns.append((f"timestamp({scale}) null", self.timestamp))
        yield "times", columns

    def labels(self, charset, names):
        quoted = ", ".join(f"'{name}'" for name in names)
        first = 1 if self.target else 0
        yield f"enum({quoted}) charset {charset}", integer(first, len(names))
        if len(names) <= 64:
            yield f"set({quoted}) charset {charset}", integer(0, 2 ** len(names) - 1)

    def strings(self):
        columns = [("geometry", geometry(*GEOMETRIES))]
        columns += [(name, geometry(name)) for name in GEOMETRIES]
        if self.version >= ((11, 7) if self.is_mariadb else (9, 0)):
            columns.append(
                ("vector(2)", lambda: f"x'{struct.pack('2f', random.random(), 0).hex()}'")
            )
        for size in 0, 1, 63, 64, 255:
            columns += [(f"char({size})", self.text(size)), (f"varchar({size})", self.text(size))]
            columns += [(f"binary({size})", binary(size)), (f"varbinary({size})", binary(size))]
        for size in "tiny", "", "medium", "long":
            columns += [(f"{size}text", self.text(60)), (f"{size}blob", binary(255))]
        yield "strings", columns
        columns = [*self.labels("utf8mb4", ["é", "it''s", "a\\\\b", "3", "中 文"])]
        columns += self.labels("latin1", ["€", "ÿ"])
        columns += self.labels("binary", ["a", "A"])
        columns += [] if self.target else self.labels("ascii", ["", "a", "b"])
        for count in 9, 17, 25, 33, 64, 300:
            columns += self.labels("ascii", [f"l{i}" for i in range(count)])
        yield "labels", columns
        if self.is_mariadb:
            yield "extras", list(self.mariadb_columns())

    def mariadb_columns(self):
        long_text = one_of(self.text(9), lambda: f"repeat({self.text(9)()}, 25)")
        for name in (
            "varchar(255) charset latin1",
            "varchar(300)",
            "text",
            "longtext",
        ):
            yield re.sub(r"^\S+", r"\g<0> compressed", name), long_text
        yield "varchar(63) compressed", self.text(63)
        for name in "varbinary(254)", "varbinary(255)", "mediumblob":
            yield f"{name} compressed", one_of(binary(254), lambda: f"repeat({binary(9)()}, 25)")
        yield "inet6", inet6
        if self.version >= (10, 10):
            yield "uuid", uuid
            yield "inet4", lambda: "'" + ".".join(str(integer(0, 255)()) for _ in range(4)) + "'"
            yield "varchar(9) collate utf8mb4_uca1400_swedish_as_ci", self.text(9)

    def documents(self):
        yield (
            "documents",
            [("json", self.document), ("int", integer(0, 9)), ("json", self.document)],
        )

    def charsets(self):
        query = "select character_set_name from information_schema.character_sets order by 1"
        for name in self.server.run(query).split():
            if name != "binary":
                types = ["char(70)", "varchar(70)", "text"]
                columns = [(f"{type_name} charset {name}", self.text(70)) for type_name in types]
                wide = name in UNICODE or name in ("gbk", "sjis", "ujis", "big5", "gb18030")
                yield f"in_{name}", [*columns, *self.labels(name, ["a", "中" if wide else "b"])]

    def json_change(self, column):
        legs = [f".{json.dumps(key, ensure_ascii=False)}" for key in KEYS]
        legs += ["[0]", "[1]", "[2]", "[9]", "[last]", "[last-1]", "[last-7]"] * 2
        for _ in range(between(1, 4)):
            path = in_utf8("$" + "".join(random.choices(legs, k=pick([1, 1, 1, 2, 2, 3]))))
            function = pick(["json_set", "json_set", "json_replace", "json_remove"])
            value = "" if function == "json_remove" else f", {self.json_value(1)}"
            column = f"{function}({column}, {path}{value})"
        return column

    def create(self, table, columns):
        definitions = ", ".join(f"c{i} {name}" for i, (name, _) in enumerate(columns))
        yield f"create table {table} (id int primary key, {definitions})"

    def insert(self, table, columns, first=0):
        rows = [
            ", ".join(
                [str(row)] + [str(make()) if between(0, 15) else "null" for _, make in columns]
            )
            for row in range(first, first + ROWS)
        ]
        yield f"insert into {table} values ({'), ('.join(rows)})"

    def change(self, table, columns):
        is_partial = table == "documents" and not self.is_mariadb
        yield "set binlog_row_value_options = 'PARTIAL_JSON'; begin" if is_partial else "begin"
        yield from self.insert(table, columns, ROWS)
        for row in random.sample(range(2 * ROWS), ROWS // 4):
            values = ", ".join(f"c{i} = {make()}" for i, (_, make) in enumerate(columns))
            yield f"update {table} set {values} where id = {row}"
        yield f"delete from {table} where id % 11 = 3"
        if is_partial:
            for _ in range(ROWS):
                values = ", ".join(
                    f"{name} = {self.json_change(name)}"
                    for name in random.sample(["c0", "c2"], between(1, 2))
                )
                yield f"update {table} set {values} where id % 7 = {between(0, 6)}"
        yield "commit"


def shortest_float(text):
    """The fewest digits that give the same 32 bits."""
    bits = struct.pack("f", float(text))
    exact = Decimal(struct.unpack("f", bits)[0])
    for count in range(1, 10):
        unit = Decimal(1).scaleb(exact.adjusted() - count + 1)
        for rounding in "ROUND_HALF_EVEN", "ROUND_UP":
            candidate = exact.quantize(unit, rounding)
            if abs(candidate) < 3.4028235677e38 and struct.pack("f", float(candidate)) == bits:
                return candidate
    raise ValueError(text)


def spell_real(number, plain_digits):
    number = number.normalize()
    if -4 <= number.adjusted() < plain_digits:
        return f"{number:f}"
    return re.sub(r"(?<=e.)\d$", r"0\g<0>", f"{number:e}")


def as_in_event(column, field):
    """Turns a field of compare.py into an event's value, with a number as its text."""
    if field == "n":
        return None
    data = bytes.fromhex(field)
    if column.meaning is bytes:
        return base64.b64encode(data).decode()
    text = data.decode()
    if column.type == "float":
        return spell_real(shortest_float(text), 6)
    if column.type == "double":
        return spell_real(Decimal(repr(float(text))), 15)
    if column.meaning is compare.number:
        return f"{Decimal(text):f}"
    if column.type in ("time", "datetime", "timestamp"):
        text = re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", text).replace(" ", "T")
    return text + ("Z" if column.type == "timestamp" else "")


def differences(what, actual, expected):
    if actual is None or expected is None:
        return [f"{what} is missing on one side"]
    return [
        f"{what}, {name}: {actual.get(name, 'nothing')!a:.200} is not {expected.get(name)!a:.200}"
        for name in {**expected, **actual}
        if actual.get(name, ()) != expected.get(name, ())
    ]


def check(source):
    tables, faults = defaultdict(dict), []
    for line in sys.stdin.buffer:
        event = json.loads(line.decode(), parse_int=str, parse_float=str)
        rows, before, after = tables[event["table"]], event.get("before"), event.get("after")
        if before:
            what = f"old row {before['id']} of {event['table']}"
            faults += differences(what, before, rows.pop(before["id"], None))
        if after:
            rows[after["id"]] = after

    server = compare.MySQL(source)
    wanted = [
        (table, list(names))
        for table, names in server.tables.items()
        if table[0] == server.database
    ]
    for (table, names), lines in zip(wanted, server.read(wanted), strict=True):
        columns, rows = server.tables[table].values(), tables[table[1]]
        faults += [] if lines else [f"{table[1]} is empty"]
        for line in lines:
            row = dict(zip(names, map(as_in_event, columns, line.split("|")), strict=True))
            faults += differences(f"row {row['id']} of {table[1]}", rows.pop(row["id"], None), row)
        faults += [f"{table[1]} has no row {key}" for key in rows]
    sys.exit("\n".join(faults[:10]) or (0 if wanted else "there are no tables"))


def generate(step, source, group, target=None):
    random.seed(f"{os.environ.get('TEST_SEED', '1')} {step} {group}")
    generator = Generator(source, target)
    # Rounding up the last second of 9999 would give a zero date.
    cutting = "" if generator.is_mariadb else ",TIME_TRUNCATE_FRACTIONAL"
    print(f"set sql_mode = 'ALLOW_INVALID_DATES{cutting}';")
    for table, columns in getattr(generator, group)():
        for statement in getattr(generator, step)(table, columns):
            print(f"{statement};")


if __name__ == "__main__":
    if sys.argv[1] == "check":
        check(sys.argv[2])
    else:
        generate(*sys.argv[1:])
