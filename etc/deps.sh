#!/usr/bin/env bash
# Usage: etc/deps.sh [build | package | lint | install PACKAGE...]
# Installs what is missing to build and test cdcfs on Debian or Ubuntu; with `lint`, the linters too.
# `build` installs only what `make install` needs, and `package` what `make deb` does.
set -euo pipefail
# shellcheck source=tests/lib/all.sh
source "$(dirname "$0")/../tests/lib/all.sh"

builders=(
    gcc libc6-dev make pkg-config
    fuse3 libfuse3-dev libpq-dev libinih-dev libglib2.0-dev libzstd-dev libxxhash-dev
    default-libmysqlclient-dev libsqlite3-dev zlib1g-dev librdkafka-dev libyajl-dev
    libgmp-dev libpcre2-dev
)
packagers=(debhelper)
packages=(
    "${builders[@]}" "${packagers[@]}" lintian
    libcmocka-dev bats procps jq python3 vim postgresql-common sqlite3 sysbench graphviz kcat openssl curl
    locales
    e2fsprogs mariadb-server-core mariadb-client # the -core package has the programs, and no system service
)
linters=(clang-format clang-tidy libclang-rt-dev shellcheck flake8)
lists_updated=

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        fail "Installing packages needs root or sudo. Run this once as root: $0"
    fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qq -y \
        -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-confold "$@" \
        </dev/null >/dev/null
}

update_lists() {
    # One unreachable source fails an update, yet the others may hold all that is needed.
    [[ $lists_updated ]] || apt_get update || true
    lists_updated=yes
}

install_missing() {
    local installed missing
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
    mapfile -t missing < <(printf '%s\n' "$@" | grep -vxF "$installed")
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    update_lists
    apt_get install --no-install-recommends "${missing[@]}"
}

# The package would create and start a system cluster, which the tests have no use for.
install_server() (
    override=/etc/postgresql-common/createcluster.d/cdcfs.conf
    trap 'as_root rm -f "$override"' EXIT
    as_root install -D -m 644 /dev/null "$override"
    as_root tee "$override" <<<'create_main_cluster = false' >/dev/null
    install_missing postgresql
)

install_postgres() {
    local PG_BINDIR='' bindir
    pg_bindir &>/dev/null || install_server
    bindir=$(pg_bindir)
    install_missing "postgresql-$(basename "${bindir%/bin}")-wal2json"
}

# install_from_conda NAME PREFIX VARIABLE PACKAGE...: for what Debian lacks. It goes into a directory
# of its own, and nothing is put on PATH.
install_from_conda() {
    local prefix=$2
    [[ ! -e $prefix ]] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "Tests on $1 will be skipped: install micromamba, or set $3." >&2
        return 0
    fi
    echo "Installing $1 in $prefix"
    umask 022
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "${@:4}" </dev/null || { rm -rf "$prefix" && return 1; }
}

# Installing the package prometheus would enable and start a server.
extract_promtool() (
    echo "Installing /usr/local/bin/promtool from the package prometheus"
    sandbox_until_exit
    cd "$SANDBOX"
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download prometheus
    dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x ./usr/bin/promtool
    as_root install -D usr/bin/promtool /usr/local/bin/promtool
)

# Only newer releases have a package for it alone.
install_promtool() {
    ! command -v promtool >/dev/null || return 0
    update_lists
    if [[ $(apt-cache show promtool 2>/dev/null) ]]; then
        install_missing promtool
    else
        extract_promtool
    fi
}

# Kafka's broker is Java, and no distribution has it.
install_java() {
    command -v javac >/dev/null || install_missing default-jdk-headless
    command -v mvn >/dev/null || install_missing maven
}

check_fuse() {
    if [[ ! -c /dev/fuse ]]; then
        fail "There is no /dev/fuse. Run 'sudo modprobe fuse', or start the container with" \
            "'--device /dev/fuse --cap-add SYS_ADMIN'."
    elif ! { : <>/dev/fuse; } 2>/dev/null; then
        fail "$(id -un) cannot open /dev/fuse (mode $(stat -c %a /dev/fuse)), so cannot mount." \
            "Run as root, or give it its usual mode: sudo chmod 666 /dev/fuse"
    fi
}

case $* in
'') ;;
lint) packages+=("${linters[@]}") ;;
build) exec "$0" install "${builders[@]}" ;;
package) exec "$0" install "${builders[@]}" "${packagers[@]}" ;;
install\ *)
    install_missing "${@:2}"
    exit
    ;;
*) fail "usage: $0 [build | package | lint | install PACKAGE...]" ;;
esac

if command -v apt-get >/dev/null; then
    install_missing "${packages[@]}"
    install_postgres
    install_promtool
    install_java
else
    echo "This system has no apt, so nothing was installed. cdcfs needs its equivalents of:" \
        "${packages[*]}, promtool, a JDK (17 or later), Maven, and a PostgreSQL server (set PG_BINDIR) with pgbench and" \
        "wal2json." >&2
fi
if [[ $* != lint ]]; then
    install_from_conda 'MySQL 8.4' "$(my_prefix mysql)" MYSQL_PREFIX mysql-{server,client,devel}=8.4
    install_from_conda 'PostgreSQL 18' "$(pg_newer_prefix)" PG18_PREFIX postgresql=18
    kafka_jars >/dev/null
    KAFKA_VERSION=$KAFKA_OLDER kafka_jars >/dev/null
    check_fuse
fi
