# shellcheck shell=bash
# What a campaign runs on. Each engine is a source, from-ENGINE, and a target, to-ENGINE. Each source
# goes to every target and to Kafka. PostgreSQL's topic comes back as the channel `relay`, and MariaDB's
# channel has Kafka as its store. The daemon reaches every server through a proxy. Its state and the
# SQLite targets lie on a disk of their own.

ENGINES=(postgres mysql mariadb)
SERVERS=("${ENGINES[@]/#/from-}" "${ENGINES[@]/#/to-}" broker)
CHANNELS=("${ENGINES[@]}" relay)
APPLIERS=({postgres,mysql,mariadb}-{postgres,mysql,mariadb,sqlite} relay-sqlite)
CHAOS=${BASH_SOURCE[0]%/*}

# origin_of CHANNEL|APPLIER: prints the engine whose rows it carries. Their schema is ENGINE_shop.
origin_of() {
    if [[ $1 == relay* ]]; then echo postgres; else echo "${1%-*}"; fi
}

# target_of APPLIER: prints its DATABASE.
target_of() {
    if [[ $1 == *-sqlite ]]; then echo "files/${1%-*}"; else echo "to-${1#*-}"; fi
}

proxy_start() {
    process_start "$1.proxy" python3 "$CHAOS/proxy.py" "${@:2}"
    wait_until 30 test -s "$SANDBOX/$1.proxy.out"
}

proxy_address() {
    echo "127.0.0.1:$(<"$SANDBOX/$1.proxy.out")"
}

servers_start() {
    local server
    for server in "${SERVERS[@]:0:6}"; do
        db_new "$server" "${server#*-}"
        proxy_start "$server" "$SANDBOX/$server.$(db_family "$server")/port"
    done
    proxy_start broker "$SANDBOX/broker.kafka/port" 2
    kafka_new_behind broker "$(proxy_address broker)"
}

tables_create() {
    local shop=$1_shop
    db_sql "from-$1" "create schema $shop" "create table $shop.marks (seq int)" \
        "create table $shop.slots (id int primary key, seq int)" \
        "create table $shop.entries (seq int, part int, note text, primary key (seq, part))"
    [[ $1 != postgres ]] || pg_sql "from-$1" "alter table $shop.marks replica identity full"
}

disk_mount() {
    mount -o loop "$SANDBOX/disk.image" "$DISK"
}

disk_new() {
    DISK=$SANDBOX/disk
    mkdir "$DISK"
    mkfs.ext4 -q -m 0 "$SANDBOX/disk.image" 512M >/dev/null
    disk_mount
    on_close umount --lazy "$DISK"
    mkdir -m 700 "$DISK"/{state,sqlite}
    ln -s "$DISK/sqlite" "$SANDBOX/files.sqlite"
    sync --file-system "$DISK"
}

daemon_start() {
    mount_start env "LD_PRELOAD=$CDCFS_BUILD/tests/shims/failing_disk.so" \
        "FAIL_SYNC_WHILE=$SANDBOX/failing-sync" "FAIL_WRITE_WHILE=$SANDBOX/failing-write"
}

# Without min_free the disk really fills. The short retention gives small segments, which the idle
# group keeps.
objects_create() {
    local server channel applier lines verb
    for server in "${SERVERS[@]:0:6}"; do
        create "connections/$server" "url = $(db_url "$server" | sed -E "s/127.0.0.1:[0-9]+/$(proxy_address "$server")/")"
    done
    create connections/broker "url = kafka://$(proxy_address broker)"
    for channel in "${CHANNELS[@]}"; do
        case $channel in
        relay) lines=('source = broker' 'topic = postgres') ;;
        mariadb) lines=('source = from-mariadb' 'store = broker' 'takeover = 3s') ;;
        *) lines=("source = from-$channel" 'retention = 4m') ;;
        esac
        create "channels/$channel" "${lines[@]}"
        create "channels/$channel/groups/idle"
        create "channels/$channel/groups/consumer"
        create "connections/$channel-sqlite" "url = $(db_url "files/$channel")"
        [[ $channel == relay ]] || create "graphs/out/appliers/$channel" "channel = $channel" 'target = broker' \
            "topic = $channel" 'partition_by = none'
    done
    for applier in "${APPLIERS[@]}"; do
        server=$(target_of "$applier")
        [[ $server != files/* ]] || server=$applier
        create "graphs/in/appliers/$applier" "channel = ${applier%-*}" "target = $server"
    done
    for verb in start sync; do
        control graphs/out "$verb"
    done
    control graphs/in start
    control graphs/in sync
}

# committed ENGINE: prints the number of that source's last transaction.
committed() {
    db_sql "from-$1" "select coalesce(max(seq), 0) from $1_shop.marks"
}

# write ENGINE: commits the history, and goes on where it was after any failure.
write() {
    local last database=from-$1/$1_shop
    [[ $1 != postgres ]] || database=from-$1
    while :; do
        last=$(committed "$1") && python3 "$CHAOS/history.py" "$SEED" "$1_shop." $((last + 1)) | db_sql "$database"
        sleep 0.3
    done
}

# summary APPLIER ORIGIN: prints a query for the transaction that the last `sync` has promised, and
# for sums of the target's tables, read at one moment.
summary() {
    local shop=$2_shop. column columns=('max(seq) marks' 'sum(seq) slots' {'count(*)','sum(seq)'}' marks'
        {'count(*)','sum(seq+part)'}' entries') query promised
    [[ $1 != *-sqlite ]] || shop=
    read -r promised <"$SANDBOX/$2.synced"
    query="select $promised"
    for column in "${columns[@]}"; do
        query+=", (select coalesce(${column% *}, 0) from $shop${column#* })"
    done
    echo "$query;"
}

# watch APPLIER: notes that summary five times a second.
watch() {
    local origin
    origin=$(origin_of "$1")
    while :; do
        while summary "$1" "$origin"; do
            sleep 0.2
        done | db_sql "$(target_of "$1")" >>"$SANDBOX/$1.seen"
        sleep 0.3
    done
}

# background FUNCTION NAME: calls it with NAME, as the process NAME.FUNCTION.
background() {
    SEED=$SEED start_shell "$2.$1" "source ${CHAOS@Q}/rig.sh; $1 $2"
}

rig_start() {
    local name
    servers_start
    disk_new
    mount_new 'min_free = 0'
    mount_stop
    rm -r "$MNT.state"
    ln -s "$DISK/state" "$MNT.state"
    daemon_start
    for name in "${ENGINES[@]}"; do
        tables_create "$name"
        echo 0 >"$SANDBOX/$name.synced"
    done
    objects_create
    for name in "${CHANNELS[@]}"; do
        process_start "$name.consumer" python3 "$CHAOS/consumer.py" "$MNT/channels/$name/groups/consumer"
    done
    for name in "${APPLIERS[@]}"; do
        background watch "$name"
    done
    for name in "${ENGINES[@]}"; do
        background write "$name"
    done
}
