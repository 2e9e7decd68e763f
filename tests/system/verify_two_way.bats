#!/usr/bin/env bats
# `verify` where the target has writes of its own, which another applier carries to the source.

# engines: postgres-postgres
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

churn() {
    echo "update t set n = n + 1 where id = $((RANDOM % 3));
        insert into t values (100 + $1, 0); delete from t where id between 100 and 95 + $1;"
}

@test "the target's own writes raise no alarm, and hide no difference" {
    on_both 'create table t (id int primary key, n int)' 'insert into t values (0, 0), (1, 0), (2, 0), (3, 0)'
    db_sql "$TARGET" 'update t set n = 1 where id = 3'
    create channels/back 'source = target'
    control channels/back start
    create graphs/g/appliers/back 'channel = back' 'target = source' 'copy = no'
    replicate 'copy = no'
    control graphs/g/appliers/back start
    db_sql "$TARGET" 'update t set n = 1 where id = 0'
    control graphs/g/appliers/back sync
    SOURCE=$TARGET start_writer churn 0.002
    for _ in 1 2 3; do
        refused EBADMSG "$APPLIER/control" verify
        expect_error "$APPLIER" '1 row differs'
        expect_equal keys "$(jq -c .key "$APPLIER/verify")" '{"id":3}'
    done
    db_sql "$TARGET" 'update t set n = 2 where id = 3'
    control "$APPLIER" verify
    control graphs/g/appliers/back stop
    sleep 0.5
    refused EBADMSG "$APPLIER/control" verify
    expect_match keys "$(jq -c .key "$APPLIER/verify")" '"id":0}' '"id":1}' '"id":2}'
    stop_writer
}
