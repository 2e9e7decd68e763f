#!/usr/bin/env bats
# What the README and the manual show is taken from their pages and run.

# shellcheck source=tests/system/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

setup() {
    common_setup
    WORK=$(mktemp -d "$SANDBOX/work-XXX")
    PATH=$(pg_bindir):$PATH
    mkdir "$WORK/cache" "$WORK/exports"
    pg_sql "$SOURCE" 'create table orders (id int primary key, address text)'
}

# extract NAME PAGE HEADING N: saves a shell block as $WORK/NAME, with this test's paths and URLs.
extract() {
    local text
    text=$(block "$2" "$3" sh "$4")
    # mounting.bats has fstab.
    sed -e "\|/etc/fstab|d; s|^mount /mnt/cdc|$CDCFS_BUILD/cdcfs /var/lib/cdcfs /mnt/cdc|" \
        -e "s|/var/lib/cdcfs|$MNT.state|g; s|/mnt/cdc|$MNT|g" \
        -e "s|/var/cache/orders|$WORK/cache|g; s|/srv/exports|$WORK/exports|g" \
        -e "s|postgresql://cdc@db1/shop|$(pg_url "$SOURCE")|g" \
        -e "s|postgresql://cdc@db2/dw|$(pg_url "$TARGET")|g" <<<"$text" >"$WORK/$1"
}

# change SQL...: commits each statement, and returns once it is in the log.
change() {
    pg_sql "$SOURCE" "$@" && control channels/orders sync
}

# fields_of JSON: prints each field's name and type, in order.
fields_of() {
    jq -c 'map_values(type)' <<<"$1"
}

daemon_is_gone() {
    ! pgrep -f "$1.state" >/dev/null
}

unmount_by_hand() {
    fusermount3 -uz "$1" && wait_until 60 daemon_is_gone "$1"
}

@test "the README's first run captures, consumes and replicates" {
    pg_sql "$SOURCE" "insert into orders values (1, 'Mill Lane')"
    local MNT=$WORK/cdc
    mkdir "$MNT"
    extract first README.md 'A first run' 1
    on_close unmount_by_hand "$MNT"
    follow first
    pg_expect_same "$SOURCE" "$TARGET"

    pg_sql "$SOURCE" "insert into orders values (2, 'High Street')"
    control graphs/report sync
    pg_expect_same "$SOURCE" "$TARGET"
    expect_equal "the group's rows" \
        "$(jq -r 'select(.op == "insert").after.address' "$MNT/channels/orders/groups/cache/backlog")" \
        'High Street'
}

@test "cache invalidation goes on in the standby" {
    local group=channels/orders/groups/invalidate
    pg_sql "$SOURCE" 'insert into orders select generate_series(1, 3)'
    start_channel orders
    touch "$WORK"/cache/{1,2,3}
    extract group docs/recipes.md 'Cache invalidation with a standby' 1
    extract worker docs/recipes.md 'Cache invalidation with a standby' 2
    follow group

    process_start first bash "$WORK/worker"
    change "update orders set address = 'Mill Lane' where id = 1"
    wait_for_status "$group" offset "$(status_of channels/orders next_offset)"
    expect_equal cache "$(ls -m "$WORK/cache")" '2, 3'

    process_start second bash "$WORK/worker"
    wait_for_status "$group" standbys 1
    process_kill first
    change 'delete from orders where id = 2'
    wait_until 60 prints 3 ls "$WORK/cache"
    change 'truncate orders'
    wait_for_status "$group" offset "$(status_of channels/orders next_offset)"
    expect_equal cache "$(ls "$WORK/cache")" ''
}

@test "the hourly export has each event once, also after a run that did not commit" {
    start_channel orders
    extract export docs/recipes.md 'An hourly export from cron' 1
    change 'insert into orders select generate_series(1, 2000)'
    follow export
    follow export
    expect_equal files "$(ls "$WORK/exports")" 000000000001.jsonl

    change 'delete from orders where id <= 10'
    follow export
    # This is what a run leaves that dies just before its commit.
    echo 2001 >channels/orders/groups/export/offset
    change 'delete from orders where id <= 20'
    follow export
    expect_equal files "$(ls -m "$WORK/exports")" '000000000001.jsonl, 000000002001.jsonl'
    cat "$WORK"/exports/* | cmp - channels/orders/history
    expect_equal backlog "$(status_of channels/orders/groups/export backlog_events)" 0
}

@test "a bad UPDATE is found and undone, whatever the values, and later changes stay" {
    local heading='Finding and undoing a bad UPDATE' wanted rows trx
    pg_sql "$SOURCE" <<'SQL'
insert into orders values (1, 'moved'), (2, null), (3, ''), (4, $$'); drop table orders; --$$),
    (5, E'two\nlines\n\\.\n'), (6, $$"quoted", \n :id `id` $(id) żółć$$),
    (7, (select string_agg(md5(n::text), '') from generate_series(1, 1000) n));
SQL
    start_channel orders
    extract prepare docs/recipes.md "$heading" 1
    extract find docs/recipes.md "$heading" 2
    extract undo docs/recipes.md "$heading" 3
    follow prepare

    change "update orders set address = 'Mill Lane' where id = 1"
    wanted=$(pg_checksum "$SOURCE" orders)
    change "update orders set address = 'Mill Road' where id = 1" \
        "update orders set address = 'oops'" "update orders set address = 'Mill Lane' where id = 1"
    read -r rows trx _ < <(follow find)
    expect_equal 'rows of the largest update' "$rows" 7
    expect_match output "$(follow undo "$trx")" 'UPDATE 6$'
    expect_equal orders "$(pg_checksum "$SOURCE" orders)" "$wanted"
}

@test "ten shards go into one table, and one of them is copied anew" {
    local n heading='Ten shards into one table'
    for n in $(seq 10); do
        db_create "${SOURCE}_$n"
        pg_sql "${SOURCE}_$n" 'create table orders (id int primary key, total int)' \
            "insert into orders select generate_series(1, $n), 1"
    done
    extract shards docs/shards.md "$heading" 1
    extract anew docs/shards.md "$heading" 2
    sed -i "s|postgresql://cdc@shard\$n/shop|$(pg_url "${SOURCE}_")\$n|" "$WORK/shards"
    follow shards
    expect_equal rows "$(pg_sql "$TARGET" 'select count(*), sum(shard) from orders')" '55|385'

    pg_sql "$TARGET" 'update orders set total = 0'
    follow anew
    expect_equal mended "$(pg_sql "$TARGET" 'select shard, count(*) from orders where total = 1 group by 1')" '3|3'
}

@test "the manual's JSON examples have the fields of real lines, in their order" {
    pg_sql "$SOURCE" 'alter table orders add total numeric, add notes text' \
        'alter table orders drop address, alter notes set storage external' \
        "insert into orders values (7, 0, repeat('x', 10000))"
    start_channel orders
    change 'update orders set total = 19.90'

    local event column real
    event=$(block docs/events.md Events json 1)
    real=$(tail -n 1 channels/orders/history)
    expect_equal fields "$(fields_of "$event")" "$(fields_of "$real")"
    expect_equal 'values but for the place in the log' \
        "$(jq -c 'del(.offset, .trx, .time, .position)' <<<"$event")" \
        "$(jq -c 'del(.offset, .trx, .time, .position)' <<<"$real")"
    column=$(block docs/channels.md 'Choosing tables' json 1)
    expect_equal column "$column" "$(head -n 1 channels/orders/tables/public.orders/columns)"
}

@test "the demo runs without a terminal, and leaves nothing behind" {
    local scratch=$WORK/tmp
    chmod 711 "$WORK"
    mkdir -m 711 "$scratch"
    process_start demo env TMPDIR="$scratch" "$repository/etc/demo.sh"
    process_expect demo 0 200
    expect_match output "$(<"$SANDBOX/demo.out")" '"op":"insert"' 'checksums .* match$'
    expect_equal stderr "$(<"$SANDBOX/demo.err")" ''
    expect_equal 'files left' "$(ls -A "$scratch")" ''
}

@test "the filter for Maxwell's consumers gives its fields" {
    pg_sql "$SOURCE" 'alter table orders replica identity full'
    start_channel orders
    change "insert into orders values (1, 'Mill Lane')" "update orders set address = 'High Street'" \
        'delete from orders' 'truncate orders'
    extract filter docs/coming-from.md Maxwell 1
    output=$(follow filter <channels/orders/history)
    expect_equal records "$(jq -c '[.database, .type, .commit, .data.address, .old, .ts > 1e9]' <<<"$output")" \
        '["public","insert",true,"Mill Lane",null,true]
["public","update",true,"High Street",{"address":"Mill Lane"},true]
["public","delete",true,"High Street",null,true]'
}
