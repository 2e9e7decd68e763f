#!/usr/bin/env bats
# mount(8), fstab and syslog. Each script runs in a mount namespace of its own, where the helpers
# are installed and /etc/fstab, /mnt, /srv, /var/lib and /dev/log are the test's.
# shellcheck disable=SC2016 # the scripts are expanded where they run

# shellcheck source=tests/system/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

setup() {
    common_setup
    ((EUID == 0)) || skip 'mount(8) needs root'
    WORK=$(mktemp -d "$SANDBOX/work-XXX")
    chmod 755 "$WORK"
    mkdir -p "$WORK"/{sbin,dev,mnt/cdc,srv,lib/cdcfs,config}
    cp -s /usr/sbin/* "$WORK/sbin" 2>/dev/null || true
    ln -sf "$CDCFS_BUILD/cdcfs" "$WORK/sbin/mount.cdcfs"
    ln -sf "$CDCFS_BUILD/cdcfs" "$WORK/sbin/mount.fuse.cdcfs"
    touch "$WORK"/{fstab,dev/fuse,dev/null,dev/urandom}
    ln -s /proc/self/fd "$WORK/dev/fd"
    ln -s fd/0 "$WORK/dev/stdin"
    process_start syslog python3 -u -c '
import socket, sys
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind(sys.argv[1])
while True:
    print(log.recv(65536).decode())' "$WORK/dev/log"
    wait_until 60 test -S "$WORK/dev/log"
    chmod 666 "$WORK/dev/log"
    cd /
}

# inside SCRIPT: fails, showing its output, if a command in it does. No daemon outlives it.
inside() {
    cat >"$WORK/script" <<END
mount -t proc proc /proc
for node in fuse null urandom; do mount --bind /dev/\$node $WORK/dev/\$node; done
mount --bind $WORK/fstab /etc/fstab
for pair in dev:/dev mnt:/mnt srv:/srv lib:/var/lib sbin:/sbin; do mount --rbind $WORK/\${pair%:*} \${pair#*:}; done
mount -t tmpfs tmpfs /run
mounts() { grep -c ' /mnt/cdc ' /proc/self/mounts || true; }
ended() { flock -w 60 \${1:-/var/lib/cdcfs} true && test "\$(mounts)" = 0; }
fails() { if "\$@"; then return 1; fi; }
set -x
$1
END
    output=$(close_extra_descriptors &&
        timeout 120 unshare --mount --pid --fork --kill-child bash -e "$WORK/script" 2>&1) ||
        fail "$output"
}

@test "fstab's usual options mount, under both types, and umount stops the daemon" {
    inside '
for line in "cdcfs defaults" "fuse.cdcfs defaults,nofail,_netdev" "cdcfs noauto,user,relatime,noatime" \
    "fuse.cdcfs x-systemd.automount,x-systemd.after=postgresql.service,comment=cdc,config=/srv"; do
    echo "/var/lib/cdcfs /mnt/cdc $line 0 0" >/etc/fstab
    mount /mnt/cdc
    test "$(cat /proc/$(cat /var/lib/cdcfs/pid)/comm)" = cdcfs
    mkdir "/mnt/cdc/channels/c$((++count))"
    umount /mnt/cdc
    ended
done'
    expect_equal channels "$(cd "$WORK/lib/cdcfs/channels" && echo *)" 'c1 c2 c3 c4'
    expect_equal 'clean stops' "$(grep -c unmounted "$WORK/lib/cdcfs/journal")" 4
}

@test "mount -a mounts once, and a second mount is refused" {
    inside '
echo "/var/lib/cdcfs /mnt/cdc cdcfs nofail,_netdev 0 0" >/etc/fstab
mount --fake /mnt/cdc
test "$(mounts)" = 0
mount -a
mount -a
fails mount /mnt/cdc
fails mount -t cdcfs /srv/other /mnt/cdc
fails mount -t cdcfs /var/lib/cdcfs /srv
fails mount -o remount /mnt/cdc
test "$(mounts)" = 1
kill "$(cat /var/lib/cdcfs/pid)"
ended
fails mount -t cdcfs -o nonsense /var/lib/cdcfs /mnt/cdc'
    expect_match refusals "$output" 'already mounted' 'in use by another' 'cannot be remounted' \
        'unknown option.*nonsense'
}

@test "a read-only mount takes no write, and still captures" {
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    mkdir -p "$WORK"/srv/{connections/source,channels/c}
    echo "url = $(pg_url "$SOURCE")" >"$WORK/srv/connections/source/config"
    echo 'source = source' >"$WORK/srv/channels/c/config"
    inside "
mount -t cdcfs -o ro,config=/srv /var/lib/cdcfs /mnt/cdc
fails mkdir /mnt/cdc/channels/new
fails tee /mnt/cdc/channels/c/control <<<stop
until grep -q 'state normal' /mnt/cdc/channels/c/status; do sleep 0.05; done
$(pg_bindir)/psql '$(pg_url "$SOURCE")' -c 'insert into t values (7)'
head -n 1 /mnt/cdc/channels/c/events
umount /mnt/cdc
ended"
    expect_match output "$output" 'Read-only file system' '"after":\{"id":7\}'
}

@test "in the background the daemon logs to syslog, and no password" {
    inside '
mount -t cdcfs /var/lib/cdcfs /mnt/cdc
cd /mnt/cdc
mkdir connections/down channels/c
echo "url = postgresql://cdc:hunter2@127.0.0.1:1/shop" >connections/down/config
echo "source = down" >channels/c/config
fails tee channels/c/control <<<start
cd /
umount /mnt/cdc
ended'
    wait_for_match "$SANDBOX/syslog.out" unmounted
    expect_match syslog "$(<"$SANDBOX/syslog.out")" '<30>[^{]* cdcfs\[[0-9]+\]: .*"text":"mounted"' \
        '"channels/c","event":"control","text":"start"'
    expect_no_match syslog "$(<"$SANDBOX/syslog.out")" hunter2
}

@test "an ordinary user mounts and unmounts" {
    # Containers often have a /dev/fuse for root alone.
    mknod -m 666 "$WORK/dev/open-fuse" c 10 229
    install -m 755 "$CDCFS_BUILD/cdcfs" "$WORK/srv"
    inside '
mount -t tmpfs -o dev tmpfs /run && cp -a /dev/open-fuse /run/fuse && mount --bind /run/fuse /dev/fuse
chown nobody /mnt/cdc /var/lib/cdcfs
as_user() { setpriv --reuid nobody --regid nogroup --clear-groups "$@"; }
as_user /srv/cdcfs /var/lib/cdcfs /mnt/cdc
as_user mkdir /mnt/cdc/channels/mine
as_user fusermount3 -u /mnt/cdc
ended
as_user /srv/cdcfs /var/lib/cdcfs /mnt/cdc
as_user test -d /mnt/cdc/channels/mine
kill "$(cat /var/lib/cdcfs/pid)"
ended'
}

@test "the manual mounts from fstab, and moves the state directory" {
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    local insert
    insert="$(pg_bindir)/psql '$(pg_url "$SOURCE")' -c 'insert into t select count(*) + 1 from t'"
    inside "
$(block docs/installing.md 'From fstab' sh 1)
mkdir /mnt/cdc/connections/source /mnt/cdc/channels/c
echo 'url = $(pg_url "$SOURCE")' >/mnt/cdc/connections/source/config
echo 'source = source' >/mnt/cdc/channels/c/config
echo start >/mnt/cdc/channels/c/control
$insert
echo sync >/mnt/cdc/channels/c/control
$(block docs/installing.md 'Backing up and moving' sh 1)
$insert
echo sync >/mnt/cdc/channels/c/control
cp /mnt/cdc/channels/c/history /srv
umount /mnt/cdc
ended /srv/cdcfs"
    expect_equal rows "$(jq -sc 'map(.after.id)' "$WORK/srv/history")" '[1,2]'
}
