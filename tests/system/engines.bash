# shellcheck shell=bash
# The fixture of pipeline.bash, on any engines. A file names them on a line of its own:
#
#     # engines: mysql-postgres mariadb-sqlite
#     source "$BATS_TEST_DIRNAME/engines.bash"
#
# Each word is SOURCE-TARGET, or a SOURCE alone where no target is needed, of postgres, mysql, mariadb
# and sqlite. tests/run.sh runs the file once for each word (`tests/run.sh FILE.bats@mysql` for some).
# A test with `# bats test_tags=WORD, WORD` before it runs only for those.
# Plain `bats FILE` takes the first, or $ENGINES. Tests are skipped where an engine is not installed.
#
# The servers are `source` and `target`, started with the arrays SOURCE_OPTIONS and TARGET_OPTIONS
# if the file sets them. Each test has a new mount as its working directory, with the connections
# `source` and `target`, and:
#
#     $SOURCE, $TARGET                  empty databases, for db_sql, db_url, expect_rows, on_both, ...
#     $SOURCE_ENGINE, $TARGET_ENGINE
#     $SCHEMA                           the schema that events name: public, or MySQL's database
#     $POSITION_TABLE                   quoted for the target
#
# A bare table name means the same table on both sides.

PAIR=${ENGINES:-$(sed -n 's/^# engines: \([^ ]*\).*/\1/p' "$BATS_TEST_FILENAME")}
SOURCE_ENGINE=${PAIR%-*} TARGET_ENGINE=
[[ $PAIR != *-* ]] || TARGET_ENGINE=${PAIR#*-}

# shellcheck source=tests/system/pipeline.bash
source "${BASH_SOURCE[0]%/*}/pipeline.bash"

# if_postgres SQL...: runs it on the source, if that is PostgreSQL.
if_postgres() {
    [[ $SOURCE_ENGINE != postgres ]] || pg_sql "$SOURCE" "$@"
}

# send_old_rows TABLE...: has the source log whole old rows, as keyless tables need and MySQL does anyway.
send_old_rows() {
    if_postgres "$(printf 'alter table %s replica identity full;' "$@")"
}

# create_keyless NAME: makes a table on the source in which a repeated insert shows as a second row.
create_keyless() {
    db_sql "$SOURCE" "create table $1 (id int)" && send_old_rows "$1"
}

# insert_ids ID...: inserts each into the source's t, in a transaction of its own.
insert_ids() {
    printf 'insert into t (id) values (%s);\n' "$@" | db_sql "$SOURCE"
}

# numbers COUNT: prints a table expression for the source, whose column n counts from 1, to 100,000 at most.
numbers() {
    local digits
    digits="(select 0 as d $(seq -s ' ' -f 'union all select %g' 9))"
    echo "(select * from (select 1 + a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d as n
        from $digits a, $digits b, $digits c, $digits d, $digits e) many where n <= $1) numbers"
}

# one_row TABLE CONDITION: prints the end of an UPDATE or DELETE of just one of the source's like rows.
one_row() {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        echo "where ctid = (select min(ctid) from $1 where $2)"
    else
        echo "where $2 limit 1"
    fi
}

# start_writer FUNCTION [PAUSE]: until stop_writer, or for five minutes, runs on the source what `FUNCTION N`
# prints for N = 1, 2, and so on, PAUSE seconds (0.01) apart. $RANDOM is seeded.
start_writer() {
    rm -f "$SANDBOX/writer.stop"
    # shellcheck disable=SC2016
    start_shell writer "$(declare -f "$1")"'
        for ((RANDOM = 1, n = 1; SECONDS < 300; n++)); do
            [[ ! -e $SANDBOX/writer.stop ]] && "$1" $n && sleep "$3" || break
        done | db_sql "$2"' "$1" "$SOURCE" "${2:-0.01}"
}

# stop_writer: waits for its last statement; fails if any did.
stop_writer() {
    process_running writer || fail 'the writer ended early:' "$(<"$SANDBOX/writer.err")" || return 1
    touch "$SANDBOX/writer.stop" && process_expect writer 0
}
