"""Usage: random_ddl.py SEED COUNT

Prints random DDL for MySQL and MariaDB, and writes that fill its tables, a statement a line.
It draws from so few names that about half of the statements succeed.
"""

import random
import sys

TYPES = (
    "tinyint;bool;int1 unsigned;smallint(4) zerofill;middleint;int;integer(11);int unsigned;int8;"
    "bigint unsigned;year;bit;bit(9);dec;numeric(7);decimal(7,2);fixed(9,2) unsigned;float;"
    "float(30);real;double precision(8,2);date;time;time(3);datetime;datetime(6);timestamp;"
    "timestamp(2);char;char(5);character(9) binary;nchar(4);char(4) byte;varchar(3);varchar(9);"
    "char varying(70);national varchar(9);varchar(9) ascii;varchar(20) charset binary;"
    "varchar(30) collate utf8mb4_bin;varchar(900);tinytext;text;text(20) charset utf8;"
    "text(300) character set latin1;long;long varbinary;longtext;binary(3);binary(6);varbinary(9);"
    "blob;blob(70000);enum('1','b ');enum('1','b','it''s');enum('b','1');set('1','b');"
    "set('b','1');set('1','b','é');json;point;int;int;bigint;varchar(9);varchar(40)"
).split(";")
ATTRIBUTES = (
    "not null;not null;null;default null;default '1';unique;not null unique key;primary key;"
    "comment 'a, ''b'') not null';invisible;auto_increment unique;/* not null */;"
    "/*!50100 not null */;/*!99999 not null */;/*M!100100 not null */;default (1 + 0)"
).split(";")
VALUES = "1;-1;200;70000;1.25;'b';'1,b';'é ';'😀';'2027-01-02 03:04:05.678';'abcdefghi';0".split(";")
OPTIONS = (
    "engine = InnoDB;engine MyISAM;comment 'x';default charset = latin1;charset utf8mb4;"
    "collate utf8mb3_bin;row_format = dynamic auto_increment 7"
).split(";")


def pick(*choices):
    return random.choice(choices)


def maybe(text, chance=0.3):
    return text if random.random() < chance else ""


def table():
    return pick("t", "u", "`v`")


def name():
    return pick("a", "b", "c", "d", "`e`", "é", "a", "b", "B")


def index_name():
    return pick("a", "b", "c", "a_2", "i", "j")


def column(called):
    if random.random() < 0.04:
        return f"{called} {pick('serial', f'int as (length({name()}))', 'int as (7) stored')}"
    return f"{called} {pick(*TYPES)} {maybe(pick(*ATTRIBUTES), 0.6)}"


def parts():
    return f"({name()}{maybe('(3)', 0.1)}{maybe(', ' + name())})"


def constraint():
    action = pick("", "on delete cascade", "on update cascade on delete set null")
    return pick(
        f"primary key {parts()}",
        f"unique {maybe(index_name())} {parts()}",
        f"constraint {maybe(index_name())} unique key {parts()}",
        f"index {maybe(index_name())} {parts()} {maybe('using btree')}",
        f"{maybe('constraint f')} foreign key ({name()}) references {table()} (id) {action}",
    )


def clause():
    place = maybe(pick("first", f"after {name()}"))
    exists = maybe("if exists", 0.05)
    return pick(
        f"add {maybe('column')} {maybe('if not exists', 0.05)} {column(name())} {place}",
        f"add ({column(name())}, {column(name())})",
        f"add {constraint()}",
        f"modify {exists} {column(name())} {place}",
        f"modify {column(name())}",
        f"change {exists} {name()} {column(name())} {place}",
        f"rename column {name()} to {name()}",
        f"drop {exists} {name()}",
        f"alter {name()} {pick('set default 1', 'drop default')}",
        pick("drop primary key", f"drop key {index_name()}", f"drop constraint {index_name()}"),
        pick(
            f"drop foreign key {pick('f', 't_ibfk_1', 'u_ibfk_1', 'v_ibfk_2')}",
            f"rename index {index_name()} to {index_name()}",
            f"convert to character set {pick('utf8mb4', 'latin1', 'utf8')}",
            f"rename to {table()}",
            "rename column a to b, rename column b to a",
            "force",
            pick(*OPTIONS),
        ),
    )


def create():
    elements = [column(called) for called in random.sample("abcd", 3)]
    elements += [maybe("id int unique", 0.5), maybe(constraint())]
    body = f"({', '.join(filter(None, elements))}) {maybe(pick(*OPTIONS), 0.7)}"
    return f"create table {maybe('if not exists')} {table()} {maybe('like t', 0.1) or body}"


def statement():
    kind = random.random()
    if kind < 0.55:
        return f"alter table {table()} {clause()}{maybe(', ' + clause())}"
    if kind < 0.65:
        return create()
    if kind < 0.90:
        filled = table()
        return pick(
            f"insert ignore into {filled} () values ()",
            f"update ignore {filled} set {name()} = {pick(*VALUES)} limit 1",
            f"update ignore {filled} set {name()} = {pick(*VALUES)} limit 2",
        )
    return pick(
        f"create {maybe('unique', 0.6)} index {index_name()} on {table()} {parts()}",
        f"drop index {index_name()} on {table()}",
        f"drop table if exists {table()}",
        f"rename table t to w, {table()} to t, w to {table()}",
        f"set sql_mode = {pick('default', 'default', repr(''), repr('ANSI'))}",
    )


random.seed(int(sys.argv[1]))
for _ in range(int(sys.argv[2])):
    print(statement())
