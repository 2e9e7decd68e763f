#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR etc/demo.sh
# A tour of cdcfs on two throwaway PostgreSQL servers. Fails if the replica ends up different.
# Commands are quoted so that they are shown as one would type them.
# shellcheck disable=SC2016
set -euo pipefail
CDCFS_BUILD=$(realpath "${CDCFS_BUILD:-$(dirname "$0")/../build}")
# shellcheck source=tests/lib/all.sh
source "$(dirname "$0")/../tests/lib/all.sh"

bold='' cyan='' plain=''
[[ ! -t 1 || ${NO_COLOR:-} ]] || bold=$'\e[1m' cyan=$'\e[36m' plain=$'\e[0m'

heading() {
    [[ ! -t 1 ]] || sleep 1
    printf '\n%s# %s%s\n' "$bold" "$1" "$plain"
}

show() {
    printf '%s$ %s%s\n' "$cyan" "$1" "$plain"
}

run() {
    show "$1"
    eval "$1" || fail "That failed. The error files and the daemon's log say:" \
        "$(cat "$MNT"/{connections,channels,graphs/*/appliers}/*/error 2>/dev/null)" "$(mount_log)"
}

enter_mount() {
    show "cdcfs -f -o config=${MNT##*/}.conf ${MNT##*/}.state ${MNT##*/} & cd ${MNT##*/}"
    cd "$MNT"
}

set_up() {
    heading 'Two throwaway PostgreSQL servers, $SOURCE and $REPLICA, and a mount'
    pg_new source
    pg_new replica
    SOURCE=$(pg_url source) REPLICA=$(pg_url replica) PATH=$(pg_bindir):$PATH
    export SOURCE REPLICA PSQLRC=/dev/null PSQL_PAGER=
    run 'psql $SOURCE -qc "create table orders (id int primary key, item text, total numeric)"'
    run "psql \$SOURCE -qc \"insert into orders values (1, 'kettle', 39.00)\""
    mount_new
    enter_mount
}

capture() {
    heading 'A channel captures the changes of a database, and cat follows them'
    run 'mkdir connections/shop channels/orders'
    run 'echo "url = $SOURCE" > connections/shop/config'
    run "printf 'source = shop\ntables = public.*\n' > channels/orders/config"
    run 'echo start > channels/orders/control'
    show 'cat channels/orders/events &'
    process_start reader cat "$MNT/channels/orders/events"
    change 1 "insert into orders values (2, 'teapot', 19.90)"
    change 2 'update orders set total = 35.00 where id = 1'
    process_kill reader
}

# change N SQL: commits SQL on the source, and shows the Nth line of the running cat.
change() {
    run "psql \$SOURCE -qc \"$2\""
    wait_until 30 has_lines "$SANDBOX/reader.out" "$1"
    sed -n "$1p" "$SANDBOX/reader.out"
}

seek() {
    local group=channels/orders/groups/cache
    heading 'A consumer group remembers what it has handled, and can seek back'
    run "mkdir $group && cd $group"
    run 'jq .offset backlog > commit && cat offset'
    run "echo trx:2 > offset && jq -c '{trx, op, after}' backlog"
    run "echo earliest > offset && jq -c '{trx, op, after}' backlog"
    run 'cd $MNT'
}

replicate() {
    heading 'An applier copies the tables to a replica, and then follows'
    run "mkdir -p connections/dw $applier"
    run 'echo "url = $REPLICA" > connections/dw/config'
    run "printf 'channel = orders\ntarget = dw\n' > $applier/config"
    run 'echo start > graphs/report/control'
    run "echo sync > $applier/control"
    run "psql \$SOURCE -qc \"insert into orders values (3, 'mug', 7.50)\""
    show_replica
}

crash() {
    heading 'The daemon is killed; the applier resumes where the replica says it was'
    show "kill -9 $(mount_pid)"
    cd /
    mount_kill
    run "psql \$SOURCE -qc \"delete from orders where id = 2; insert into orders values (4, 'tray', 12.00)\""
    mount_start
    enter_mount
    run "echo restart > $applier/control"
    show_replica
    run "cat $applier/position"
    run 'cat status'
}

show_replica() {
    run "echo sync > $applier/control"
    run 'psql $REPLICA -P footer=off -c "table orders order by id"'
}

explore() {
    cat <<HINT

This shell is in the mount; exit removes everything. Try:
  cat status
  cat channels/orders/events &
  psql \$SOURCE -c "update orders set total = total * 2"
  psql \$REPLICA -c "table orders"

HINT
    # A reader left in the background would complain when the daemon stops.
    cat >"$SANDBOX/bashrc" <<'RC'
PS1='cdcfs${PWD#"$MNT"}\$ '
trap 'kill $(jobs -p) 2>/dev/null' EXIT
RC
    HISTFILE=/dev/null bash --rcfile "$SANDBOX/bashrc" -i || true
}

applier=graphs/report/appliers/dw
sandbox_until_exit
set_up
capture
seek
replicate
crash
pg_expect_same source replica
heading 'The checksums of source and replica match'
[[ ! -t 0 || ! -t 1 ]] || explore
