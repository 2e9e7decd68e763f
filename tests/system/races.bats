#!/usr/bin/env bats
# Verbs, seeks, rmdir and signals, racing open files. `make test-threads ONLY=races` also finds the races
# that do no harm this time. SEED chooses the verbs and the pauses.
# engines: postgres-sqlite

# shellcheck source=tests/system/services.bash
source "$BATS_TEST_DIRNAME/services.bash"

GROUP=$CHANNEL/groups/g

# The log starts with enough for several threads to render. An event's offset is its row's id.
setup() {
    common_setup && db_sql "$SOURCE" 'create table t (id serial primary key, v text)' &&
        start_channel c || return 1
    RANDOM=${SEED:-1} RACERS=()
    db_sql "$SOURCE" 'insert into t select n, md5(n::text) from generate_series(1, 50000) n' &&
        control "$CHANNEL" sync && start_writer insert_next 0.02
}

insert_next() {
    echo "insert into t values ($((50000 + $1)), md5('$((50000 + $1))'));"
}

# race ROLE FILE: starts a racer.py, and waits until it has opened the file.
race() {
    RACERS+=("racer${#RACERS[@]}")
    process_start "${RACERS[-1]}" python3 "$BATS_TEST_DIRNAME/racer.py" "$1" "$MNT/$2" "$RANDOM"
    wait_for_match "$SANDBOX/${RACERS[-1]}.out" . || fail "$(<"$SANDBOX/${RACERS[-1]}.err")"
}

# any WORD...: sets $ANY to one of them.
any() {
    shift $((RANDOM % $#))
    ANY=$1
}

# jostle OBJECT VERB...: writes one of the verbs. One writer in three is interrupted, or nearly so.
jostle() {
    any "${@:2}"
    if ((RANDOM % 3)); then
        control "$1" "$ANY"
    else
        timeout --foreground -s INT "$((1 + RANDOM % 30))e-3" tee "$MNT/$1/control" <<<"$ANY" &>/dev/null || true
        control "$1" start
    fi
}

# repeat TIMES COMMAND...
repeat() {
    local n
    for ((n = 0; n < $1; n++)); do
        "${@:2}"
    done
}

# until_met WHAT [COMMAND...]: repeats the command until a racer has met WHAT.
until_met() {
    local end=$((SECONDS + 60))
    until grep -qx "$1" "$SANDBOX"/racer*.out; do
        ((SECONDS < end)) || fail "no racer has met $1"
        expect_racing
        "${@:2}"
        sleep 0.02
    done
}

expect_racing() {
    local racer
    for racer in "${RACERS[@]}"; do
        process_running "$racer" || fail "$racer has ended early:" "$(<"$SANDBOX/$racer.err")"
    done
}

# remove_under_racers OBJECT...: fails unless that ends each racer, and none has found fault.
remove_under_racers() {
    local racer
    expect_racing
    timeout 60 rmdir "$@"
    for racer in "${RACERS[@]}"; do
        process_expect "$racer" 0
    done
    rm "$SANDBOX"/racer*
}

jostle_channel() {
    any '*' t 't, u*'
    create "$CHANNEL" 'source = source' "tables = $ANY"
    jostle "$CHANNEL" restart reload reload sync $'stop\nstart'
}

seek() {
    any snapshot earliest $((RANDOM % 500 * 100 + 1)) $((RANDOM % 500 * 100 + 1)) 49901
    echo "$ANY" >"$GROUP/offset"
    sleep "$((RANDOM % 30))e-3"
}

@test "readers of a channel get whole lines in order while it restarts, reloads and goes" {
    race stream "$CHANNEL/events"
    race stream "$CHANNEL/history"
    race stream "$CHANNEL/tables/public.t/events"
    repeat 12 jostle_channel
    until_met megabytes
    remove_under_racers "$CHANNEL"
}

@test "a group's readers move only where it is sought to, until it goes" {
    create "$GROUP"
    race group "$GROUP/events"
    race group "$GROUP/backlog"
    echo snapshot >"$GROUP/offset"
    until_met snapshots
    repeat 30 seek
    until_met seeks seek
    echo earliest >"$GROUP/offset"
    repeat 3 jostle_channel
    until_met lines
    remove_under_racers "$GROUP"
}

@test "callers get their own replies in order while a service stops, restarts and goes" {
    job <<'CONFIG'
        [input]
        columns = key integer
        [source followed]
        follow = c
        table = public.t
        [lookup found]
        connection = source
        query = select v from t where id = :key
        [transform both]
        query = select followed.v as followed, found.v as found
          from input join found using (_row) join followed on id = key
        [output]
        shape = row
CONFIG
    race call "$SERVICE/call"
    race call "$SERVICE/call"
    race call "$SERVICE/call"
    until_met results
    repeat 8 jostle "$SERVICE" restart $'stop\nstart'
    until_met refusals jostle "$SERVICE" $'stop\nstart'
    remove_under_racers "$SERVICE"
}

@test "an applier stays exact while its verbs and its channel's are interrupted" {
    replicate
    race stream "$CHANNEL/events"
    for _ in {1..6}; do
        jostle "$APPLIER" restart sync copy verify $'stop\nstart'
        jostle_channel
    done
    stop_writer
    expect_replica
    remove_under_racers "$APPLIER" "$CHANNEL"
}
