#!/usr/bin/env bats
# Mistakes fail with a fitting errno, a cause and a hint. Nothing is lost, and the daemon stays up.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

setup() {
    common_setup
    pg_sql "$SOURCE" 'create table t (id int primary key)'
}

# expect_bad_url ERRNO URL PATTERN: testing the connection and starting its channel both fail so.
expect_bad_url() {
    create connections/source "url = $2"
    refused "$1" connections/source/control test
    expect_error connections/source "$3"
    refused "$1" "$CHANNEL/control" start
    expect_error "$CHANNEL" "$3"
    run -1 grep hunter2 {connections/source,"$CHANNEL"}/{config,status,error} "$CHANNEL/precheck" "$MNT.err"
}

@test "a wrong URL, password or database is named, without the password" {
    local server
    server=127.0.0.1:$(pg_port source)
    create "$CHANNEL" 'source = source'
    expect_bad_url EINVAL "postgress://postgres:hunter2@$server/postgres" scheme
    expect_bad_url EINVAL "postgresql://postgres:hunter2@$server/postgres?nonsense=1" 'url is not valid'
    expect_bad_url EACCES "postgresql://postgres:hunter2@$server/postgres" password
    expect_bad_url EACCES "postgresql://postgres@$server/postgres" password
    expect_bad_url ENOENT "$(pg_url source/absent)" absent
    pg_stop target
    expect_bad_url ECONNREFUSED "$(pg_url target)" "127.0.0.1:$(pg_port target)"
    pg_start target
    expect_equal state "$(status_of "$CHANNEL" state)" not-started

    connect source "$SOURCE"
    control connections/source test
    control "$CHANNEL" start
    expect_equal errors "$(cat {connections/source,"$CHANNEL"}/error)" ''
}

@test "a restart with a wrong password loses nothing" {
    replicate
    echo 'password = hunter2' | tee -a connections/{source,target}/config
    refused EACCES "$CHANNEL/control" restart
    refused EACCES "$APPLIER/control" restart
    expect_error "$APPLIER" password
    pg_sql "$SOURCE" 'insert into t values (1)'
    connect source "$SOURCE"
    connect target "$TARGET"
    control "$CHANNEL" restart
    control "$APPLIER" restart
    expect_replica
}

@test "an unknown key suggests the nearest, and what ran keeps running" {
    replicate
    echo 'tabels = public.x' >>"$CHANNEL/config"
    echo 'cpy = no' >>"$APPLIER/config"
    refused EINVAL "$CHANNEL/control" restart
    refused EINVAL "$APPLIER/control" restart
    expect_error "$CHANNEL" tabels 'hint: .*tables'
    expect_error "$APPLIER" cpy 'hint: .*copy'
    pg_sql "$SOURCE" 'insert into t values (1)'
    expect_replica
}

@test "an unknown verb is refused by every object, with the known ones" {
    local object
    replicate
    for object in connections/source "$CHANNEL" graphs/g "$APPLIER"; do
        refused EINVAL "$object/control" explode
        expect_error "$object" explode 'hint: .*(start|test)'
    done
    refused EINVAL "$CHANNEL/control" 'stop now'
    refused EINVAL "$CHANNEL/control" $'\xff\xfe%s%n'
    iconv -f UTF-8 -t UTF-8 "$CHANNEL/error" >/dev/null
    pg_sql "$SOURCE" 'insert into t values (1)'
    expect_replica
}

@test "a config that is incomplete, or names what does not exist, is refused" {
    create "$CHANNEL"
    refused EINVAL "$CHANNEL/control" start
    expect_error "$CHANNEL" source
    create "$CHANNEL" 'source = nowhere'
    refused ENOENT "$CHANNEL/control" start
    expect_error "$CHANNEL" nowhere
    create "$APPLIER" 'channel = nothing' 'target = target'
    refused ENOENT graphs/g/control start
    expect_error "$APPLIER" nothing
    create "$APPLIER" 'channel = c' 'target = target' 'copy = perhaps'
    refused EINVAL "$APPLIER/control" start
    expect_error "$APPLIER" perhaps replace
}

@test "a wal_level that is too low is refused with the statement that mends it" {
    pg_restart source wal_level=replica
    create "$CHANNEL" 'source = source'
    refused EINVAL "$CHANNEL/control" start
    expect_error "$CHANNEL" 'wal_level is replica' 'ALTER SYSTEM SET wal_level = logical'
    expect_rows "$SOURCE" 'select count(*) from pg_publication' 0
    pg_restart source wal_level=logical
    control "$CHANNEL" start
    pg_sql "$SOURCE" 'insert into t values (1)'
    expect_ids 1
}

@test "an offset out of range, or no offset at all, leaves the group where it was" {
    local group=$CHANNEL/groups/g errno file text cause
    start_channel c
    create "$group"
    pg_sql "$SOURCE" 'insert into t values (1), (2)'
    expect_ids 2
    echo 1 >"$group/commit"
    while read -r errno file text cause; do
        refused "$errno" "$group/$file" "$text"
        expect_match "error after $text" "$(status_of "$group" error)" "$cause" hint
        expect_equal offset "$(<"$group/offset")" 2
    done <<'WRITES'
ERANGE offset 4 4 is out of range
ERANGE offset 0 0 is out of range
ERANGE offset trx:3 3 is out of range
ERANGE offset 18446744073709551615 out of range
EINVAL offset sometime sometime
EINVAL offset trx:x trx:x
ERANGE commit 3 cannot commit offset 3
EINVAL commit 2x "2x"
EINVAL commit -1 "-1"
WRITES
}

@test "a duplicate key on the target stops the applier until the row is gone" {
    replicate
    pg_sql "$TARGET" 'insert into t values (2)'
    pg_sql "$SOURCE" 'insert into t values (1), (2)' 'insert into t values (3)'
    refused EEXIST "$APPLIER/control" sync
    expect_abnormal "$APPLIER" 'duplicate key' public.t '"id":2' 'trx 1'
    expect_rows "$TARGET" 'table t' 2
    pg_sql "$TARGET" 'delete from t'
    wait_for_status "$APPLIER" state normal
    expect_replica
    expect_equal error "$(<"$APPLIER/error")" ''
}

@test "a target column whose type would alter every value is refused" {
    local columns='add a text, add b timestamptz, add c float8, add d json, add e numeric(6,2), add f interval'
    local column
    pg_sql "$SOURCE" "alter table t $columns"
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    for column in 'a int' 'b date' 'c int' 'd bytea' 'e float8' 'f interval day'; do
        pg_sql "$TARGET" 'drop table if exists t' 'create table t (id int primary key)' \
            "alter table t $columns" "alter table t drop ${column%% *}, add $column"
        refused EINVAL "$APPLIER/control" start
        expect_error "$APPLIER" "public.t.${column%% *} "
    done
}

@test "a value that a narrower target column cannot hold stops the applier" {
    pg_sql "$SOURCE" 'alter table t add word text'
    pg_sql "$TARGET" 'create table t (id smallint primary key, word varchar(2))'
    replicate
    pg_sql "$SOURCE" "insert into t values (40000, 'a')"
    expect_abnormal "$APPLIER" public.t 'out of range'
    pg_sql "$TARGET" 'alter table t alter id type int'
    wait_for_status "$APPLIER" state normal
    expect_replica
    # PostgreSQL cuts the blanks that do not fit, without an error.
    pg_sql "$SOURCE" "insert into t values (1, 'a   ')"
    refused EINVAL "$APPLIER/control" sync
    expect_rows "$TARGET" 'select id from t' 40000
}

@test "an applier refuses to write to its own source" {
    connect target "$SOURCE"
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target' 'copy = replace'
    refused ELOOP "$APPLIER/control" start
    expect_error "$APPLIER" 'own source'
}

@test "bad names, stray files and writes to read-only files are refused" {
    local name
    start_channel c
    for name in 'a b' a.b 'a"b' 'a\b' é "$(printf 'x%.0s' {1..33})"; do
        run -1 mkdir "channels/$name"
    done
    run -1 mkdir elsewhere
    run -1 touch channels/file
    for name in status events history error; do
        run -1 tee "$CHANNEL/$name" <<<text
    done
    expect_equal channels "$(ls channels)" c
}
