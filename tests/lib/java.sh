# shellcheck shell=bash
# Java programs from Maven Central.

# java_jars POM [-DPROPERTY=VALUE...]: prints the directory in the cache that holds the jars that POM
# depends on, and fetches them if it is not there.
java_jars() {
    local jars
    jars=$(my_cache)/jars-$({ cat "$1" && printf %s "${@:2}"; } | sha256sum | cut -c 1-12)
    [[ -d $jars ]] || _java_fetch "$1" "$jars" "${@:2}" >&2 || return 1
    echo "$jars"
}

# java_classpath POM SOURCE: compiles the source if need be, with every warning as an error, and prints
# the class path that runs it.
java_classpath() {
    local jars classes=${CDCFS_BUILD:?}/java name=${2##*/}
    jars=$(java_jars "$1") && mkdir -p "$classes" || return 1
    (
        flock 9
        [[ $classes/${name%.java}.class -nt $2 ]] || javac -Xlint:all,-path -Werror -cp "$jars/*" -d "$classes" "$2"
    ) 9>"$classes/lock" || return 1
    echo "$classes:$jars/*"
}

_java_fetch() (
    umask 022
    mkdir -p "${2%/*}" && exec 9>"$2.lock" && flock 9 || return 1
    [[ ! -d $2 ]] || return 0
    echo "Installing the jars of ${1##*/} in $2"
    rm -rf "$2.new" && mkdir "$2.new" && cp "$1" "$2.new/pom.xml" &&
        mvn --batch-mode --quiet --file "$2.new/pom.xml" -DoutputDirectory="$2.new" -DincludeScope=runtime \
            "${@:3}" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies </dev/null &&
        mv "$2.new" "$2"
)
