#!/usr/bin/env bash
# Usage: [CDCFS_BUILD=DIR] tests/peers/decode.sh [ARGUMENT...]
# Compiles Decode.java with every warning as an error, and runs it if there are arguments.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=tests/lib/all.sh
source "$here/../lib/all.sh"
classes=${CDCFS_BUILD:-$here/../../build}/peers
jars=$(java_jars "$here/decoders.pom.xml")

mkdir -p "$classes"
(
    flock 9
    [[ $classes/Decode.class -nt $here/Decode.java ]] ||
        javac -Xlint:all,-path -Werror -cp "$jars/*" -d "$classes" "$here/Decode.java"
) 9>"$classes/lock"
(($# == 0)) || exec java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \
    -cp "$classes:$jars/*" Decode "$@"
