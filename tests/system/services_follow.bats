#!/usr/bin/env bats
# Sources that follow a channel.
# engines: postgres mysql

# shellcheck source=tests/system/services.bash
source "$BATS_TEST_DIRNAME/services.bash"

# follow_accounts QUERY [LINE...]: starts a job with that transform; the LINEs are the source's.
follow_accounts() {
    db_sql "$SOURCE" 'create table accounts (id int primary key, balance decimal(10,2), note text)' \
        "insert into accounts select n, 10, 'n' from $(numbers 100)"
    start_channel c
    printf '%s\n' '[input]' 'columns = key integer' '[source accounts]' 'follow = c' "table = $SCHEMA.accounts" \
        "${@:2}" '[transform t]' "query = $1" '[output]' 'shape = row' | job
    control "$SERVICE" $'check\nstart'
}

# change SQL...: runs it on the source, and returns once it is in the log.
change() {
    db_sql "$SOURCE" "$@" && control channels/c sync
}

wake_sender() {
    kill -CONT "$1" || true
}

transfer() {
    echo "begin; update accounts set balance = balance - 1.01 where id = $((RANDOM % 100 + 1));
        update accounts set balance = balance + 1.01 where id = $((RANDOM % 100 + 1)); commit;"
}

@test "a request sees every change that the channel has" {
    follow_accounts 'select balance, length(note) as note from input join accounts on id = key'
    expect_result 7 '{"balance":"10.00","note":1}'
    if_postgres 'alter table accounts alter note set storage external'
    change "update accounts set note = repeat('x', 50000) where id = 7" 'update accounts set balance = 1.5 where id = 7'
    expect_result 7 '{"balance":"1.50","note":50000}'
    change 'update accounts set id = 700 where id = 7' 'delete from accounts where id = 8'
    expect_equal replies "$(call 7 8 700 | jq -c .result.note | paste -sd' ')" 'null null 50000'
    change 'truncate table accounts' "insert into accounts values (8, 2, 'ab')"
    expect_equal replies "$(call 8 9 | jq -c .result.note | paste -sd' ')" '2 null'
    run ! rmdir channels/c
    mount_kill_and_start
    cd "$MNT"
    expect_result 8 '{"balance":"2.00","note":2}'
}

@test "a request never sees part of a transaction" {
    follow_accounts 'select sum(balance) as total, count(*) as n from accounts'
    start_writer transfer 0.001
    control "$SERVICE" restart
    until (($(status_of channels/c next_offset) > 800)); do
        expect_equal results "$(seq 500 | call | sort -u)" '{"ok":true,"result":{"total":"1000.00","n":100}}'
    done
    stop_writer
}

@test "a source with a query runs it again when its table changes" {
    follow_accounts 'select n from accounts' 'connection = source' 'query = select count(*) as n from accounts'
    expect_result 1 '{"n":100}'
    change 'delete from accounts where id > 3'
    expect_result 1 '{"n":3}'
}

@test "a table that changes its columns is read again" {
    follow_accounts 'select accounts.* from input join accounts on id = key'
    change 'alter table accounts drop column note' 'update accounts set balance = 3'
    wait_until 60 prints '{"ok":true,"result":{"id":1,"balance":"3.00"}}' call 1
}

@test "the service refuses to answer from rows that may be old" {
    follow_accounts 'select count(*) as n from accounts'
    control channels/c stop
    db_sql "$SOURCE" 'delete from accounts where id > 5' 'create table other (id int primary key)'
    expect_refusal 1 'source accounts' 'channels/c is not running'
    wait_for_status "$SERVICE" state abnormal
    control channels/c $'start\nsync'
    expect_result 1 '{"n":5}'

    db_stop source
    wait_for_status channels/c state abnormal
    expect_refusal 1 'channels/c is abnormal'
    db_start source
    wait_for_status "$SERVICE" state normal

    echo 'tables = other' >>channels/c/config
    control channels/c reload
    expect_refusal 1 'captur'
}

# bats test_tags=postgres
@test "a channel whose source has fallen silent is too far behind" {
    local sender
    follow_accounts 'select count(*) as n from accounts' 'max_delay = 1s'
    sender=$(pg_sql "$SOURCE" 'select active_pid from pg_replication_slots')
    on_close wake_sender "$sender"
    kill -STOP "$sender"
    wait_for_status "$SERVICE" state abnormal
    expect_refusal 1 'channels/c is [0-9]+ms behind'
    wake_sender "$sender"
    wait_until 60 prints '{"ok":true,"result":{"n":100}}' call 1
}

# bats test_tags=mysql
@test "a cascade, which is not in the log, is followed too" {
    db_sql "$SOURCE" 'create table parent (id int primary key)' 'insert into parent values (1), (2)' \
        'create table child (id int primary key, foreign key (id) references parent (id) on delete cascade)' \
        'insert into child values (1), (2)'
    start_channel c
    job <<<$'[source child]\nfollow = c\ntable = child\n[output]'
    expect_result '{}' '[{"id":1},{"id":2}]'
    change 'delete from parent where id = 1'
    expect_result '{}' '[{"id":2}]'
}
