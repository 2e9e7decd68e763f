#!/usr/bin/env bats
# A target's settings that act otherwise on MySQL than on MariaDB.

# engines: postgres-mysql
# shellcheck source=tests/system/mysql_target.bash
source "$BATS_TEST_DIRNAME/mysql_target.bash"

@test "commits that MySQL does not sync are flushed, or refused" {
    restart_target --innodb-flush-method=fsync --innodb-flush-log-at-trx-commit=0 \
        --innodb-flush-log-at-timeout=2700
    create_simple
    use_account 'all on grdl.*' "all on ${TARGET#*/}.*"
    expect_refusal 'innodb_flush_log_at_trx_commit is 0' 'GRANT RELOAD'
    my_sql target "grant reload on *.* to $ACCOUNT"
    replicate
    db_sql "$SOURCE" 'update t set n = 1'
    control "$APPLIER" sync
    control "$APPLIER" stop
    my_crash target
    my_start target
    db_expect_same "$SOURCE" "$TARGET"
}
