# shellcheck shell=bash
# What rules cost: the workload bulk applied with a `set` and a `where`, and without them. Every row
# meets the condition, so that the target has the same work for both.

# shellcheck disable=SC2154
rules_compare() {
    local run order
    for ((run = 1; run <= runs; run++)); do
        mapfile -t order < <(in_turn "$run" ruled apply)
        round rules "${order[@]}"
    done
    report_speed rules ruled apply 0.5
}

rules_load() {
    bulk_load "$1"
}

rules_backlog() {
    bulk_backlog "$1"
}

ruled_enter() {
    applier_enter ruled 'set = public.orders: note = upper(note)' 'where = public.orders: total >= 0'
}

ruled_race() {
    local expected
    daemon_renew
    clock_start
    applier_drain "$1" ruled ruled
    pg_sql source/bench 'create view ruled as
        select id, customer, total, upper(note) as note, placed from orders where total >= 0'
    expected=$(pg_checksum source/bench ruled)
    expect_equal 'rows and checksum under rules' "$(pg_checksum target/ruled orders)" "$expected"
}
