# shellcheck shell=bash
# The fixture of pipeline.bash, on any engines. A file names them on a line of its own:
#
#     # engines: mysql-postgres mariadb-sqlite
#     source "$BATS_TEST_DIRNAME/engines.bash"
#
# Each word is SOURCE-TARGET, or a SOURCE alone where no target is needed, of postgres, mysql, mariadb
# and sqlite. tests/run.sh runs the file once for each word (`tests/run.sh FILE.bats@mysql` for some).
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
