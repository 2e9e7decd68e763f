#!/usr/bin/env bats
# The three topologies and the stages that reach a database, on each engine.
# engines: postgres mysql mariadb sqlite

# shellcheck source=tests/system/services.bash
source "$BATS_TEST_DIRNAME/services.bash"

priced_job() {
    create_shop
    job <<'END'
[params]
country = DE
[input]
columns = email text, amount real
; read once
[source rates]
connection = source
query = select country, vat from rates
[lookup customer]
connection = source
query = select id, name from customer where email = :email
[transform priced]
query = select name, amount * (1 + vat) as gross from input
        left join customer using (_row) join rates on country = :country
[sink audit]
from = priced
connection = source
table = audit
[output]
from = priced
shape = rows
END
}

audit() {
    db_sql "$SOURCE" 'select name from audit order by name' | paste -sd' '
}

@test "a request starts the job, goes through every stage, and is committed before its reply" {
    priced_job
    control "$SERVICE" check
    expect_equal state "$(status_of "$SERVICE" state)" not-started
    expect_result '{"email":"ada@example.org","amount":100}' '[{"name":"Ada","gross":125}]'
    expect_equal audit "$(audit)" Ada
    db_sql "$SOURCE" 'update rates set vat = 0'
    expect_result '{"@params":{"country":"FR"},"@rows":[{"email":"bo@example.org","amount":2},{"email":"ada@example.org","amount":1}]}' \
        '[{"name":"Bo","gross":3},{"name":"Ada","gross":1.5}]'
    expect_refusal '[{"email":"bo@example.org","amount":1},{"email":"nobody","amount":1}]' 'sink audit' 'row 2' name
    expect_result "{\"@params\":{\"country\":\"DE' or '1'='1\"},\"@rows\":{\"email\":\"' or ''='\"}}" '[]'
    expect_equal audit "$(audit)" 'Ada Ada Bo'
    expect_match status "$(<"$SERVICE/status")" 'state normal' 'topology input-output' 'requests 4' 'errors 1' \
        'latency_p99_microseconds [1-9]'
    expect_match metrics "$(<metrics)" 'cdcfs_service_requests\{object="services/s"\} 4'
}

@test "with only an input, the write fails if the job does, and changes nothing" {
    create_shop
    job <<<$'[input]\ncolumns = id integer, name text\n[sink s]\nconnection = source\ntable = customer'
    echo '[{"id":3,"name":"Cy"},{"id":4}]' >"$SERVICE/input"
    printf '{"id":5}' >"$SERVICE/input"
    run ! tee "$SERVICE/input" <<<'[{"id":6},{"id":1}]'
    expect_match error "$(<"$SERVICE/error")" '\[sink s\]'
    refused EINVAL "$SERVICE/input" '[{"id":7},{"id":"x"}]'
    expect_match error "$(<"$SERVICE/error")" 'row 2, column id'
    expect_result '{"id":8}' null
    seq -f '{"id":%g}' 100 399 >"$SERVICE/input"
    expect_equal error "$(<"$SERVICE/error")" ''
    expect_equal rows "$(db_sql "$SOURCE" 'select count(*), sum(id) from customer')" '306|74873'
    expect_equal topology "$(status_of "$SERVICE" topology)" input-only
    run ! cat "$SERVICE/output"

    echo 'mode = upsert' >>"$SERVICE/config"
    control "$SERVICE" restart
    echo '{"id":1,"name":"Eve"}' >"$SERVICE/input"
    expect_equal row "$(db_sql "$SOURCE" 'select * from customer where id = 1')" '1|Eve|ada@example.org'
}

@test "with only an output, each request reads the sources anew" {
    create_shop
    job <<<$'[params]\nleast = 1\n[source c]\nconnection = source\nquery = select id, name from customer where id >= :least order by id\n[output]'
    expect_equal rows "$(cat "$SERVICE/output")" $'{"id":1,"name":"Ada"}\n{"id":2,"name":"Bo"}'
    db_sql "$SOURCE" 'delete from customer where id = 1'
    expect_equal rows "$(cat "$SERVICE/output")" '{"id":2,"name":"Bo"}'
    expect_result '{}' '[{"id":2,"name":"Bo"}]'
    expect_result '{"@params":{"least":3}}' '[]'
    expect_refusal '{"id":1}' 'no \[input\]'
    expect_equal topology "$(status_of "$SERVICE" topology)" output-only
}

@test "a lookup runs for each of many rows, and may take them from an earlier stage" {
    create_shop
    job <<'END'
[input]
columns = email text
[transform clean]
query = select _row, lower(trim(email)) as "2b" from input where email is not null
[lookup c]
from = clean
connection = source
query = select id from customer where email = :2b
[transform all]
query = select count(*) as n, sum(id * _row) as total from input join c using (_row)
[output]
shape = row
END
    expect_result "$(jq -nc '[range(1000) | " ADA@example.org", null, "Bo@Example.org", "x"]')" '{"n":2000,"total":6001000}'
}

# bats test_tags=postgres, mysql, mariadb
@test "lookups and sinks reconnect, and the service is abnormal while the server is away" {
    local request='{"email":"bo@example.org","amount":4}' result='[{"name":"Bo","gross":5}]'
    priced_job
    expect_result "$request" "$result"
    db_restart source
    expect_result "$request" "$result"
    db_stop source
    expect_refusal "$request" 'lookup customer' connections/source
    expect_match alarms "$(<alarms)" services/s
    db_start source
    wait_for_status "$SERVICE" state normal
    expect_result "$request" "$result"
    expect_equal audit "$(audit)" 'Bo Bo Bo'
}

# bats test_tags=mysql, mariadb
@test "LOAD DATA LOCAL reads no file of the daemon's" {
    db_sql "$SOURCE" 'create table loot (line text)' 'set global local_infile = 1'
    echo classified >"$SANDBOX/private"
    job <<CONFIG
[source theft]
connection = source
query = load data local infile '$SANDBOX/private' into table loot
[output]
CONFIG
    run -1 cat "$SERVICE/output"
    expect_error "$SERVICE" 'source theft'
    expect_rows "$SOURCE" 'select count(*) from loot' 0
}
