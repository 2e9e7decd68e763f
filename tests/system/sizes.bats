#!/usr/bin/env bats
# What keeps many tables, many readers and huge rows cheap. `make limits` tries the real sizes.

# engines: postgres-postgres
# shellcheck source=tests/system/verify.bash
source "$BATS_TEST_DIRNAME/verify.bash"

# A transaction may then take on 30 tables.
setup_file() {
    common_setup_file max_locks_per_transaction=10 max_connections=18 log_statement=ddl \
        log_replication_commands=on
}

# for_70_tables SQL: prints it for each, with its name for every &.
for_70_tables() {
    seq -f t%g 70 | sed "s/.*/$1;/"
}

count_in_source_log() {
    grep -c "$1" "$SANDBOX/source.pg/log"
}

resident_mb() {
    awk '$1 == "VmRSS:" { print int($2 / 1024) }' "/proc/$(mount_pid)/status"
}

is_resident_below() {
    (($(resident_mb) < $1))
}

@test "no transaction takes on more tables than the server has locks for" {
    for_70_tables 'create table & (id int primary key)' | pg_sql "$SOURCE"
    replicate
    expect_equal 'tables added at a time' "$(pg_sql "$SOURCE" \
        'select count(*) from pg_publication_rel group by xmin::text order by 1' | xargs)" '10 30 30'

    for_70_tables 'insert into & values (1)' | in_one_batch
    control "$APPLIER" sync
    for_70_tables 'select xmin from &' | pg_sql "$TARGET" >"$SANDBOX/writers"
    has_lines "$SANDBOX/writers" 70
    (($(uniq -c "$SANDBOX/writers" | awk '$1 > most { most = $1 } END { print most }') <= 30))

    rmdir "$APPLIER" "$CHANNEL"
    expect_equal 'parts dropped first' "$(count_in_source_log 'ALTER PUBLICATION .* DROP TABLE ONLY public')" 2
    expect_equal publications "$(pg_sql "$SOURCE" 'select count(*) from pg_publication')" 0
}

@test "verify reads many small tables in one snapshot, and still finds a difference" {
    for_70_tables 'create table & (id int primary key); insert into & values (1)' | pg_sql "$SOURCE"
    replicate
    pg_sql "$TARGET" 'delete from t35'
    before=$(count_in_source_log CREATE_REPLICATION_SLOT)
    expect_differences 'public.t35' <<<'["t35",{"id":1},{"id":1},null]'
    (($(count_in_source_log CREATE_REPLICATION_SLOT) - before < 70))
}

@test "the applier goes on while verify is slow to read a table that others follow" {
    pg_sql "$SOURCE" 'create table slow (id int primary key, body text)' 'create table t (id int primary key)' \
        'insert into slow select 1, string_agg(md5(n::text), null) from generate_series(1, 1000) n'
    replicate
    # Only reading the value needs this index.
    session_open "$TARGET" "begin; reindex table $(pg_sql "$TARGET" \
        "select reltoastrelid::regclass from pg_class where relname = 'slow'")"
    start_shell verifier "control $APPLIER verify"
    wait_for_blocked "$TARGET" 1
    insert_ids 1
    control "$APPLIER" sync 30
    session_run commit
    process_expect verifier 0
}

@test "a huge row is written in a set and singly, and readers that wait do not keep it" {
    pg_sql "$SOURCE" 'create table t (id int primary key, body text)' "insert into t values (1, '')"
    replicate
    pg_sql "$SOURCE" "update t set body = repeat('a', 40 << 20)"
    expect_replica
    pg_sql "$SOURCE" "update t set id = 2, body = repeat('b', 40 << 20)"
    expect_replica

    before=$(resident_mb)
    for group in a b c d; do
        create "$CHANNEL/groups/$group"
        echo 2 >"$CHANNEL/groups/$group/offset"
        follow "$group" "$MNT/$CHANNEL/groups/$group/events"
        wait_until 60 has_lines "$SANDBOX/$group.out" 1
    done
    [[ ${CDCFS_SANITIZED:-} ]] || wait_until 10 is_resident_below $((before + 40))
}
