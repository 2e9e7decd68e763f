#!/usr/bin/env bash
# Usage: etc/debian/build.sh VERSION BUILD
# For `make deb`: has debhelper build the package in BUILD/deb, and leaves it in BUILD.
set -euo pipefail
version=$1 build=$2
here=$(realpath "$(dirname "$0")")
export CDCFS_SOURCE=${here%/etc/debian} CDCFS_OBJECTS=$build/deb/objects
unset MAKEFLAGS MFLAGS MAKELEVEL
umask 022

debian=$build/deb/cdcfs/debian
rm -rf "${debian%/*}"
mkdir -p "$debian"
cp "$here"/{control,copyright,rules,postrm} "$debian"
cp "$here/../system/account.sh" "$debian/postinst"
cat >"$debian/changelog" <<END
cdcfs ($version) unstable; urgency=medium

  * See docs/changelog.md.

 -- $(sed -n 's/^Maintainer: //p' "$here/control")  $(date -R)
END

cd "${debian%/*}"
dpkg-buildpackage --build=binary --no-sign --no-check-builddeps >../build.log 2>&1 || {
    cat ../build.log >&2
    exit 1
}
mv ../cdcfs_"$version"_*.deb "$build"
ls "$build"/cdcfs_"$version"_*.deb
