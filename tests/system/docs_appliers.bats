#!/usr/bin/env bats
# The manual's pages on restarting and on moving from MySQL to PostgreSQL, run as they stand.

# engines: mysql-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

setup() {
    common_setup
    WORK=$(mktemp -d "$SANDBOX/work-XXX")
    PATH=$(pg_bindir):$PATH
    db_sql "$SOURCE" 'create table orders (id int auto_increment primary key, address text)'
}

# step HEADING [N]: runs a shell block of $PAGE, with this test's paths, URLs and database.
step() {
    block "$PAGE" "$1" sh "${2:-1}" | sed -E -e "s#/mnt/cdc#$MNT#g; s#= shop\.#= $SCHEMA.#" \
        -e "s#mysql://cdc@old/shop#$(db_url "$SOURCE")#" \
        -e "s#postgresql://cdc@(new/shop|db2/dw)#$(db_url "$TARGET")#" >"$WORK/step" && follow step
}

place_order() {
    echo "insert into orders (address) values ('$1 High Street');"
}

expect_orders() {
    expect_rows "$TARGET" 'select id from orders order by id' "$1"
}

@test "an applier is restarted from its row, at a place and until one, and skips" {
    local PAGE=docs/restarting.md applier=graphs/report/appliers/dw n
    start_channel orders
    create "$applier" 'channel = orders' 'target = target'
    control "$applier" $'start\nsync'
    expect_match position "$(step 'From the position table')" 'trx_id 0'
    control "$applier" stop
    for n in 1 2 3 4; do place_order $n; done | db_sql "$SOURCE"
    control channels/orders sync

    step 'From the position table' 2
    control "$applier" sync
    expect_orders '3 4'
    db_sql "$TARGET" 'delete from orders'
    step 'At a place'
    control "$applier" $'sync\nstop'
    expect_orders '2 3 4'
    db_sql "$TARGET" 'delete from orders' "update $POSITION_TABLE set trx_id = 0, internal_id = null"
    step Until
    expect_orders '1 2 3'

    db_sql "$TARGET" "insert into orders values (4, 'Mill Lane')"
    sed -i /^until/d "$applier/config"
    control "$applier" start
    expect_abnormal "$applier" 'stuck on trx 4'
    expect_match conflicts "$(step Skip)" '4 High Street'
    control "$applier" sync
    db_expect_same "$SOURCE" "$TARGET"
}

@test "a database moves from MySQL to PostgreSQL under writes" {
    local PAGE=docs/mysql-to-postgresql.md last
    start_writer place_order
    expect_match precheck "$(step Check)" 'public.orders would be created'
    step 'Copy and verify'
    block "$PAGE" 'Complete the schema' sql 1 | db_sql "$TARGET"
    stop_writer
    last=$(db_sql "$SOURCE" 'select max(id) from orders')
    db_sql "$SOURCE" "delete from orders where id = $last"
    step 'Cut over'
    expect_rows "$TARGET" 'select count(*) from orders' "$((last - 1))"
    expect_rows "$TARGET" 'insert into orders default values returning id' "$((last + 1))"
    step Finish
    expect_equal 'objects left' "$(find channels graphs -mindepth 1)" ''
}
