#!/bin/sh
# Makes the account that the daemon runs as, and its state directory. It is also the package's postinst.
set -e

if ! getent passwd cdcfs >/dev/null; then
    groupadd --system --force cdcfs
    useradd --system --gid cdcfs --home-dir /var/lib/cdcfs --no-create-home \
        --shell /usr/sbin/nologin cdcfs
fi
[ -d /var/lib/cdcfs ] || install -d -m 700 -o cdcfs -g cdcfs /var/lib/cdcfs

#DEBHELPER#
