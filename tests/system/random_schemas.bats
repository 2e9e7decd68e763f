#!/usr/bin/env bats
# For random schemas and histories, applying sets, applying row by row and the source agree.
# SCHEMA_SEEDS="1 2 3" tries others.

# engines: postgres-postgres mariadb-postgres postgres-mariadb
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"
# shellcheck source=tests/system/schema_changes.bash
source "$BATS_TEST_DIRNAME/schema_changes.bash"

PHASES=5

# make_trigger DATABASE: one table with a trigger that fires makes an applier write every row singly.
make_trigger() {
    db_sql "$1" 'create table watched (id int primary key)' || return 1
    case $(db_family "$1") in
    pg) pg_sql "$1" 'create trigger idle before update on watched for each row
            execute function suppress_redundant_updates_trigger()' ;;
    my) my_sql "$1" 'create trigger idle before update on watched for each row set @idle = 1' ;;
    sqlite) sqlite_sql "$1" 'create trigger idle before update on watched begin select 1; end' ;;
    esac
}

start_both_appliers() {
    SINGLY=${TARGET}_singly
    db_create "$SINGLY" || return 1
    [[ $TARGET_ENGINE != postgres || $SCHEMA == public ]] ||
        pg_sql "$SINGLY" "create schema $SCHEMA" "alter database ${SINGLY#*/} set search_path = $SCHEMA"
    db_sql "$SOURCE" 'create table watched (id int primary key)' && make_trigger "$SINGLY" &&
        connect singly "$SINGLY" && replicate &&
        create graphs/g/appliers/singly 'channel = c' 'target = singly' 'triggers = fire' &&
        control graphs/g/appliers/singly start
}

@test "sets, single rows and the source agree" {
    local seed phase
    start_both_appliers
    for seed in ${SCHEMA_SEEDS:-1}; do
        python3 "$BATS_TEST_DIRNAME/random_schemas.py" "$SOURCE_ENGINE" "$seed" $PHASES "$BATS_TEST_TMPDIR"
        for phase in $(seq 0 $PHASES); do
            echo "seed $seed, phase $phase"
            control graphs/g stop
            db_sql "$SOURCE" "insert into watched values ($seed$phase)"
            db_sql "$SOURCE" <"$BATS_TEST_TMPDIR/$phase.sql"
            control "$CHANNEL" sync
            control graphs/g start
            expect_mirror
            APPLIER=graphs/g/appliers/singly TARGET=$SINGLY expect_mirror
        done
    done
}
