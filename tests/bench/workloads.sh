# shellcheck shell=bash
# The workloads. Each has NAME_load, which makes its tables, NAME_backlog, which writes the changes
# that are timed, and their number in `changes`. Both functions take the database.

# scaled COUNT: prints SCALE percent of it. The comments here give the counts at 100.
scaled() {
    echo $(($1 * ${SCALE:-100} / 100))
}

declare -A changes=(
    [oltp]=$(scaled 400000) [bulk]=$(scaled 1000000) [scatter]=$(scaled 400000)
    [huge]=$(scaled 5000000) [rules]=$(scaled 1000000) [sysbench]=$(scaled 200000)
)

order_columns='id bigint, customer int not null, total numeric(12, 2) not null, note text,
    placed timestamptz not null'

oltp_load() {
    quietly pg_tool pgbench --initialize --scale=10 --init-steps=dtGvp "$(pg_url "$1")"
}

# 100,000 transactions of four changes each.
oltp_backlog() {
    quietly pg_tool pgbench --no-vacuum --protocol=prepared --client=4 --jobs=2 \
        --transactions="$(scaled 25000)" "$(pg_url "$1")"
}

bulk_load() {
    pg_sql "$1" "create table orders ($order_columns, primary key (id))"
}

# 1,000 transactions of 1,000 inserts each.
bulk_backlog() {
    insert_batches "$1" 0 $(($(scaled 1000) - 1))
}

scatter_load() {
    bulk_load "$1"
    pg_sql "$1" "$(insert_orders 1 "$(scaled 1000000)")"
}

# 400,000 transactions that each update one random row.
scatter_backlog() {
    pg_sql "$1" "do \$\$ declare chosen bigint; begin
        perform setseed(0.5);
        for i in 1..${changes[scatter]} loop
            chosen := 1 + floor(random() * $(scaled 1000000));
            update orders set total = total + 1 where id = chosen;
            commit;
        end loop;
    end \$\$"
}

huge_load() {
    bulk_load "$1"
}

# One transaction.
huge_backlog() {
    pg_sql "$1" "$(insert_orders 1 "${changes[huge]}")"
}

# insert_batches DATABASE FIRST LAST: commits these batches of 1,000 orders, counted from 0.
insert_batches() {
    pg_sql "$1" "do \$\$ begin for batch in $2..$3 loop
        $(insert_orders 'batch * 1000 + 1' 'batch * 1000 + 1000'); commit;
    end loop; end \$\$"
}

# insert_orders FIRST LAST: prints the statement that inserts the orders with these ids.
insert_orders() {
    echo "insert into orders select n, n % 50000, n % 100000 / 100.0, md5(n::text), clock_timestamp()
        from generate_series($1, $2) n"
}

quietly() {
    local output
    output=$("$@" 2>&1) || fail "$output"
}
