#!/usr/bin/env bash
# Usage: CDCFS_BUILD=DIR [SIZES='10 100'] tests/limits/run.sh [NAME...]
# Runs each case at those percentages of its size, with the daemon under a memory cap.
#   PostgreSQL  tables creates columns value transaction groups
#   MySQL       my_tables my_creates my_columns my_value
# A wrong result, or more memory than the case may take, fails the run.
set -euo pipefail
shopt -s inherit_errexit
CDCFS_BUILD=$(realpath "${CDCFS_BUILD:-$(dirname "$0")/../../build}")
cd "$(dirname "$0")/../.."
source tests/lib/all.sh
source tests/limits/measure.sh
source tests/limits/steps.sh
source tests/limits/cases.sh

names=("$@")
((${#names[@]})) || names=({,my_}{tables,creates,columns,value} groups transaction)
for name in "${names[@]}"; do
    [[ -v full_size[$name] ]] || fail "unknown name '$name'" "$(sed -n 's/^#   /  /p' tests/limits/run.sh)"
done
read -ra percentages <<<"${SIZES:-10 100}"
for percentage in "${percentages[@]}"; do
    [[ $percentage =~ ^([1-9][0-9]?|100)$ ]] || fail "SIZES must be from 1 to 100, not '$percentage'"
done

# Each has its own servers and mount, and a failure ends only that one.
run_case() (
    set -e
    name=$1 size=$((full_size[$1] * $2 / 100))
    sandbox_until_exit
    "${name#my_}_case"
)

print_row case size step 'wall s' 'CPU s' 'servers s' 'RSS MB' 'at most'
failures=0
for name in "${names[@]}"; do
    for percentage in "${percentages[@]}"; do
        set +e
        run_case "$name" "$percentage"
        result=$?
        set -e
        ((result == 0)) || { echo "FAILED: $name at $percentage%" && failures=$((failures + 1)); }
    done
done
((failures == 0))
