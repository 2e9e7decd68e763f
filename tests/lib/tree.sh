# shellcheck shell=bash
# Objects in the mount. OBJECT is a path below $MNT, such as channels/orders.

# create OBJECT [LINE...]: makes the object and its parents, and writes the lines to its config.
create() {
    mkdir -p "${MNT:?}/$1" || return 1
    (($# == 1)) || printf '%s\n' "${@:2}" >"$MNT/$1/config"
}

# control OBJECT VERB [SECONDS]: writes the verb; fails, printing `error`, if refused or late (120 s).
control() {
    timeout --foreground "${3:-120}" tee "${MNT:?}/$1/control" <<<"$2" >/dev/null ||
        fail "'$2' failed on $1" "$(cat "$MNT/$1/error" "$MNT/$1/status" 2>/dev/null)"
}

# status_of OBJECT KEY: prints the key's value in the object's status; fails if it is absent.
status_of() {
    awk -v key="$2" '$1 == key { sub(/^[^ ]+ */, ""); print; found = 1 } END { exit !found }' \
        "${MNT:?}/$1/status"
}

# wait_for_status OBJECT KEY VALUE [SECONDS]: waits (60 s) for the value; else fails, printing status.
wait_for_status() {
    wait_until "${4:-60}" prints "$3" status_of "$1" "$2" ||
        fail "$(cat "$MNT/$1/status" "$MNT/$1/error" 2>/dev/null)"
}
