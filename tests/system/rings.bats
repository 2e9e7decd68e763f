#!/usr/bin/env bats
# Two-way graphs, chains and rings: every change gets everywhere once, and never back.

# engines: postgres-postgres mariadb-mariadb postgres-mysql
# shellcheck source=tests/system/rings.bash
source "$BATS_TEST_DIRNAME/rings.bash"

two_way() {
    create_everywhere a b && capture a b && link a b && link b a 'copy = no'
}

# How far every log and every applier has got.
progress() {
    cat channels/*/status graphs/g/appliers/*/status | grep -E '^(next_offset|trx) '
}

kill_thrice() {
    local pause
    for pause in 0.3 0.9 0.6; do
        sleep "$pause" && cd / && mount_kill_and_start && cd "$MNT" || return 1
        wait_for_status graphs/g/appliers/ab state normal || return 1
    done
}

# Each node writes rows of its own. A transaction locks one row of t and no gap, so that it cannot
# deadlock with an applier.
write_own_rows() {
    local n id
    for ((n = 1; SECONDS < 120; n++)); do
        [[ ! -e $SANDBOX/stop$BATS_TEST_NUMBER ]] || break
        id=$((n * 3 + $2))
        echo "begin; insert into t values ($id, 0); insert into seen values ($id); commit;
            update t set v = v + 1 where id = $((n > 1 ? id - 3 : id));"
        ((n <= 10)) || echo "delete from t where id = $((id - 30));"
        sleep 0.02
    done | db_sql "$1"
}

transfer() {
    local amount=$((RANDOM % 50))
    echo "begin; update t set v = v - $amount where id = $((RANDOM % 20 + 1));
        insert into seen values ($amount); commit;
        begin; delete from seen; update t set v = v + $amount where id = $((RANDOM % 20 + 1)); commit;"
}

@test "changes go both ways once, and events show nothing of the marks" {
    two_way
    on a 'insert into t values (1, 1), (2, 2)' 'insert into seen values (1)'
    on b 'insert into t values (3, 3)' 'insert into seen values (2)'
    go_round ab ba
    on a 'update t set v = v + 10 where id = 3'
    on b 'delete from t where id = 1' 'update t set id = 4 where id = 2'
    go_round ab ba
    expect_everywhere 'select * from t order by id' '3|13 4|2' a b
    expect_seen '1 2' a b
    expect_equal 'tables with changes' \
        "$(jq -r 'select(.op != "ddl").table' channels/b/history | sort -u | paste -sd ' ')" 'seen t'
    expect_no_match events "$(<channels/b/history)" 'trail'
}

@test "a chain passes on its copy and its changes" {
    create_everywhere a b
    on a 'insert into seen values (1)'
    capture a b
    link b c
    link a b
    on a 'insert into seen values (2)'
    on b 'insert into seen values (3)'
    go_round ab bc
    expect_seen '1 2 3' b c
    expect_seen '1 2' a
}

@test "what comes from outside crosses a two-way pair once" {
    create_everywhere a b c
    capture a b c
    link a b && link b c && link c b 'copy = no'
    # One transaction on c gets changes with two trails.
    control graphs/g/appliers/bc stop
    on a 'insert into seen values (1)'
    on c 'insert into seen values (2)'
    go_round ab cb
    on b 'insert into seen values (3)'
    control channels/b sync && control graphs/g/appliers/bc start
    go_round ab bc cb
    expect_seen '1 2 3' b c
}

@test "copies and truncates do not come back" {
    create_everywhere a b
    on a "insert into seen select n from $(numbers 30000)"
    capture a b
    link b a 'copy = no'
    link a b
    go_round ab ba
    control graphs/g/appliers/ab 'copy seen'
    go_round ab ba
    expect_everywhere 'select count(*) from seen' 30000 a b

    control graphs/g/appliers/ba stop
    on a 'truncate table seen' 'insert into seen values (1)'
    go_round ab
    control graphs/g/appliers/ab stop
    on a 'insert into seen values (2)'
    control graphs/g start
    go_round ba ab
    expect_seen '1 2' a b
}

@test "schema changes go one way only" {
    two_way
    control graphs/g/appliers/ba stop
    on a 'alter table t add w int' 'insert into t values (1, 1, 1)'
    go_round ab
    on a 'alter table t drop w' 'drop table seen'
    go_round ab
    run ! on b 'select * from seen'
    control graphs/g/appliers/ab stop
    on a 'alter table t add w int' 'update t set w = 7' 'create table seen (id int primary key)' \
        'insert into seen values (5)'
    control graphs/g/appliers/ba start
    go_round ba
    expect_rows "${NODE[a]}" 'select w, seen.id from t, seen' '7|5'
    expect_no_match events "$(<channels/b/history)" 'cdcfs via|GRADELY_VIA'
}

@test "a table that is created while the ring runs goes both ways" {
    two_way
    on a 'create table late (id int primary key)' 'insert into late values (1)'
    go_round ab ba
    on b 'insert into late values (2)'
    on a 'insert into late values (3)'
    go_round ab ba
    expect_everywhere 'select id from late order by id' '1 2 3' a b

    on a 'drop table late'
    go_round ab ba
    on a 'create table late (id int primary key)' 'insert into late values (4)'
    go_round ab ba
    on b 'insert into late values (5)'
    go_round ba
    expect_everywhere 'select id from late order by id' '4 5' a b
}

@test "a table that has come and gone is not made again where it came from" {
    two_way
    control graphs/g/appliers/ba stop
    on a 'create table brief (id int primary key)' 'insert into brief values (1)'
    go_round ab
    on a 'drop table brief'
    go_round ab
    control channels/b sync && control graphs/g/appliers/ba start
    go_round ba ab
    run ! on a 'select * from brief'
    run ! on b 'select * from brief'
}

@test "ordinary accounts replicate both ways across two mounts, also schema changes" {
    local first=$MNT second
    create_everywhere a b
    use_ordinary_account a && use_ordinary_account b
    on a 'insert into seen values (1)'
    mount_new && second=$MNT && capture b
    MNT=$first && capture a && link a b
    MNT=$second link b a 'copy = no'
    there_and_back() {
        for _ in 1 2; do
            go_round ab && MNT=$second go_round ba || return 1
        done
    }
    on a 'insert into t values (1, 1)'
    on b 'insert into t values (2, 2)'
    there_and_back
    expect_everywhere 'select id from t order by id' '1 2' a b

    if_postgres "set role user${BATS_TEST_NUMBER}a" 'create table late (id int primary key)'
    on a 'create table if not exists late (id int primary key)' 'alter table t add w int'
    there_and_back
    on a 'insert into late values (1)' 'update t set w = 5 where id = 1'
    on b 'insert into late values (2)' 'insert into seen values (2)'
    there_and_back
    expect_everywhere 'select late.id, w from late, t where t.id = 1 order by 1' '1|5 2|5' a b
    expect_seen '1 2' a b
}

@test "a ring of three converges under writes on every node and kills, and then goes quiet" {
    local node number=0 before query
    create_everywhere a b c
    capture a b c
    link a b && link b c && link c a 'copy = no'
    for node in a b c; do
        start_shell "writer_$node" "$(declare -f write_own_rows)"'; write_own_rows "$@"' \
            "${NODE[$node]}" $((number++))
    done
    kill_thrice
    touch "$SANDBOX/stop$BATS_TEST_NUMBER"
    for node in a b c; do process_expect "writer_$node" 0; done
    go_round ab bc ca ab
    expect_everywhere 'select count(*) - count(distinct id), count(distinct id % 3) from seen' '0|3' a b c
    for query in 'select * from t order by id' 'select count(*), sum(id) from seen'; do
        expect_everywhere "$query" "$(on a "$query" | paste -sd ' ')" b c
    done

    before=$(progress)
    go_round ab bc ca
    sleep 1
    expect_equal progress "$(progress)" "$before"
}

@test "a reader on the target always sees a constant total, during transfers and kills" {
    local total='select (select sum(v) from t) + (select coalesce(sum(id), 0) from seen)'
    two_way
    on a "insert into t select n, 1000 from $(numbers 20)"
    go_round ab
    start_writer transfer 0.002
    # shellcheck disable=SC2016
    start_shell reader 'while [[ ! -e $SANDBOX/writer.stop ]] && ((SECONDS < 120)); do
        echo "$2" && sleep 0.005; done | db_sql "$1"' "$TARGET" \
        "$total, (select sum(id * v) from t);"
    kill_thrice
    go_round ab
    stop_writer
    process_expect reader 0
    expect_equal totals "$(cut -d '|' -f 1 "$SANDBOX/reader.out" | sort -u)" 20000
    (($(sort -u "$SANDBOX/reader.out" | wc -l) > 3)) || fail 'the reader saw hardly any transfer'
    go_round ab ba
    db_expect_same "$SOURCE" "$TARGET"
}
