# shellcheck shell=bash
# Backlogs of other shapes than the main three, with functions as in workloads.sh. None may be slower
# than the peer.

# shellcheck disable=SC2034
SHAPES=(wide documents keys related keyless many hot single)

changes+=(
    [wide]=$((2 * $(scaled 200) * 100)) [documents]=$((3 * $(scaled 200) * 10))
    [keys]=$((3 * $(scaled 1000) * 100)) [related]=$((7 * $(scaled 300) * 100))
    [keyless]=$((3 * $(scaled 200) * 10)) [many]=$(($(scaled 10000) * 10))
    [hot]=$(scaled 100000) [single]=$(scaled 500000)
)

# each_commit DATABASE COUNT STATEMENT...: COUNT transactions of the statements, which may name `i`.
each_commit() {
    pg_sql "$1" "do \$\$ begin for i in 1..$2 loop $(printf '%s;\n' "${@:3}") commit; end loop; end \$\$"
}

# 100 columns. 20,000 rows are inserted, and then updated in another order.
wide_load() {
    pg_sql "$1" "create table wide (id int primary key $(printf ", n%s int default random() * 1e9" {1..40})
        $(printf ", t%s text default left(md5(random()::text), 12)" {1..30})
        $(printf ", d%s numeric(12, 2) default random() * 1e6" {1..15})
        $(printf ", s%s timestamptz default clock_timestamp()" {1..14}))"
}

wide_backlog() {
    local count
    count=$(scaled 200)
    each_commit "$1" "$count" 'insert into wide (id) select generate_series(i * 100 - 99, i * 100)'
    each_commit "$1" "$count" \
        "update wide set n1 = i where id in (select generate_series(i, $count * 100, $count))"
}

# 2,000 rows with 16 KiB of text and 20 KiB of JSON. Each is updated without them, and then in its JSON.
documents_load() {
    pg_sql "$1" 'create table documents (id int primary key, views int, body text, data jsonb)'
}

documents_backlog() {
    local count rows='id between i * 10 - 9 and i * 10'
    count=$(scaled 200)
    each_commit "$1" "$count" "insert into documents
        select id, 0, string_agg(md5(id || 'a' || n) || e' said \"so\"\n', ''),
            jsonb_object_agg('k' || n, md5(id || 'b' || n))
        from generate_series(i * 10 - 9, i * 10) id, generate_series(1, 400) n group by id"
    each_commit "$1" "$count" "update documents set views = 1 where $rows"
    each_commit "$1" "$count" "update documents set data = data || '{\"seen\": true}' where $rows"
}

# A table with a UUID for a key gets 100,000 inserts. One with a key of three columns gets as many, and
# as many updates of rows that it had before.
keys_load() {
    pg_sql "$1" 'create table tokens (id uuid primary key default gen_random_uuid(), owner int)' \
        'create table stock (region text, day date, item int, amount int, primary key (region, day, item))' \
        "$(insert_stock 1 "$(scaled 100000)")"
}

insert_stock() {
    echo "insert into stock select 'region ' || n % 7, date '2020-01-01' + n % 1000, n, 0
        from generate_series($1, $2) n"
}

keys_backlog() {
    each_commit "$1" "$(scaled 1000)" 'insert into tokens (owner) select generate_series(1, 100)' \
        "$(insert_stock '1000000 + i * 100 - 99' '1000000 + i * 100')" \
        "update stock set amount = i from generate_series(i * 100 - 99, i * 100) n
        where (region, day, item) = ('region ' || n % 7, date '2020-01-01' + n % 1000, n)"
}

# Accounts with a second unique key, and their lines. Each transaction adds 100 accounts with 300 lines,
# changes the unique key of 100 old ones, and deletes another 100 with their one line each.
related_load() {
    pg_sql "$1" 'create table accounts (id int primary key, email text unique not null)' \
        'create table lines (id serial primary key, account int references accounts on delete cascade)' \
        'create index on lines (account)' \
        "insert into accounts select -n, md5('old' || n) from generate_series(1, 60000) n" \
        'insert into lines (account) select id from accounts'
}

related_backlog() {
    local hundred='generate_series(i * 100 - 99, i * 100) n'
    each_commit "$1" "$(scaled 300)" "insert into accounts select n, md5('new' || n) from $hundred" \
        "insert into lines (account) select n from $hundred, generate_series(1, 3)" \
        "update accounts set email = 'x' || email from $hundred where id = -n" \
        "delete from accounts using $hundred where id = -30000 - n"
}

# 2,000 each of inserts, updates and deletes, in a table of 20,000 rows without a key or an index.
keyless_load() {
    pg_sql "$1" 'create table readings (sensor int, level int, note text)' \
        'alter table readings replica identity full' \
        'insert into readings select n, 0, md5(n::text) from generate_series(1, 20000) n'
}

keyless_backlog() {
    each_commit "$1" "$(scaled 200)" "insert into readings select -i, n, 'new' from generate_series(1, 10) n" \
        'update readings set level = 1 where sensor % 2000 = i and sensor > 0' \
        'delete from readings where sensor % 2000 = 1000 + i'
}

# 10,000 transactions, which each write to ten of 1,000 small tables: half insert, half update.
many_load() {
    each_commit "$1" 1000 "execute format('create table t%s (id int primary key, n int)', i)" \
        "execute format('insert into t%s select generate_series(1, 10), 0', i)"
}

many_backlog() {
    each_commit "$1" "$(scaled 10000)" "for j in 1..5 loop
        execute format('insert into t%s values (%s, 0)', 1 + (i * 7 + j * 101) % 1000, 10 + i);
        execute format('update t%s set n = %s where id = %s', 1 + (i * 13 + j * 37) % 1000, i, 1 + i / 1000 % 10);
    end loop"
}

# 100,000 transactions that update one and the same row.
hot_load() {
    pg_sql "$1" 'create table counter (id int primary key, n int)' 'insert into counter values (1, 0)'
}

hot_backlog() {
    each_commit "$1" "${changes[hot]}" 'update counter set n = i where id = 1'
}

# One transaction of 500,000 inserts.
single_load() {
    bulk_load "$1"
}

single_backlog() {
    pg_sql "$1" "$(insert_orders 1 "${changes[single]}")"
}
