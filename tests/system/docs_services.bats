#!/usr/bin/env bats
# The services in the manual and in etc/examples.
# engines: postgres

# shellcheck source=tests/system/services.bash
source "$BATS_TEST_DIRNAME/services.bash"
# shellcheck source=tests/system/manual.bash
source "$BATS_TEST_DIRNAME/manual.bash"

# first_service LANGUAGE: prints that block, with this test's paths and URL.
first_service() {
    block docs/services.md 'A first service' "$1" 1 |
        sed "s|/mnt/cdc|$MNT|g; s|postgresql://cdc@db1/pagila|$(pg_url "$SOURCE")|; s|etc/examples|$repository/&|"
}

@test "the examples on Pagila" {
    WORK=$BATS_TEST_TMPDIR
    load_pagila
    first_service sh >"$WORK/first"
    expect_equal reply "$(follow first)" "$(first_service json)"
    expect_equal addresses "$(first_service python | python3)" "$(first_service python | sed -n 's/.*  # //p')"

    job <"$repository/etc/examples/services/top-films/config"
    expect_equal films "$(jq -r .title "$SERVICE/output" | paste -sd,)" 'BUCKET BROTHERHOOD,ROCKETEER MOTHER,FORWARD TEMPLE'

    job <"$repository/etc/examples/services/record-payment/config"
    control "$SERVICE" restart
    echo '{"rental_id":1,"net":"19.90","paid":"2022-03-01T00:00:00Z"}' >"$SERVICE/input"
    expect_refusal '{"rental_id":0,"net":1,"paid":"2022-03-01T00:00:00Z"}' customer_id
    expect_equal payment "$(pg_sql "$SOURCE" 'select customer_id, amount from payment where amount > 20')" '130|23.68'
}

@test "the job that shows every stage, and its source following a channel" {
    create_shop
    connect shop "$SOURCE"
    block docs/services.md Stages ini 1 | job
    expect_result '{"email":"bo@example.org","amount":"19.90"}' '[{"name":"Bo","gross":"24.8750"}]'

    start_channel orders 'tables = rates'
    { block docs/services.md 'Following a channel' ini 1 && echo '[output]'; } | job
    control "$SERVICE" restart
    expect_result '{}' '[{"country":"DE","vat":"0.25"},{"country":"FR","vat":"0.50"}]'
}
