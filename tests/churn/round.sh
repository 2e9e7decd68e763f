# shellcheck shell=bash
# One round of churn. It leaves the mount and the servers as it found them.

# verbs OBJECT VERB...: writes each, with a rest that keeps the load light.
verbs() {
    local verb
    for verb in "${@:2}"; do
        control "$1" "$verb"
        sleep 0.1
    done
}

# must_fail OBJECT VERB
must_fail() {
    ! control "$1" "$2" 2>/dev/null || fail "'$2' should have failed on $1"
}

# cut_short COMMAND...: runs it twice, ending it with SIGINT and with SIGKILL, within 10 to 200 ms.
cut_short() {
    local signal
    for signal in INT KILL; do
        timeout --foreground -s "$signal" "$((10 + RANDOM % 190))e-3" "$@" &>/dev/null || true
    done
}

# interrupt OBJECT VERB: has writers of the verb give up.
interrupt() {
    # shellcheck disable=SC2016
    cut_short bash -c 'echo "$1" >"$0"' "$MNT/$1/control" "$2"
}

# mistake OBJECT: has a bad draft refused, and puts the config back.
mistake() {
    local good
    good=$(<"$MNT/$1/config")
    echo "no_such_key_$RANDOM = 1" >>"$MNT/$1/config"
    must_fail "$1" restart
    echo "$good" >"$MNT/$1/config"
}

# read_around CHANNEL: reads each kind of file of a channel and of a new group, to its end and not.
read_around() {
    local channel=$MNT/channels/$1 group=channels/$1/groups/passing format place
    cat "$channel"/{history,precheck,tables/*.items/{history,columns}} >/dev/null
    cut_short tail -n 5 -f "$channel/events"
    cut_short cat "$channel"/tables/*.items/events
    for format in json debezium canal; do
        create "$group" "format = $format"
        for place in earliest snapshot; do
            echo "$place" >"$MNT/$group/offset"
            head -c 1000 "$MNT/$group/events" >/dev/null
            cut_short cat "$MNT/$group/events"
        done
    done
    cat "$MNT/$group/backlog" >"$SANDBOX/backlog"
    has_lines "$SANDBOX/backlog" 500
    jq -n 'last(inputs).offset' "$SANDBOX/backlog" >"$MNT/$group/commit"
    # These two are open when the group goes.
    process_detach reader cat "$MNT/$group/events"
    process_detach standby cat "$MNT/$group/events"
    wait_for_status "$group" standbys 1
    cut_short cat "$MNT/$group/events"
    echo latest >"$MNT/$group/offset"
    rmdir "$MNT/$group"
    process_expect reader 1
    process_expect standby 1
}

# call_around SERVICE: makes good and bad calls, and some whose callers do not wait.
call_around() {
    local file=$MNT/services/$1/call
    { seq 20 && echo "[$(seq -s , 100)]" '{"key":' '"text"' | tr ' ' '\n'; } |
        python3 tests/system/caller.py "$file" >"$SANDBOX/replies"
    expect_equal "good replies of $1" "$(grep -c '^{"ok":true' "$SANDBOX/replies")" 21
    # shellcheck disable=SC2016
    cut_short bash -c 'exec 3<>"$0"; seq 400 >&3; exec cat <&3' "$file"
}

# stir NAME: puts the channel, the graph and the service of that name through their verbs.
stir() {
    local channel=channels/$1 applier target
    mistake "$channel"
    verbs "$channel" check restart reload stop start sync
    interrupt "$channel" restart
    verbs "$channel" start
    interrupt "$channel" sync
    for target in "${TARGETS[@]}"; do
        applier=graphs/$1/appliers/$target
        mistake "$applier"
        verbs "$applier" check restart 'copy items' sync
        [[ $target == kafka ]] || { verbs "$applier" 'verify items' && interrupt "$applier" verify; }
        cat "$MNT/$applier"/{position,conflicts,verify} >/dev/null
    done
    verbs "graphs/$1" stop start sync
    mistake "services/$1"
    verbs "services/$1" check restart stop start
    call_around "$1"
    read_around "$1"
}

# Each of these is made, found wanting, and removed.
fail_to_connect() {
    local url
    for url in "$(db_url "from-$1/absent")" "$(db_url "from-$1/shop" | sed 's/@/wrong@/')"; do
        create connections/bad "url = $url"
        create channels/bad 'source = bad'
        must_fail channels/bad start
        rmdir "$MNT"/{channels,connections}/bad
    done
}

# through_kafka NAME: reads the topic NAME back, and has a channel with a store on the connection NAME.
through_kafka() {
    create "channels/$1-back" "source = $1-kafka" "topic = $1"
    create "channels/$1-stored" "source = $1" "store = $1-kafka" 'takeover = 3s'
    create "channels/$1-stored/groups/g"
    verbs "channels/$1-back" start sync restart sync
    verbs "channels/$1-stored" start sync
    cut_short cat "$MNT/channels/$1-stored/groups/g/events"
    verbs "channels/$1-stored" restart sync release
    rmdir "$MNT/channels/$1"-{back,stored/groups/g,stored}
}

# round NAME ENGINE: NAME is new each time, for what is remembered by name.
round() {
    local name=$1 engine=$2 target
    create "connections/$name" "url = $(db_url "from-$engine/shop")"
    create "channels/$name" "source = $name" 'tables = items'
    verbs "connections/$name" test
    add_graph "$name" "$name" "set = $(schema_of "$engine").items: note = upper(note)"
    add_service "$name" "$name" "$name" "$engine"
    verbs "graphs/$name" start sync
    verbs "services/$name" start

    on_source "$engine" "create table $name (id int primary key)" "insert into $name values (1), (2)"
    echo "tables = $name" >>"$MNT/channels/$name/config"
    verbs "channels/$name" reload
    verbs "graphs/$name" sync
    on_source "$engine" "alter table $name add note text" "update $name set note = 'x'" "truncate table $name"
    stir "$name"
    through_kafka "$name"
    on_source "$engine" "drop table $name"
    stir "stirred_$engine"
    call_around "steady_$engine"
    read_around "steady_$engine"
    fail_to_connect "$engine"
    cat "$MNT"/{status,alarms,metrics,graphs/*/graph.dot} >/dev/null
    cut_short cat "$MNT/journal"

    # All of these still run, and have a reader.
    process_detach reader cat "$MNT/channels/$name/events"
    rmdir "$MNT"/{"services/$name","graphs/$name"/appliers/*,"graphs/$name","channels/$name"}
    rmdir "$MNT/connections/$name"{,-*}
    process_expect reader 1
    for target in "${ENGINES[@]}"; do
        db_sql "to-$target" "drop database $name"
    done
    rm "$(sqlite_path "to-sqlite/$name")"*
    kafka_admin broker delete "$name" "$(kafka_topics broker | grep "^$name\.position\.")"
}
