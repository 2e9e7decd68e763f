#!/usr/bin/env bats
# Marks in the binlog.

# engines: mariadb-mariadb mysql-mysql
# shellcheck source=tests/system/rings.bash
source "$BATS_TEST_DIRNAME/rings.bash"

# shellcheck disable=SC2034
TARGET_OPTIONS=(--binlog-ignore-db=unlogged)

# Gives b a position table that its binlog leaves out.
filter_marks() {
    connect_node() {
        connect "$1" "${NODE[$1]}" 'apply_position_schema = unlogged'
    }
}

@test "two databases of one server replicate both ways, with a compressed binlog" {
    if [[ $SOURCE_ENGINE == mysql ]]; then
        on a 'set global binlog_transaction_compression = on'
    else
        on a 'set global log_bin_compress = on, log_bin_compress_min_len = 10'
    fi
    create_everywhere a c
    capture a c
    link a c && link c a 'copy = no'
    on a 'begin; insert into seen values (1); savepoint s; insert into seen values (9);
        rollback to s; commit' 'alter table t add w int'
    on c 'insert into seen values (2)'
    go_round ac ca
    expect_seen '1 2' a c
    expect_everywhere 'select count(w) from t' 0 a c
    # shellcheck disable=SC2016
    expect_rows "$SOURCE" 'select count(*) from grdl.`$GRADELY_COPY_STATE$` where source_id = ""' 0
}

@test "a ring is refused where a filter keeps marks out of the binlog" {
    filter_marks
    create_everywhere a b
    capture a b
    link a b
    draft_link b a 'copy = no'
    refused ELOOP graphs/g/appliers/ba/control start
    expect_error graphs/g/appliers/ba 'would come back' apply_position_schema
}

@test "across mounts, such a ring stops at the first change that has come through that server" {
    local first=$MNT
    filter_marks
    create_everywhere a b
    capture a && link a b
    mount_new && capture b && link b a 'copy = no'
    on b 'insert into seen values (1)'
    go_round ba
    MNT=$first expect_abnormal graphs/g/appliers/ab 'go round a ring' apply_position_schema
    expect_seen 1 a b
}

@test "a ring stops where the binlog takes statements instead of rows" {
    create_everywhere a b
    capture a b
    link a b && link b a 'copy = no'
    control graphs/g/appliers/ab stop
    on b 'set global binlog_format = statement'
    on a 'insert into seen values (1)'
    refused EINVAL graphs/g/appliers/ab/control start
    expect_error graphs/g/appliers/ab STATEMENT
    on b 'set global binlog_format = row'
    control graphs/g/appliers/ab restart
    go_round ab ba
    expect_seen 1 a b
}
