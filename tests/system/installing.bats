#!/usr/bin/env bats
# What `make install` and `make deb` bring. tests/install tries both in a clean Debian.

bats_require_minimum_version 1.8.0
# shellcheck source=tests/system/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

# The package is compiled anew, with Debian's flags.
setup_file() {
    export BATS_TEST_TIMEOUT=800
    sandbox_open
}
setup() { WORK=$(mktemp -d "$SANDBOX/work-XXX"); }
teardown() { :; }

# A sanitized run uses the plain build too: that is what gets installed.
in_checkout() {
    local build=$CDCFS_BUILD
    [[ ! ${CDCFS_SANITIZED:-} ]] || build=${build%/*}
    env -u MAKEFLAGS -u CFLAGS -u CDCFS_SANITIZED make -s -j"$(nproc)" -C "$repository" BUILD="$build" "$@"
}

@test "make install fills DESTDIR, and make uninstall leaves only an edited config" {
    in_checkout install DESTDIR="$WORK/a root"
    cd "$WORK/a root"
    expect_equal helper "$(readlink sbin/mount.cdcfs sbin/mount.fuse.cdcfs | uniq)" /usr/local/bin/cdcfs
    expect_match version "$(usr/local/bin/cdcfs --version)" '^cdcfs [0-9]+\.[0-9]+\.[0-9]+$'
    expect_match help "$(usr/local/bin/cdcfs --help)" '^usage: cdcfs' --check
    expect_match unit "$(<usr/local/lib/systemd/system/cdcfs.service)" 'ExecStart=/usr/local/bin/cdcfs /var/lib/cdcfs'
    expect_equal 'blanks left' "$(grep -rlE '@[A-Z]+@' usr/local/{lib,share/man})" ''
    usr/local/bin/cdcfs --check etc/cdcfs

    echo 'min_free = 2G' >>etc/cdcfs/cdcfs.conf
    in_checkout install DESTDIR="$PWD"
    in_checkout uninstall DESTDIR="$PWD"
    expect_equal 'files left' "$(find . ! -type d)" ./etc/cdcfs/cdcfs.conf
    expect_match config "$(<etc/cdcfs/cdcfs.conf)" 'min_free = 2G'
}

@test "a private PREFIX holds everything, and its program reads the config there" {
    ((EUID == 0)) || skip 'only root has a default config directory'
    in_checkout install PREFIX="$WORK/p"
    [[ -x $WORK/p/sbin/mount.cdcfs ]]
    echo 'min_fre = 1G' >"$WORK/p/etc/cdcfs/cdcfs.conf"
    mkdir "$WORK/mnt"
    run -1 timeout 60 "$WORK/p/bin/cdcfs" -f "$WORK/state" "$WORK/mnt"
    expect_match refusal "$output" "$WORK/p/etc/cdcfs/cdcfs.conf"
}

@test "the sample cdcfs.conf and its man page have every setting" {
    local key
    mkdir "$WORK/config"
    echo 'zzzzzzzzzzzzzzzzzzzz = 1' >"$WORK/config/cdcfs.conf"
    run -1 "$CDCFS_BUILD/cdcfs" --check "$WORK/config"
    mapfile -t keys < <(sed -n 's/^hint: .*: //p' <<<"$output" | grep -oE '[a-z_]+')
    ((${#keys[@]} >= 3))
    for key in "${keys[@]}"; do
        grep -q "^#$key = " "$repository/etc/system/cdcfs.conf" || fail "the sample lacks $key"
        grep -q "^\.B.* $key\b" "$repository/docs/man/cdcfs.conf.5" || fail "the man page lacks $key"
    done
}

@test "make deb gives a package that lintian passes" {
    local package
    package=$(in_checkout deb)
    expect_equal lintian "$(lintian --allow-root --fail-on error,warning "$package" 2>&1)" ''
    expect_match contents "$(dpkg-deb -c "$package")" usr/bin/cdcfs sbin/mount.cdcfs man8/cdcfs.8.gz \
        etc/cdcfs/cdcfs.conf system/cdcfs.service
}
