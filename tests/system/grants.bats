#!/usr/bin/env bats
# The least privileges that the manual gives for each engine are enough.

# engines: postgres-postgres mysql-mariadb mariadb-mysql
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

# grant source|target HEADING: runs the SQL under that heading, and has the connection use its account.
grant() {
    local side=${1^^} page=docs/mysql.md account=cdc$BATS_TEST_NUMBER sql
    [[ $SOURCE_ENGINE != postgres ]] || page=docs/postgresql.md
    sql=$(block $page "$2" sql 1) || return 1
    sed -E "s/\bcdc\b/$account/g; s/\b(shop|dw)\b/${SOURCE#*/}/g" <<<"$sql" | db_sql "${!side}" &&
        create "connections/$1" "url = $(db_url "${!side}" | sed "s|//[^@]*@|//$account:secret@|")"
}

setup() {
    common_setup
    db_sql "$SOURCE" 'create table orders (id int primary key, v int)' 'insert into orders values (1, 1), (2, 2), (3, 3)' \
        'create table items (id int primary key)'
}

# replicates [CHANNEL_LINE...]: copies, follows rows and a schema change, verifies, and takes a snapshot.
replicates() {
    start_channel c "$@" && start_applier a c && expect_replica || return 1
    db_sql "$SOURCE" 'insert into orders values (4, 4)' 'update orders set v = 0 where id = 1' 'delete from orders where id = 2' \
        'insert into items values (1)' 'truncate items' 'alter table orders add note text' "insert into orders values (5, 5, 'new')"
    expect_replica && control "$APPLIER" verify && control "$APPLIER" copy && expect_replica || return 1
    mkdir "$CHANNEL/groups/g" && echo snapshot >"$CHANNEL/groups/g/offset"
    expect_equal snapshot "$(grep -c '"op":"snapshot"' "$CHANNEL/groups/g/backlog")" 4
    control "$APPLIER" cutover && rmdir "$APPLIER" "$CHANNEL/groups/g" "$CHANNEL"
}

@test "the grants for a source and for a target are enough" {
    [[ $TARGET_ENGINE != mysql ]] || my_sql target 'set global innodb_flush_log_at_trx_commit = 1'
    if_postgres 'create role app' 'alter table orders owner to app' 'alter table items owner to app'
    grant source 'As a source'
    grant target 'As a target'
    replicates
}

# bats test_tags=postgres-postgres
@test "with a DBA's publication, reading is enough" {
    grant source "A DBA's slot and publication"
    grant target 'As a target'
    replicates 'publication = captured'
}
