#!/usr/bin/env bats
# `make test-install`: the README's first run in a clean Debian, from the package and from a clone.
# The servers run outside it. SUITE and MIRROR go to debootstrap.
# shellcheck disable=SC2016 # the scripts are expanded where they run

# shellcheck source=tests/system/common.bash
source "$BATS_TEST_DIRNAME/../system/common.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/../system/manual.bash"

setup_file() {
    common_setup_file
    debootstrap --variant=minbase "${SUITE:-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)}" \
        "$SANDBOX/clean" ${MIRROR:+"$MIRROR"} >"$SANDBOX/debootstrap.log" 2>&1 ||
        fail "$(tail "$SANDBOX/debootstrap.log")"
}

setup() {
    SOURCE=source/test$BATS_TEST_NUMBER TARGET=target/test$BATS_TEST_NUMBER
    db_create "$SOURCE"
    db_create "$TARGET"
    ROOT=$(mktemp -d "$SANDBOX/root-XXX")
    cp -a "$SANDBOX/clean/." "$ROOT"
    cp /etc/hosts /etc/resolv.conf "$ROOT/etc"
    pg_sql "$SOURCE" 'create table orders (id int primary key)' 'insert into orders values (1)'
}

teardown() { :; }

# inside SCRIPT: fails, showing its output, if a command in it does. No daemon or mount outlives it.
inside() {
    printf '%s\n' 'export DEBIAN_FRONTEND=noninteractive' "$1" >"$ROOT/script"
    output=$(close_extra_descriptors && unshare --mount --pid --fork --kill-child sh -ec '
        mount --bind "$0" "$0"; mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"
        exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root chroot "$0" bash -ex /script' \
        "$ROOT" 2>&1) || fail "$(tail -n 40 <<<"$output")"
}

first_run() {
    inside "
apt-get -qq -y install jq
$(block README.md 'A first run' sh 1 | sed -e "s|postgresql://cdc@db1/shop|$(pg_url "$SOURCE")|" \
        -e "s|postgresql://cdc@db2/dw|$(pg_url "$TARGET")|")
test \"\$(stat -c %U /proc/\$(cat /var/lib/cdcfs/pid)/task)\" = cdcfs
cd /
umount /mnt/cdc
flock -w 60 /var/lib/cdcfs true"
    pg_expect_same "$SOURCE" "$TARGET"
}

@test "the package alone runs the first example from fstab, and purging keeps the state" {
    cp "$CDCFS_BUILD"/cdcfs_*.deb "$ROOT/tmp"
    inside 'apt-get -qq update && apt-get -qq -y --no-install-recommends install /tmp/cdcfs_*.deb'
    first_run
    inside 'apt-get -qq -y purge cdcfs'
    [[ ! -e $ROOT/usr/bin/cdcfs && ! -e $ROOT/etc/cdcfs && -d $ROOT/var/lib/cdcfs/channels/orders ]]
}

@test "a clone with make install runs it too, once the clone is gone" {
    git clone -q "file://$(realpath "$repository")" "$ROOT/tmp/cdcfs"
    inside 'cd /tmp/cdcfs && etc/deps.sh build && make -s -j"$(nproc)" install && rm -rf /tmp/cdcfs'
    first_run
}
