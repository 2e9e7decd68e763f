#!/usr/bin/env bats
# A commit that was sent twice, and whose first copy reaches the broker within the next transaction.

# engines: postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

setup() {
    common_setup || return 1
    process_start proxy python3 "$BATS_TEST_DIRNAME/kafka_late_commit.py" "$SANDBOX/k.kafka/port" 2
    wait_until 30 test -s "$SANDBOX/proxy.out"
    local address
    address=127.0.0.1:$(<"$SANDBOX/proxy.out")
    kafka_new_behind k "$address"
    create connections/target "url = kafka://$address"
}

publishes() {
    insert_ids "$1" && wait_until 60 control "$APPLIER" sync
}

@test "a commit that arrives late does not commit half of the next transaction" {
    db_sql "$SOURCE" 'create table t (id int primary key)'
    replicate 'topic = t'
    publishes 1
    process_signal proxy HUP
    publishes 2
    publishes 3
    publishes 4
    grep -q delivered "$SANDBOX/proxy.out"
    expect_equal ids "$(kafka_read k t | jq '.after.id | values' | xargs)" '1 2 3 4'
}
