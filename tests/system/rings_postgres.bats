#!/usr/bin/env bats
# Marks as logical messages, and telling a database from its clones.

# engines: postgres-postgres
# shellcheck source=tests/system/rings.bash
source "$BATS_TEST_DIRNAME/rings.bash"

# clone NODE: makes it a's database on a new server, from a copy of all of a's files.
clone() {
    local name=clone$BATS_TEST_NUMBER$1
    pg_stop source && cp -a "$SANDBOX/source.pg" "$SANDBOX/$name.pg" && pg_start source || return 1
    on_close pg_crash "$name"
    server_first_start "$SANDBOX/$name.pg" pg_start "$name"
    NODE[$1]=$name/${SOURCE#*/}
}

@test "a chain of clones loses nothing, and the way back outlasts the forward channel" {
    create_everywhere a
    clone b && clone c
    capture a b
    link a b && link b c
    on a 'insert into seen values (1)'
    go_round ab bc
    expect_seen 1 a b c

    rmdir graphs/g/appliers/ab channels/a
    pg_restart source
    on b 'insert into seen values (2)'
    link b a 'copy = no'
    go_round bc
    expect_seen '1 2' a b c
}

@test "a clone that has the source's slot stops its applier until that is dropped" {
    create_everywhere a b
    capture a b
    clone c
    wait_for_status channels/a state normal
    link a b && link b c
    on a 'insert into seen values (1)'
    go_round ab
    expect_abnormal graphs/g/appliers/bc 'from a clone of it'
    on c 'select pg_drop_replication_slot(slot_name) from pg_replication_slots'
    wait_until 60 prints 1 on c 'select id from seen'
}

@test "different tables may go different ways" {
    create_everywhere a b
    capture a b
    link a b 'tables = t' && link b a 'tables = seen'
    on a 'insert into t values (1, 1)'
    on b 'insert into seen values (2)'
    go_round ab ba
    expect_everywhere 'select t.id, seen.id from t, seen' '1|2' a b
}

@test "marks are read from a deep backlog" {
    create_everywhere a b
    capture a b
    link a b && link b a 'copy = no'
    control channels/b stop
    on a 'insert into seen values (1)'
    go_round ab
    on b "select from pg_logical_emit_message(false, 'filler', repeat('x', 40000000))" \
        'insert into seen values (2)'
    control channels/b start
    go_round ba ab
    expect_seen '1 2' a b
}

@test "marks that name other places, however many or odd, hide nothing and stop nothing" {
    local trail count=0
    create_everywhere a b
    capture a
    link a b
    for trail in "''" "'a.b.c.d,.x,,'" "repeat('1.2.3.4,', 255) || '1.2.3.4'" "repeat('a', 2047)" \
        "repeat('a', 100000)" "'\\x00ff'::bytea"; do
        on a "begin; select from pg_logical_emit_message(true, 'cdcfs trail', $trail);
            insert into seen values ($((++count))); commit"
    done
    go_round ab
    expect_seen '1 2 3 4 5 6' b
}

@test "a mark precedes the rows that a trigger writes in a subtransaction" {
    create_everywhere a b
    on b "create function note() returns trigger language plpgsql as \$\$ begin
            begin insert into public.seen values (new.id); exception when others then raise; end;
            return new; end \$\$" \
        'create trigger note before insert on t for each row execute function note()'
    capture a b
    link a b 'triggers = fire' && link b a 'copy = no'
    insert_ids 1 2 3
    go_round ab ba
    expect_seen '1 2 3' b
    expect_seen '' a
}
