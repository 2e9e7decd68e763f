#!/usr/bin/env bats
# Types that only MariaDB has, on either kind of target.

# engines: mariadb-mysql mariadb-mariadb
# shellcheck source=tests/system/mysql_target.bash
source "$BATS_TEST_DIRNAME/mysql_target.bash"

@test "MariaDB's own types stay, or become text" {
    db_sql "$SOURCE" 'create table t (u uuid primary key, a inet4, b inet6, d decimal(40, 38))' \
        "insert into t values (uuid(), '10.0.0.1', '::ffff:10.0.0.1', 1e-38), (uuid(), null, '::1', 1)" \
        'create table bag as select * from t'
    replicate
    if [[ $TARGET_ENGINE == mariadb ]]; then
        expect_types t uuid inet4 inet6 'decimal(40,38)'
    else
        expect_types t 'varchar(36)' 'varchar(15)' 'varchar(45)' longtext
    fi
    in_one_batch 'update t set d = d + 1' 'update bag set d = d + 1'
    expect_replica
}
