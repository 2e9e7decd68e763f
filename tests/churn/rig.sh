# shellcheck shell=bash
# What the churn runs on. Each engine is a source, from-ENGINE, under a light load, and a target,
# to-ENGINE. Each source has two sets of objects that last: `steady_ENGINE` is never restarted, so that
# what a worker gathers shows, and `stirred_ENGINE` is, so that what an object gathers does.

ENGINES=(postgres mysql)
TARGETS=(postgres mysql sqlite kafka)

# on_source ENGINE SQL...
on_source() {
    db_sql "from-$1/shop" "${@:2}"
}

# schema_of ENGINE: prints the schema that events name.
schema_of() {
    if [[ $1 == postgres ]]; then echo public; else echo shop; fi
}

# transactions: prints two a second, which keep the table's size.
transactions() {
    local n
    for ((n = 0; ; n++)); do
        echo "begin; update items set note = 'note $n' where id = $((n % 500 + 1));
            delete from items where id = $((n * 7 % 500 + 1));
            insert into items values ($((n * 7 % 500 + 1)), $n.25, 'new'); commit;"
        sleep 0.5
    done
}

# place TARGET NAME: makes the database NAME there, and the connection NAME-TARGET.
place() {
    case $1 in
    kafka) create "connections/$2-$1" "url = $(kafka_url broker)" "apply_position_schema = $2" ;;
    *)
        db_create "to-$1/$2"
        create "connections/$2-$1" "url = $(db_url "to-$1/$2")" "apply_position_schema = $2"
        ;;
    esac
}

# add_graph NAME CHANNEL [LINE...]: makes the graph NAME, with an applier to a place NAME on each target.
add_graph() {
    local target lines
    for target in "${TARGETS[@]}"; do
        lines=("channel = $2" "target = $1-$target" "${@:3}")
        [[ $target != kafka ]] || lines+=("topic = $1")
        place "$target" "$1"
        create "graphs/$1/appliers/$target" "${lines[@]}"
    done
}

# add_service NAME CONNECTION CHANNEL ENGINE: one with each kind of stage.
add_service() {
    create "services/$1" '[input]' 'columns = key integer' \
        '[source followed]' "follow = $3" "table = $(schema_of "$4").items" \
        '[source counted]' "connection = $2" 'query = select count(*) as n from items' \
        '[lookup found]' "connection = $2" 'query = select note as seen from items where id = :key' \
        '[transform joined]' 'query = select key as id, price from input join found using (_row)' \
        '  join followed on id = key join counted' \
        '[sink kept]' "connection = $2" 'table = calls' 'mode = upsert' '[output]' 'from = joined'
}

# The log's index is in memory, so the retention is short.
add_lasting() {
    local name=$1_$2
    create "connections/$name" "url = $(db_url "from-$2/shop")"
    create "channels/$name" "source = $name" 'retention = 20s' 'exclude = calls'
    create "channels/$name/groups/g" 'commit = auto'
    add_graph "$name" "$name"
    control "graphs/$name" start
    add_service "$name" "$name" "$name" "$2"
    control "services/$name" start
    process_start "$name.consumer" cat "$MNT/channels/$name/groups/g/events"
}

rig_start() {
    local engine
    db_new to-sqlite sqlite
    kafka_new broker
    mount_new
    mount_stop
    # The journal is kept in memory up to its limit, so it starts there.
    seq -f '{"text":"%0100g"}' 19000 >"$MNT.state/journal"
    # Without the allocators' caches, what is freed counts as free.
    mount_start env "LD_PRELOAD=$CDCFS_BUILD/tests/shims/heap_gauge.so" "HEAP_GAUGE=$SANDBOX/heap" \
        G_SLICE=always-malloc GLIBC_TUNABLES=glibc.malloc.tcache_count=0
    # shellcheck disable=SC2034
    IDLE_THREADS=$(threads)
    for engine in "${ENGINES[@]}"; do
        db_new "from-$engine" "$engine"
        db_new "to-$engine" "$engine"
    done
    for engine in "${ENGINES[@]}"; do
        db_create "from-$engine/shop"
        on_source "$engine" 'create table items (id int primary key, price decimal(12,2), note text)' \
            "insert into items values $(seq -s , -f "(%g, 1.5, 'first')" 500)" \
            'create table calls (id int primary key, price decimal(12,2))'
        start_shell "$engine.writer" "$(declare -f transactions); transactions | db_sql from-$engine/shop"
        add_lasting steady "$engine"
        add_lasting stirred "$engine"
    done
}

# rig_empty: ends the load, and removes every object.
rig_empty() {
    local engine
    for engine in "${ENGINES[@]}"; do
        process_running "$engine.writer" || fail "the load on $engine has ended:" "$(<"$SANDBOX/$engine.writer.err")"
        process_kill "$engine.writer"
    done
    rmdir "$MNT"/{services/*,graphs/*/appliers/*,graphs/*,channels/*/groups/*,channels/*,connections/*}
}
