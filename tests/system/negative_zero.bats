#!/usr/bin/env bats
# A float's negative zero arrives with its sign, or stops the applier.

# engines: postgres-mariadb postgres-mysql mysql-sqlite
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

create_source() {
    db_sql "$SOURCE" 'create table t (id int primary key, wide float8, narrow float4)' \
        'insert into t values (1, -0.5, 0)'
}

# mend ID COLUMN: the applier must stop there; pastes the rule of its hint.
mend() {
    local rule
    wait_until 60 grep -q "column $2 has a negative zero" "$APPLIER/error" &&
        expect_abnormal "$APPLIER" "\\{\"id\":$1\\}" && rule=$(grep -o 'set = .*' "$APPLIER/error") &&
        echo "$rule" >>"$APPLIER/config" || return 1
    control "$APPLIER" restart
}

# bats test_tags=postgres-mariadb, mysql-sqlite
@test "it stops the copy and the stream until the hint's rule is pasted" {
    create_source
    db_sql "$SOURCE" "insert into t values (2, '-0', 0.25)"
    start_channel c
    start_applier a c
    mend 2 wide
    control "$APPLIER" sync
    db_sql "$SOURCE" "insert into t values (3, '-0', '-0')"
    mend 3 narrow
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select id from t where wide = 0 order by id' '2 3'
    expect_rows "$TARGET" 'select wide, narrow * 4 = 1 from t where id = 1' '-0.5|0'
    control "$APPLIER" verify
}

# bats test_tags=postgres-mysql, mysql-sqlite
@test "a column that has room for it keeps it" {
    create_source
    [[ $TARGET_ENGINE != sqlite ]] || db_sql "$TARGET" 'create table t (id int primary key, wide, narrow)'
    db_sql "$SOURCE" "insert into t values (2, '-0', '-0')"
    replicate
    db_sql "$SOURCE" "insert into t values (3, '-0', '-0')" "update t set narrow = '-0' where id = 1"
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select count(*) from t where atan2(wide, -1) < 0 and atan2(narrow, -1) < 0' 3
    control "$APPLIER" verify
}

# bats test_tags=postgres-mysql
@test "a column that rounds has none" {
    create_source
    db_sql "$TARGET" 'create table t (id int primary key, wide double(8, 2), narrow float)'
    replicate
    db_sql "$SOURCE" "insert into t values (2, '-0', 0)"
    mend 2 wide
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select wide from t order by id' '-0.50 0.00'
}
