# shellcheck shell=bash
# Databases as the nodes of a graph. Node N has the connection and the channel N, and its database
# is ${NODE[N]}. The nodes a and c are on the server `source`, and b on `target`.

# shellcheck source=tests/system/engines.bash
source "${BASH_SOURCE[0]%/*}/engines.bash"

setup() {
    common_setup || return 1
    declare -gA NODE=([a]=$SOURCE [b]=$TARGET [c]=${SOURCE}c) URL=()
    db_create "${NODE[c]}"
}

# on NODE [SQL...]: runs it there.
on() {
    db_sql "${NODE[$1]}" "${@:2}"
}

# create_everywhere NODE...: makes the table t, and the keyless table `seen`, where an echo shows.
create_everywhere() {
    local node
    for node; do
        on "$node" 'create table t (id int primary key, v int)' 'create table seen (id int)' || return 1
        [[ $(db_family "${NODE[$node]}") != pg ]] || on "$node" 'alter table seen replica identity full'
    done
}

# use_ordinary_account NODE: from now on, cdcfs is no superuser there. Its role owns t and `seen`.
use_ordinary_account() {
    local role=user$BATS_TEST_NUMBER$1 database=${NODE[$1]#*/} url
    if [[ $(db_family "${NODE[$1]}") == pg ]]; then
        on "$1" "create role $role login replication password 'secret'" \
            "grant create on database $database to $role" "grant all on schema public to $role" \
            "alter table t owner to $role" "alter table seen owner to $role"
    else
        on "$1" "create user $role identified by 'secret'" "grant all on $database.* to $role" \
            "grant all on grdl.* to $role" "grant replication slave, replication client on *.* to $role"
    fi || return 1
    url=$(db_url "${NODE[$1]}")
    URL[$1]=${url%%//*}//$role:secret@${url#*@}
}

connect_node() {
    create "connections/$1" "url = ${URL[$1]:-$(db_url "${NODE[$1]}")}"
}

# capture NODE...: starts their channels.
capture() {
    local node
    for node; do
        connect_node "$node" && create "channels/$node" "source = $node" &&
            control "channels/$node" start || return 1
    done
}

# draft_link FROM TO [LINE...]: makes the applier graphs/g/appliers/FROMTO.
draft_link() {
    local lines=("channel = $1" "target = $2" "${@:3}")
    [[ $(db_family "${NODE[$1]}")/$(db_family "${NODE[$2]}") != my/pg ]] ||
        lines+=("rename = ${NODE[$1]#*/}.* -> public.*")
    connect_node "$2" && create "graphs/g/appliers/$1$2" "${lines[@]}"
}

# link FROM TO [LINE...]: also starts it, and awaits its copy.
link() {
    draft_link "$@" && control "graphs/g/appliers/$1$2" start && control "graphs/g/appliers/$1$2" sync
}

# go_round APPLIER...: syncs each in turn, twice, so that an echo would have arrived.
go_round() {
    local name
    for name in "$@" "$@"; do
        control "graphs/g/appliers/$name" sync || return 1
    done
}

# expect_everywhere QUERY ROWS NODE...
expect_everywhere() {
    local node
    for node in "${@:3}"; do
        expect_rows "${NODE[$node]}" "$1" "$2" || fail "on $node" || return 1
    done
}

# expect_seen IDS NODE...: fails unless `seen` has just these rows on each.
expect_seen() {
    expect_everywhere 'select id from seen order by id' "$@"
}
