#!/usr/bin/env bash
# Usage: tests/run_file.sh TOTALS FILE[@ENGINES]
# For run.sh: runs one file's tests in a sandbox of their own, prints their output in one piece, and
# appends "PASSED FAILED SKIPPED FILE" to TOTALS.
set -euo pipefail
source tests/lib/all.sh
totals=$1 file=$2 broken=0

sandbox_until_exit
case $file in
*.c) command=("$CDCFS_BUILD/${file%.c}") ;;
*@*) command=(env ENGINES="${file#*@}" bats --tap --filter-tags '' --filter-tags "${file#*@}" "${file%@*}") ;;
*) command=(bats --tap "$file") ;;
esac
# ThreadSanitizer's reports go to files, which outlast a daemon that is killed, whoever runs it.
mkdir -m 1777 "$SANDBOX/reports"
export TSAN_OPTIONS="log_path=$SANDBOX/reports/thread exitcode=0 ${TSAN_OPTIONS:-}"
TMPDIR=$SANDBOX process_start suite "${command[@]}"
problems=$(process_expect suite 0 "${FILE_TIMEOUT:-900}" 2>&1) || broken=1
process_kill suite

output=$(<"$SANDBOX/suite.out")
read -r ok not_ok skips < <(awk '
    /^ok [0-9]+ .* # skip( |$)/ { skips++; next }
    /^ok [0-9]/ { ok++ }
    /^not ok [0-9]/ { not_ok++ }
    END { print ok + 0, not_ok + 0, skips + 0 }' <<<"$output")
problems+=$(! grep -rh '' "$SANDBOX/reports") || broken=1
problems+=$(sandbox_close 2>&1) || broken=1
((ok + not_ok + skips)) || problems+=" $file ran no test" broken=1

# A crash, a leak, a race or a time-out fails the file even though none of its tests said so.
((not_ok)) || not_ok=$broken
flock "$totals" cat <<<"== $file ($SECONDS s)"$'\n'"$output${problems:+$'\n'$problems}"
echo "$ok $not_ok $skips $file" >>"$totals"
