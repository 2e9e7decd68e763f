# shellcheck shell=bash
# Loads the whole library. Functions keep their state in files under $SANDBOX, so one process (bats'
# setup_file) can start what another stops, and they report failure with or without `set -e`.

TEST_LIBRARY=$(realpath "${BASH_SOURCE[0]}")

# shellcheck source=tests/lib/check.sh
source "${BASH_SOURCE[0]%/*}/check.sh"
# shellcheck source=tests/lib/sandbox.sh
source "${BASH_SOURCE[0]%/*}/sandbox.sh"
# shellcheck source=tests/lib/process.sh
source "${BASH_SOURCE[0]%/*}/process.sh"
# shellcheck source=tests/lib/server.sh
source "${BASH_SOURCE[0]%/*}/server.sh"
# shellcheck source=tests/lib/postgres.sh
source "${BASH_SOURCE[0]%/*}/postgres.sh"
# shellcheck source=tests/lib/mysql.sh
source "${BASH_SOURCE[0]%/*}/mysql.sh"
# shellcheck source=tests/lib/java.sh
source "${BASH_SOURCE[0]%/*}/java.sh"
# shellcheck source=tests/lib/kafka.sh
source "${BASH_SOURCE[0]%/*}/kafka.sh"
# shellcheck source=tests/lib/sql.sh
source "${BASH_SOURCE[0]%/*}/sql.sh"
# shellcheck source=tests/lib/db.sh
source "${BASH_SOURCE[0]%/*}/db.sh"
# shellcheck source=tests/lib/mount.sh
source "${BASH_SOURCE[0]%/*}/mount.sh"
# shellcheck source=tests/lib/tree.sh
source "${BASH_SOURCE[0]%/*}/tree.sh"
