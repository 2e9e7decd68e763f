"""Usage: compare.py SOURCE_FAMILY SOURCE TARGET_FAMILY TARGET [TABLE...]

For db_expect_same. Reads the tables with each engine's own client and compares them by value. Values
travel as the hex of their text or bytes, and the source's column type says what they mean.
"""

import base64
import json
import re
import struct
import subprocess
import sys
from collections import Counter, defaultdict, namedtuple
from decimal import Decimal
from pathlib import Path

Column = namedtuple("Column", "name type meaning is_array is_generated")


class Database:
    quote = '"'
    settings = ""

    def __init__(self, name):
        self.name = name
        self.database = name.partition("/")[2]
        self.tables = defaultdict(dict)
        for line in self.run(self.catalog).splitlines():
            *names, is_array, is_generated = line.split("|")
            schema, table, column, type_name = (bytes.fromhex(name).decode() for name in names)
            self.tables[schema, table][column] = Column(
                column, type_name, self.meaning_of(type_name), is_array == "1", is_generated == "1"
            )

    def meaning_of(self, type_name):
        meanings = MEANINGS.get(type(self), {})
        return next(
            (meaning for meaning, types in meanings.items() if type_name in types.split()), str
        )

    def run(self, sql):
        command = ["bash", "-c", 'source "$0"; db_sql "$1"', Path(__file__).with_name("all.sh")]
        done = subprocess.run(
            [*command, self.name], input=sql, text=True, stdout=subprocess.PIPE, check=False
        )
        if done.returncode:
            sys.exit(f"cannot read {self.name}")
        return done.stdout

    def quoted(self, *names):
        return ".".join(
            self.quote + name.replace(self.quote, self.quote * 2) + self.quote for name in names
        )

    def read(self, wanted):
        """Counts the rows of each (table, column names)."""
        sql = self.settings
        for table, names in wanted:
            values = ", ".join(self.select(self.tables[table][name]) for name in names)
            sql += f"select {values} from {self.quoted(*table)}; select '-';\n"
        return [Counter(rows.splitlines()) for rows in self.run(sql).lower().split("-\n")[:-1]]

    def select(self, column):
        name = self.quoted(column.name)
        return f"case when {name} is null then 'n' else {self.hex_of(name, column)} end"


class Postgres(Database):
    default_schema = "public"
    settings = """set timezone = 'UTC'; set datestyle = 'ISO, YMD'; set intervalstyle = 'postgres';
        set extra_float_digits = 3; set bytea_output = 'hex'; set lc_monetary = 'C'; set row_security = off;"""
    catalog = """
        with recursive base (oid, base, is_array) as (
            select oid, oid, 0 from pg_type union all
            select base.oid, case when typtype = 'd' then typbasetype else typelem end,
                greatest(is_array, (typtype <> 'd')::int)
            from base join pg_type t on t.oid = base where typtype = 'd' or typcategory = 'A' and typelem <> 0)
        select encode(textsend(nspname), 'hex'), encode(textsend(relname), 'hex'), encode(textsend(attname), 'hex'),
            encode(textsend(typname), 'hex'), is_array, (attgenerated <> '')::int
        from pg_class c join pg_namespace n on n.oid = relnamespace join pg_attribute on attrelid = c.oid
            join base on base.oid = atttypid join pg_type t on t.oid = base and typtype <> 'd' and typcategory <> 'A'
        where relkind in ('r', 'p') and not relispartition and attnum > 0
            and nspname not in ('pg_catalog', 'information_schema') order by attnum"""

    def place_of(self, schema, table):
        return schema, table

    def hex_of(self, name, column):
        if column.type == "money":
            name += "::numeric[]" if column.is_array else "::numeric"
        if column.is_array:
            name = f"to_json({name}::text[])"
        elif column.type == "bytea":
            return f"encode({name}, 'hex')"
        elif column.type == "bool":
            name += "::bool::int"
        return f"encode(convert_to(concat({name}), 'UTF8'), 'hex')"


class MySQL(Database):
    quote = "`"
    catalog = """
        select hex(table_schema), hex(table_name), hex(column_name), hex(data_type), 0,
            coalesce(generation_expression, '') <> ''
        from information_schema.columns
        where table_schema not in ('mysql', 'sys', 'information_schema', 'performance_schema')
            and (hex(table_schema), hex(table_name)) not in
                (select hex(table_schema), hex(table_name) from information_schema.views)
        order by ordinal_position"""

    @property
    def default_schema(self):
        return self.database

    def place_of(self, schema, table):
        return self.database or schema, table

    def hex_of(self, name, column):
        if column.meaning is bytes:
            return f"hex({name})"
        if column.type in ("float", "double"):
            # FLOAT prints six digits. MySQL, but not MariaDB, cuts a long double that it turns into text.
            return f"hex(concat(/*!80000 cast( */ {name} * 1e0 /*!80000 as json) */))"
        if column.type in ("bit", "year"):
            name += " + 0"
        return f"hex(convert({name} using utf8mb4))"


class SQLite(Database):
    catalog = """select hex('main'), hex(t.name), hex(c.name), hex(c.type), 0, 0
        from sqlite_master t, pragma_table_xinfo(t.name) c where t.type = 'table' order by c.cid"""

    def place_of(self, schema, table):
        return "main", table

    def hex_of(self, name, column):
        # SQLite prints only fifteen digits of a real.
        return f"iif(typeof({name}) = 'real', 'r' || hex(ieee754_to_blob({name})), hex({name}))"


def number(text):
    value = Decimal({"true": 1, "false": 0}.get(text, text))
    return "NaN" if value.is_nan() else value


def double(text):
    return repr(float(text) + 0.0)


def single(text):
    return double(struct.unpack("f", struct.pack("f", float(text)))[0])


def instant(text):
    return re.sub(
        r"^([-\d]+)[T ]([:\d]{8})(?:(\.\d*[1-9])0*|\.0+)?(?:Z|\+00(?::00)?)?$", r"\1 \2\3", text
    )


def duration(text):
    parts = re.fullmatch(r"(-?)(\d+):(\d\d):([.\d]+)", text)
    if not parts:
        return text
    return (int(parts[2]) * 3600 + int(parts[3]) * 60 + Decimal(parts[4])) * int(parts[1] + "1")


def padded(text):
    return text.rstrip(" ")


def document(text):
    def frozen(value):
        if isinstance(value, dict):
            return frozenset((key, frozen(item)) for key, item in value.items())
        return tuple(map(frozen, value)) if isinstance(value, list) else (type(value), value)

    return frozen(json.loads(text, parse_int=Decimal, parse_float=Decimal))


# What turns the text of a type into a value that can be compared. Other types are text.
MEANINGS = {
    Postgres: {
        number: "bool int2 int4 int8 oid numeric money",
        double: "float8",
        single: "float4",
        instant: "timestamp timestamptz",
        duration: "time",
        padded: "bpchar",
        document: "jsonb",
        bytes: "bytea",
    },
    MySQL: {
        number: "tinyint smallint mediumint int bigint decimal bit year",
        double: "double",
        single: "float",
        instant: "timestamp datetime",
        duration: "time",
        document: "json",
        bytes: "binary varbinary tinyblob blob mediumblob longblob geometry point linestring polygon "
        "multipoint multilinestring multipolygon geometrycollection geomcollection vector",
    },
}


def element(value, meaning):
    """A part of an array, as PostgreSQL or an event writes it."""
    if isinstance(value, list):
        return tuple(element(item, meaning) for item in value)
    if value is None:
        return None
    if meaning is bytes:
        return bytes.fromhex(value[2:]) if value.startswith("\\x") else base64.b64decode(value)
    return meaning(json.dumps(value) if isinstance(value, bool) else value)


def value_of(field, column):
    if field == "n":
        return None
    if field.startswith("r"):
        data = str(Decimal(struct.unpack(">d", bytes.fromhex(field[1:]))[0])).encode()
    else:
        data = bytes.fromhex(field)
    try:
        if column.is_array:
            return element(json.loads(data, parse_int=str, parse_float=str), column.meaning)
        return data if column.meaning is bytes else column.meaning(data.decode())
    except (ValueError, ArithmeticError):
        return data


def values_of(rows, columns):
    values = Counter()
    for row, count in rows.items():
        values[tuple(map(value_of, row.split("|"), columns))] += count
    return values


def differences(columns, expected, actual):
    """Describes the first rows that only one side has."""
    expected, actual = values_of(expected - actual, columns), values_of(actual - expected, columns)
    for side, rows in ("source", expected - actual), ("target", actual - expected):
        if rows:
            yield f"{rows.total()} rows are only on the {side}, such as:"
        for row in sorted(rows, key=repr)[:3]:
            yield "  " + ", ".join(
                f"{column.name}={str(value)[:80]}" for column, value in zip(columns, row)
            )


def shared_columns(source, target, table):
    place = target.place_of(*table)
    for database, name in (source, table), (target, place):
        if name not in database.tables:
            sys.exit(f"{database.name} has no table {'.'.join(name)}")
    for column in source.tables[table].values():
        if column.name in target.tables[place]:
            yield column.name
        elif not column.is_generated:
            sys.exit(f"{'.'.join(place)} on {target.name} has no column {column.name}")


def main(source_family, source_name, target_family, target_name, *names):
    families = {"pg": Postgres, "my": MySQL, "sqlite": SQLite}
    source, target = families[source_family](source_name), families[target_family](target_name)
    tables = [(source.default_schema, *name.split(".", 1))[-2:] for name in names]
    tables = tables or sorted(table for table in source.tables if table[0] == source.default_schema)
    if not tables:
        sys.exit(f"{source_name} has no tables to compare")
    wanted = [(table, list(shared_columns(source, target, table))) for table in tables]
    copies = target.read([(target.place_of(*table), columns) for table, columns in wanted])
    report = []
    for (table, columns), expected, actual in zip(wanted, source.read(wanted), copies, strict=True):
        if lines := list(
            differences([source.tables[table][name] for name in columns], expected, actual)
        ):
            report += [f"{'.'.join(table)} differs on {target_name}:", *lines]
    sys.exit("\n".join(report) or 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
