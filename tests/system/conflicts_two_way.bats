#!/usr/bin/env bats
# Under `on_conflict = newer`, changes that cross end the same way on both nodes.

# engines: postgres-postgres postgres-mariadb
# shellcheck source=tests/system/rings.bash
source "$BATS_TEST_DIRNAME/rings.bash"

ROWS='select id, v, name from t order by id'

# two_way IDENTITY: links a and b, whose t has 300 rows, and its columns in another order on each.
two_way() {
    local node
    on a 'create table t (id int primary key, v int, name varchar(9), other int)' \
        "insert into t select n, 1, 'first', 0 from $(numbers 300)"
    on b 'create table t (other int, name varchar(9), v int, id int primary key)'
    for node in a b; do
        [[ $(db_family "${NODE[$node]}") != pg ]] || on "$node" "alter table t replica identity $1"
    done
    capture a b && link a b 'on_conflict = newer v' && link b a 'on_conflict = newer v' 'copy = no'
}

# changes_of SEED: prints, for each row, updates or a delete or a new key; and inserts, which collide.
changes_of() {
    local id values
    RANDOM=$1
    echo 'begin;'
    for id in $(seq 300); do
        values="v = v + 1 + $((RANDOM % 2)), name = 'n$((RANDOM % 3))', other = $((RANDOM % 3))"
        case $((RANDOM % 6)) in
        0) echo "delete from t where id = $id;" ;;
        1) echo "update t set id = id + 1000, $values where id = $id;" ;;
        2) echo "update t set $values where id = $id; update t set v = v + 1 where id = $id;" ;;
        3 | 4) echo "update t set $values where id = $id;" ;;
        5) echo "insert into t (id, v, name) values (2000 + $id, $((RANDOM % 2)), 'n$((RANDOM % 3))');" ;;
        esac
    done
    echo 'commit;'
}

cross_and_converge() {
    control graphs/g stop
    changes_of 1 | on a
    changes_of 2 | on b
    control graphs/g start
    go_round ab ba
    diff <(on a "$ROWS") <(on b "$ROWS")
    expect_equal 'kinds of conflict' \
        "$(jq -r .conflict graphs/g/appliers/ba/conflicts | sort -u | paste -sd ' ')" 'exists missing older'
}

@test "with whole old rows, crossing changes converge" {
    two_way full
    cross_and_converge
}

# bats test_tags=postgres-postgres
@test "without old rows, crossing changes converge" {
    two_way default
    cross_and_converge
}
