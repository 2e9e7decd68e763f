# shellcheck shell=bash
# The cases. NAME_case also serves my_NAME, and runs at `size`.
# shellcheck disable=SC2034,SC2154

# InnoDB allows 1,017 columns.
declare -A full_size=(
    [tables]=10000 [creates]=10000 [columns]=1600 [value]=256 [transaction]=50000000 [groups]=1000
    [my_tables]=10000 [my_creates]=10000 [my_columns]=1017 [my_value]=256
)
bound_mb=64

# Tables that are there at the start.
tables_case() {
    bound_mb=$((64 + size * 32 / 1024))
    every_step tables_load $((2 * size)) tables_change $((3 * size))
}

tables_load() {
    for_each "$size" "create table t& (id int primary key, name varchar(40), amount decimal(9, 2), \
born date); insert into t& values (1, 'one', &, '2001-01-01'), (2, 'two', null, null);"
}

tables_change() {
    for_each "$size" "begin; insert into t& values (3, 'three', &, null); \
update t& set name = 'n&' where id = 1; delete from t& where id = 2; commit;"
}

# Tables that come one by one while the channel and the applier run.
creates_case() {
    bound_mb=$((64 + size * 32 / 1024))
    set_up
    db_sql source/db 'create table t0 (id int primary key)'
    step stream creates_follow
    expect_same
    within_bound
}

creates_follow() {
    start_and_copy
    tables_load | db_sql source/db
    stream $((2 * size))
}

columns_case() {
    every_step columns_load 2000 columns_change 4000
}

columns_load() {
    echo "create table t (id int primary key $(for_each $((size - 1)) ', c& int'));"
    columns_insert 0
}

# columns_insert BASE: 2,000 rows whose ids follow BASE.
columns_insert() {
    echo "insert into t select n $(for_each $((size - 1)) ', n + &') from (
        select $1 + 50 * a.n + b.n + 1 as n from ($(numbers 40)) a, ($(numbers 50)) b) ids;"
}

# numbers COUNT: a query for as many from 0.
numbers() {
    echo "select 0 as n $(for_each $(($1 - 1)) 'union all select &')"
}

columns_change() {
    columns_insert 2000
    echo "update t set c1 = 0, c$((size - 1)) = null where id <= 1000;"
    echo 'delete from t where id between 1001 and 2000;'
}

# `size` is in MiB.
value_case() {
    bound_mb=$((64 + 8 * size))
    # A binlog has the old row too.
    ! is_mysql || bound_mb=$((64 + 16 * size))
    every_step value_load 1 value_change 2
}

# value_text: the SQL for a text with quotes, which only a compressor with a long memory shrinks.
value_text() {
    echo "repeat('$(head -c 786432 /dev/urandom | base64 -w 0 | tr + '"')', $size)"
}

value_load() {
    echo "create table t (id int primary key, body $(is_mysql && echo longtext || echo text));"
    is_mysql || echo 'alter table t alter body set storage external;'
    echo "insert into t values (1, $(value_text));"
}

value_change() {
    echo "insert into t values (2, $(value_text));"
    echo "update t set body = $(value_text) where id = 1;"
}

# The table is as narrow as can be, to spare the servers.
transaction_case() {
    set_up
    db_sql source/db 'create table t (id int)' 'alter table t replica identity full'
    step start start_and_copy
    db_sql source/db "insert into t select generate_series(1, $size)"
    step stream stream "$size"
    expect_same
    step copy transaction_copy
    expect_same
    within_bound
}

transaction_copy() {
    control "$APPLIER" copy "$PATIENCE"
    catch_up
}

# Every group has a waiting reader, which gets each change and commits it.
groups_case() {
    bound_mb=$((64 + size * 128 / 1024))
    set_up
    db_sql source/db 'create table t (id int primary key, body text)'
    step create groups_create
    step stream groups_stream
    expect_same
    step remount groups_check
    within_bound
}

groups_create() {
    start_and_copy
    for_each "$size" "g&" | (cd "$MNT/$CHANNEL/groups" && xargs mkdir)
}

groups_stream() {
    process_start readers python3 "${TEST_LIBRARY%/*}/../limits/readers.py" "$MNT/$CHANNEL/groups" "$size" 2000
    wait_until 60 test -s "$SANDBOX/readers.out"
    for_each 20 "insert into t select & * 100 + n, md5(n::text) from generate_series(1, 100) n; select pg_sleep(0.1);" |
        db_sql source/db >/dev/null
    process_expect readers 0 "$PATIENCE"
    catch_up
}

groups_check() {
    expect_equal "the groups' offsets" "$(cat "$MNT/$CHANNEL"/groups/g?*/offset | uniq -c | xargs)" \
        "$size $(status_of "$CHANNEL" next_offset)"
}
