# shellcheck shell=bash
# The fixture of the tests of the formats debezium and canal, on engines.bash.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

G=channels/c/groups/g

# create_every_type: makes the table `kinds` on the source, with whole old rows.
create_every_type() {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        db_sql "$SOURCE" "create extension hstore; create extension ltree;
            create type mood as enum ('sad', 'it''s', 'a\\b');
            create domain price as numeric(6,2);
            create table kinds (id int primary key, yes boolean, small smallint, big bigint, o oid,
                f4 real, f8 double precision, fixed numeric(30,4), loose numeric, priced price,
                cash money, word text, short varchar(9), padded char(3), bin bytea, doc json,
                docb jsonb, day date, t3 time(3), t6 time, zoned timetz, s3 timestamp(3),
                s6 timestamp, instant timestamptz, span interval, u uuid, x xml, m mood, b1 bit(1),
                b9 bit(9), bits varbit, spot point, pairs hstore, path ltree, host inet,
                spread int4range, numbers int[], words text[], days date[], sums numeric(5,1)[]);
            alter table kinds replica identity full"
    else
        db_sql "$SOURCE" "create table kinds (id int primary key, tiny tinyint, utiny tinyint unsigned,
            small smallint, usmall smallint unsigned, medium mediumint, uint int unsigned, big bigint,
            ubig bigint unsigned, y year, b1 bit(1), b9 bit(9), f4 float, f8 double,
            amount decimal(30,4), padded char(3), short varchar(9), word text, bin varbinary(9),
            large blob, m enum('sad', 'glad'), s set('a', 'b', 'c'), doc json, day date, t0 time,
            t6 time(6), s0 datetime, s3 datetime(3), s6 datetime(6), i0 timestamp null,
            i3 timestamp(3) null, spot point, shape geometry)"
    fi
}

# insert_every_type: a usual row, an extreme one, and one of nulls.
insert_every_type() {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        db_sql "$SOURCE" <<'SQL'
insert into kinds values (1, true, 7, 9007199254740993, 4000000000, 1.5, 2.25e100, 19.9, 1.25, 3.5,
    4321.09, E'é "q"\n', 'abc', 'a', '\x00ff', '{"a": 1}', '{"a":[1]}', '2027-01-02', '08:30:00.5',
    '08:30:00.123456', '08:30:00.5+02', '2027-01-02 08:30:00.5', '2027-01-02 08:30:00.123456',
    '2027-01-02 08:30:00.5+02', '1 year 2 months 3 days 04:05:06.5',
    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '<a/>', 'it''s', '1', '100000010', '0101', '(1.5,-2)',
    'a=>1, "b\"c"=>NULL', 'a.b', '10.0.0.1', '[1,5)', '{1,NULL}', '{"a b","c\"d",NULL}',
    '{2027-01-02}', '{-1.5}');
insert into kinds values (2, false, -32768, -9223372036854775808, 0, -0.25, 1e-300,
    -12345678901234567890123456.7891, -128, -1.28, -0.01, '', '', '', '', '[]', 'null', '1600-02-29',
    '00:00', '23:59:59.999999', '00:30+02', '1969-12-31 23:59:59.999', 'infinity',
    '1969-12-31 23:59:59+00', '-1 day 00:00:00.25', '00000000-0000-0000-0000-000000000000', '',
    'a\b', '0', '000000001', '1000000000', '(0,0)', '', '', '::1', 'empty', '{}', '{}', '{}', '{}');
insert into kinds (id) values (3);
SQL
    else
        db_sql "$SOURCE" <<'SQL'
set time_zone = '+00:00';
insert into kinds values (1, 7, 255, 7, 65535, 7, 4000000000, 9007199254740993, 9223372036854775807,
    2027, 1, 258, 1.5, 2.25e100, 19.9, 'a', 'abc', 'é "q"\n', x'00ff', x'e9', 'glad', 'a,c', '[1]',
    '2027-01-02', '08:30:00', '08:30:00.123456', '2027-01-02 08:30:00', '2027-01-02 08:30:00.5',
    '2027-01-02 08:30:00.123456', '2027-01-02 08:30:00', '2027-01-02 08:30:00.5', point(1.5, -2),
    st_geomfromtext('linestring(0 0, 1 1)', 3857));
insert into kinds values (2, -128, 0, -32768, 0, -8388608, 0, -9223372036854775808, 0, 1901, 0, 1,
    -0.25, 1e-300, -12345678901234567890123456.7891, '', '', '', '', '', 'sad', '', 'null',
    '1600-02-29', '00:00:00', '23:59:59.999999', '1969-12-31 23:59:59', '1969-12-31 23:59:59.999',
    '9999-12-31 23:59:59.999999', '1970-01-01 00:00:01', '2038-01-19 03:14:07', point(0, 0),
    point(0, 0));
insert into kinds (id) values (3);
SQL
    fi
}

# commit STATEMENT...: runs them on the source, and waits for the log of the channel c.
commit() {
    printf '%s;\n' "$@" | db_sql "$SOURCE" && control channels/c sync
}

# expect_lines FILTER LINE...: fails unless jq makes just these lines of the backlog of $G.
expect_lines() {
    expect_equal "$1" "$(jq -c "$1" $G/backlog)" "$(printf '%s\n' "${@:2}")"
}

# members PATH: prints NAME=JSON for each member of the object at a path such as data.0 in the first
# line of its input. Unlike jq, it keeps every digit.
members() {
    python3 -c '
import json, sys
item = json.loads(sys.stdin.readlines()[0])
for step in sys.argv[1].split("."):
    item = item[int(step) if step.isdigit() else step]
for name, value in item.items():
    print(name, json.dumps(value, ensure_ascii=False, separators=(",", ":")), sep="=")' "$1"
}
