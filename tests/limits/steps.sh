# shellcheck shell=bash
# What the cases do with a mount: the channel c, its group g, and the applier a.
# shellcheck disable=SC2154

CHANNEL=channels/c
GROUP=$CHANNEL/groups/g
APPLIER=graphs/g/appliers/a
PATIENCE=3600

is_mysql() {
    [[ $name == my_* ]]
}

# The servers have their default limits, but for the size of a MySQL row.
set_up() {
    local server
    for server in source target; do
        if is_mysql; then
            db_new $server mysql --max-allowed-packet=1G --innodb-buffer-pool-size=512M
        else
            db_new $server postgres
        fi
        db_create $server/db
    done
    mount_new
    create connections/source "url = $(db_url source/db)"
    create connections/target "url = $(db_url target/db)"
    create $CHANNEL 'source = source'
    create $GROUP
    create $APPLIER 'channel = c' 'target = target'
    mount_stop
}

# for_each COUNT TEXT: prints TEXT that many times, with 1, 2 and so on for each &.
for_each() {
    seq "$1" | sed "s/.*/$2/"
}

start_and_copy() {
    control $CHANNEL start $PATIENCE
    control $APPLIER start $PATIENCE
    catch_up
}

catch_up() {
    wait_until $PATIENCE is_running
    control $APPLIER sync $PATIENCE
}

is_running() {
    [[ $(status_of $APPLIER state) != not-started ]]
}

# expect_lines PATTERN COUNT [GROUP]: reads the group's backlog, in which that many lines must match.
expect_lines() {
    expect_equal "lines with $1" "$(LC_ALL=C grep -cE "$1" <"$MNT/${3:-$GROUP}/backlog")" "$2"
}

# stream CHANGES: applies and reads that many changes.
stream() {
    catch_up
    expect_lines '"op":"(insert|update|delete)"' "$1"
}

# read_snapshot ROWS
read_snapshot() {
    control $CHANNEL sync $PATIENCE
    echo snapshot >"$MNT/$GROUP/offset"
    expect_lines '"op":"snapshot"' "$1"
    echo latest >"$MNT/$GROUP/offset"
}

verify() {
    control $APPLIER verify $PATIENCE
}

# contents SERVER: prints each table's rows, or on PostgreSQL their count and hash.
contents() {
    if is_mysql; then
        db_sql "$1/db" "select concat('select ''', table_name, ''', t.* from ', table_name, ' t order by id;')
            from information_schema.tables where table_schema = 'db' and table_name like 't%'
            order by table_name" | db_sql "$1/db"
    else
        db_sql "$1/db" <<'SQL'
select format('select %L, count(*), sum(hashtext(t::text)) from %I t', tablename, tablename)
from pg_tables where schemaname = 'public' order by tablename \gexec
SQL
    fi
}

expect_same() {
    contents source >"$SANDBOX/source.contents"
    contents target >"$SANDBOX/target.contents"
    [[ -s $SANDBOX/source.contents ]] || fail 'the source has no rows to compare'
    cmp "$SANDBOX"/{source,target}.contents
}

# every_step LOAD ROWS CHANGE CHANGES: LOAD prints the SQL that makes tables with ROWS rows, and
# CHANGE the SQL of that many changes, which are made while the daemon is away.
every_step() {
    set_up
    "$1" | db_sql source/db
    step copy start_and_copy
    expect_same
    step snapshot read_snapshot "$2"
    "$3" | db_sql source/db
    step stream stream "$4"
    expect_same
    step verify verify
    within_bound
}
