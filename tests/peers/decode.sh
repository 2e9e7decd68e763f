#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR tests/peers/decode.sh ARGUMENT...
# Runs Decode.java.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=tests/lib/all.sh
source "$here/../lib/all.sh"
classpath=$(java_classpath "$here/decoders.pom.xml" "$here/Decode.java")
exec java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp "$classpath" Decode "$@"
