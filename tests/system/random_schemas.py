"""Usage: random_schemas.py ENGINE SEED PHASES DIRECTORY

Writes SQL for a source: 0.sql makes random tables, and 1.sql and on are their history, with rows and
DDL. Keys and values are few, so they collide. Every statement succeeds, if only by changing nothing.
"""

import itertools
import random
import sys
from dataclasses import dataclass, field
from pathlib import Path

KEYS = 6
VALUES = {
    "int": ["null", "1", "2", "-7"],
    "bigint": ["null", "1", "5000000000"],
    "decimal(14,2)": ["null", "1.5", "-3"],
    "varchar(20)": ["null", "''", "'a'", "'it''s'"],
    "varchar(300)": ["null", "'b'", "repeat('c', 300)"],
    "text": ["null", "''", "repeat('a', 3000)", "repeat('b', 9000)"],
}
SUCCESSORS = {
    "int": ["bigint", "decimal(14,2)", "varchar(20)"],
    "bigint": ["decimal(14,2)", "text"],
    "decimal(14,2)": ["bigint", "varchar(20)"],
    "varchar(20)": ["varchar(300)", "text"],
    "varchar(300)": ["text"],
}


@dataclass(eq=False)
class Table:
    """Besides `columns` it has id; seat if that is unique; and up if it has a parent."""

    name: str
    key: str
    has_seats: bool
    parent: "Table | None"
    columns: dict = field(default_factory=dict)


class History:
    def __init__(self, engine, seed):
        self.is_postgres = engine == "postgres"
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.names = (f"t{seed}_{number}" for number in itertools.count())
        self.tables = []

    def dialect(self, postgres, mysql):
        return postgres if self.is_postgres else mysql

    def is_parent(self, table):
        return any(other.parent is table for other in self.tables)

    def new_column(self, table):
        """Names come back after they were dropped."""
        return self.pick([f"c{n}" for n in range(len(table.columns) + 2) if f"c{n}" not in table.columns])

    def create(self):
        parents = [table for table in self.tables if table.key == "id"]
        key = self.pick(["id", "id", "id", "part, id", ""])
        table = Table(
            next(self.names),
            key,
            has_seats=bool(key) and self.random.random() < 0.4,
            parent=self.pick(parents) if key and parents and self.random.random() < 0.5 else None,
        )
        for _ in range(self.random.randint(1, 3)):
            table.columns[self.new_column(table)] = self.pick(list(VALUES))
        items = ["id int not null", "part int not null", *map(" ".join, table.columns.items())]
        if table.has_seats:
            items.append("seat int unique")
        if table.parent:
            action = self.pick(["cascade", "set null"])
            items.append(
                f"up int, foreign key (up) references {table.parent.name} (id)"
                f" on delete {action} on update cascade"
            )
        if key:
            items.append(f"constraint {table.name}_key primary key ({key})")
        self.tables.append(table)
        yield f"create table {table.name} ({', '.join(items)})"
        if self.is_postgres and (not key or self.random.random() < 0.2):
            yield f"alter table {table.name} replica identity full"
        for name in table.columns:
            yield from self.store_outside(table, name)

    def store_outside(self, table, column):
        if self.is_postgres and table.columns[column] == "text":
            yield f"alter table {table.name} alter {column} set storage external"

    def none_has(self, table, condition):
        return f"0 = (select c from (select count(*) as c from {table.name} where {condition}) found)"

    def one_row(self, table, condition):
        return self.dialect(
            f"where ctid = (select min(ctid) from {table.name} where {condition})",
            f"where {condition} limit 1",
        )

    def parent_id(self, table):
        return f"(select min(id) from {table.parent.name} where id >= {self.random.randrange(KEYS)})"

    def insert(self, table):
        id_, seat = self.random.randrange(KEYS), self.random.randrange(KEYS + 2)
        values = {name: self.pick(VALUES[kind]) for name, kind in table.columns.items()}
        values |= {"id": str(id_), "part": str(id_ % 2)}
        is_free = self.none_has(table, f"id = {id_}") if table.key else "true"
        if table.has_seats:
            values["seat"] = str(seat)
            is_free += " and " + self.none_has(table, f"seat = {seat}")
        if table.parent:
            values["up"] = self.parent_id(table)
        yield (
            f"insert into {table.name} ({', '.join(values)})"
            f" select {', '.join(values.values())} from (select 1) one where {is_free}"
        )

    def some_row(self, table):
        return self.one_row(table, f"id = {self.random.randrange(KEYS)}")

    def update(self, table):
        name = self.pick(list(table.columns))
        value = self.pick(VALUES[table.columns[name]])
        yield f"update {table.name} set {name} = {value} {self.some_row(table)}"

    def delete(self, table):
        yield f"delete from {table.name} {self.some_row(table)}"

    def swap_keys(self, table):
        one, other = self.random.sample(range(KEYS), 2)
        for old, new in (one, 99), (other, one), (99, other):
            yield f"update {table.name} set id = {new} where id = {old}"

    def swap_seats_or_parents(self, table):
        if table.has_seats:
            yield f"update {table.name} set seat = seat + 100"
            yield f"update {table.name} set seat = {101 + KEYS} - seat"
        if table.parent:
            yield f"update {table.name} set up = {self.parent_id(table)} {self.some_row(table)}"

    def truncate(self, table):
        yield f"{'delete from' if self.is_parent(table) else 'truncate'} {table.name}"

    def add_column(self, table):
        name, kind = self.new_column(table), self.pick(list(VALUES))
        default = " default 4" if kind == "int" else ""
        table.columns[name] = kind
        yield f"alter table {table.name} add {name} {kind}{default}"
        yield from self.store_outside(table, name)

    def drop_column(self, table):
        if len(table.columns) > 1:
            name = self.pick(list(table.columns))
            del table.columns[name]
            yield f"alter table {table.name} drop column {name}"

    def rename_column(self, table):
        old, new = self.pick(list(table.columns)), self.new_column(table)
        table.columns[new] = table.columns.pop(old)
        yield f"alter table {table.name} rename column {old} to {new}"

    def retype(self, table):
        name = self.pick(list(table.columns))
        if table.columns[name] in SUCCESSORS:
            kind = table.columns[name] = self.pick(SUCCESSORS[table.columns[name]])
            yield f"alter table {table.name} " + self.dialect(
                f"alter {name} drop default, alter {name} type {kind}", f"modify {name} {kind}"
            )

    def rekey(self, table):
        if not table.key or self.is_parent(table):
            return
        table.key = "part, id" if table.key == "id" else "id"
        drop = self.dialect(f"constraint {table.name}_key", "primary key")
        yield f"alter table {table.name} drop {drop}, add constraint {table.name}_key primary key ({table.key})"

    def rename_table(self, table):
        old, table.name = table.name, next(self.names)
        yield f"alter table {old} rename to {table.name}"
        if self.is_postgres and table.key:
            yield f"alter table {table.name} rename constraint {old}_key to {table.name}_key"

    def replace_table(self, table):
        if not self.is_parent(table):
            self.tables.remove(table)
            yield f"drop table {table.name}"
            yield from self.create()

    def transaction(self, ddl_share):
        """On MySQL, DDL commits by itself."""
        rows = [self.insert] * 5 + [self.update] * 3
        rows += [self.delete, self.swap_keys, self.swap_seats_or_parents]
        ddl = [self.add_column, self.drop_column, self.rename_column, self.retype] * 2
        ddl += [self.truncate, self.rekey, self.rename_table, self.replace_table]
        yield "begin"
        for _ in range(self.random.randint(1, 8)):
            changes = ddl if self.random.random() < ddl_share else rows
            yield from self.pick(changes)(self.pick(self.tables))
        yield "commit"

    def phase(self, number):
        """A new copy would hide what went wrong before it, so every other phase has only rows."""
        for _ in range(40 if number else 5):
            yield from self.transaction(0.04 * (number % 2 == 0)) if number else self.create()


def main(engine, seed, phases, directory):
    history = History(engine, seed)
    for number in range(int(phases) + 1):
        Path(directory, f"{number}.sql").write_text("".join(f"{sql};\n" for sql in history.phase(number)))


if __name__ == "__main__":
    main(*sys.argv[1:])
