# shellcheck shell=bash
# What the throwaway servers of every engine share. A server's HOME is a directory of the sandbox
# with the files password, port and log.

# Servers refuse to run as root. This prefix runs a program as the owner of their files.
AS_SERVER_OWNER=(env LC_ALL=C)
((EUID)) || AS_SERVER_OWNER+=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

# server_home HOME: makes the directory, with a random password.
server_home() {
    mkdir -m 700 "$1" && od -An -N12 -tx1 /dev/urandom | tr -d ' ' >"$1/password" && server_own "$1"
}

# server_own PATH: gives the files to the account that servers run under.
server_own() {
    ((EUID)) || chown -R nobody "$1"
}

# server_first_start HOME COMMAND...: repeats COMMAND, which starts the server, until its port is free.
server_first_start() {
    local attempt
    # Binding is the only race-free test of a port. These lie below those of outgoing connections.
    for attempt in {1..20}; do
        echo $((15000 + $(od -An -N2 -tu2 /dev/urandom) % 17000)) >"$1/port"
        "${@:2}" && return 0
        grep -q 'Address already in use' "$1/log" || break
        : >"$1/log"
    done
    fail "server ${1##*/} did not start (attempt $attempt)" || server_show_log "$1"
}

# server_show_log HOME: fails, printing the end of the log.
server_show_log() {
    fail "$(tail -n 20 "$1/log")"
}
