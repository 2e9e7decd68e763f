# shellcheck shell=bash
# What the daemon holds, in itself and on the servers.

GAUGES=(heap_kb resident_kb mappings descriptors threads files sessions slots publications triggers)

# By how much a gauge may end above where it was after the warm-up. Buffers keep the size of their
# largest use, the heap has gaps, and glibc keeps the stacks of some threads that have ended.
declare -A ALLOWED=([heap_kb]=128 [resident_kb]=8192 [mappings]=16)

heap_kb() { echo $(($(<"$SANDBOX/heap") / 1024)); }
resident_kb() { awk '$1 == "RssAnon:" { print $2 }' "/proc/$(mount_pid)/status"; }
mappings() { wc -l <"/proc/$(mount_pid)/maps"; }
descriptors() { find "/proc/$(mount_pid)/fd" -mindepth 1 | wc -l; }
threads() { awk '$1 == "Threads:" { print $2 }' "/proc/$(mount_pid)/status"; }

# Segments come and go with retention.
files() { find "$MNT.state" -mindepth 1 -ignore_readdir_race -not -path '*/log/*' | wc -l; }

slots() { on_source postgres 'select count(*) from pg_replication_slots'; }
publications() { on_source postgres 'select count(*) from pg_publication'; }
triggers() { on_source postgres 'select count(*) from pg_event_trigger'; }

sessions() {
    local side
    for side in from to; do
        pg_sql "$side-postgres" "select count(*) - 1 from pg_stat_activity
            where backend_type in ('client backend', 'walsender')"
        my_sql "$side-mysql" "select count(*) - 1 from information_schema.processlist where user = 'root'"
    done | awk '{ sum += $1 } END { print sum }'
}

# lower ARRAY: reads each gauge, and keeps the lower value. Work in flight only ever adds.
lower() {
    local -n lowest=$1
    local gauge value
    for gauge in "${GAUGES[@]}"; do
        value=$("$gauge")
        ((value >= ${lowest[$gauge]:-value + 1})) || lowest["$gauge"]=$value
    done
}

# show LABEL ARRAY: prints a line of the table.
show() {
    local -n shown=$2
    local gauge
    printf '%-16s' "$1"
    for gauge in "${GAUGES[@]}"; do
        printf ' %*s' $((${#gauge} + 1)) "${shown[$gauge]:-$gauge}"
    done
    echo
}

# growth BEFORE AFTER: prints a line for each gauge that has risen by more than it may.
growth() {
    local -n before=$1 after=$2
    local gauge
    for gauge in "${!before[@]}"; do
        ((${after[$gauge]} <= ${before[$gauge]} + ${ALLOWED[$gauge]:-0})) ||
            echo "$gauge has grown from ${before[$gauge]} to ${after[$gauge]}"
    done
}
