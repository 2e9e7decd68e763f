#!/usr/bin/env bats
# Many callers, slow requests, and the ends that a request can come to.
# engines: postgres

# shellcheck source=tests/system/services.bash
source "$BATS_TEST_DIRNAME/services.bash"

# A request sleeps on the server, or spins in a transform, and is then written to the table done.
slow_job() {
    pg_sql "$SOURCE" 'create table done (spin int)'
    job <<END
[service]
timeout = $1
[input]
columns = sleep real, spin integer
[lookup nap]
connection = source
query = select pg_sleep(:sleep)::text as slept
[transform t]
query = with recursive n(i) as (select 0 union all select i + 1 from n, input where i <> spin)
        select max(i) as spin from n
[sink s]
connection = source
table = done
[output]
shape = value
END
    control "$SERVICE" start
}

sleepers() {
    pg_sql "$SOURCE" "select count(*) from pg_stat_activity where wait_event = 'PgSleep'"
}

@test "200 callers at once each get only their own replies" {
    job <<<$'[input]\ncolumns = n integer\n[lookup l]\nconnection = source\nquery = select :n::int + 1\n[output]\nshape = value'
    timeout 100 python3 - "$SERVICE/call" <<'END'
import concurrent.futures, json, os, sys, threading
together = threading.Barrier(200)
def caller(number):
    file = os.open(sys.argv[1], os.O_RDWR)
    together.wait()
    for n in range(number * 100, number * 100 + 25):
        os.write(file, b'"bad"\n' if n % 10 == 3 else b"%d\n" % n)
        assert json.loads(os.read(file, 4096)).get("result") == (None if n % 10 == 3 else n + 1)
with concurrent.futures.ThreadPoolExecutor(200) as pool:
    list(pool.map(caller, range(200)))
END
    expect_match status "$(<"$SERVICE/status")" 'requests 5000' 'errors 600' 'active_requests 0'
}

@test "slow requests hold up no other, and stop fails them at once" {
    slow_job 10m
    expect_result '{"spin":1}' 1
    call_behind sleeper '{"sleep":600}'
    call_behind spinner '{"spin":-1}'
    wait_until 60 prints 1 sleepers
    expect_result '{"spin":2}' 2
    control "$SERVICE" stop
    for caller in sleeper spinner; do
        process_expect "$caller" 0
        expect_match reply "$(<"$SANDBOX/$caller.out")" '"ok":false' stopped
    done
    wait_until 60 prints 0 sleepers
    expect_refusal '{}' 'not running'
    expect_equal rows "$(pg_sql "$SOURCE" 'select sum(spin) from done')" 3
}

@test "a join that is too long for the loop thread is moved off it" {
    job <<'END'
[input]
columns = n integer
[source many]
connection = source
query = select generate_series(1, 100000) as i
[transform t]
query = select count(*) from input
        where n > 0 and (select count(*) from many a, many b where a.i + n < b.i)
[output]
shape = value
END
    expect_result 0 0
    call_behind joiner 1
    expect_result 0 0
    process_kill joiner
    wait_for_status "$SERVICE" active_requests 0
}

@test "so is a short transform of long values, which can then time out" {
    job <<END
[service]
timeout = 50ms
[input]
columns = n integer
[params]
q decimal = 1
[source many]
connection = source
query = select generate_series(1, 100) as i
[transform t]
query = select count((:q + i)$(printf ' * :q / :q%.0s' {1..10})) from input, many where i <= n
[output]
shape = value
END
    control "$SERVICE" start
    wait_until 60 prints '{"ok":true,"result":1}' call 1
    expect_refusal "{\"@params\":{\"q\":0.$(printf '0%.0s' {1..4000})7},\"@rows\":100}" 'timed out'
}

@test "a lookup that is given up at its first rows is ended on the server" {
    job <<'END'
[service]
max_size = 5K
[input]
columns = n integer
[lookup many]
connection = source
query = select generate_series(1, :n) as i
[transform t]
query = select count(*) from many
[output]
shape = value
END
    expect_result 1 1
    expect_refusal 100000000 'lookup many' max_size
    wait_until 60 prints 0 pg_sql "$SOURCE" "select count(*) from pg_stat_activity where query like 'select gen%'"
    expect_result 2 2
}

@test "a request that times out is cancelled and writes nothing" {
    slow_job 1s
    expect_refusal '{"sleep":600}' 'timed out'
    refused ETIMEDOUT "$SERVICE/input" '{"spin":-1}'
    wait_until 60 prints 0 sleepers
    wait_until 60 prints '{"ok":true,"result":0}' call '{"spin":0}'
    expect_equal rows "$(pg_sql "$SOURCE" 'select sum(spin) from done')" 0
}

@test "a writer can be interrupted, and rmdir and unmounting end what is under way" {
    slow_job 10m
    run timeout 1 tee "$SERVICE/input" <<<'{"sleep":600}'
    expect_equal status "$status" 124
    wait_for_status "$SERVICE" active_requests 0
    call_behind removed '{"sleep":600}'
    rmdir "$SERVICE"
    process_expect removed 0
    expect_match reply "$(<"$SANDBOX/removed.out")" '"ok":false'
    pg_sql "$SOURCE" 'drop table done'
    slow_job 10m
    call_behind unmounted '{"sleep":600}'
    cd /
    mount_stop
    wait_until 60 prints 0 sleepers
}

@test "a cut result writes nothing, and a stage's rows are bounded" {
    pg_sql "$SOURCE" 'create table done (t text)'
    job <<'END'
[service]
max_size = 8M
[input]
columns = n integer
[lookup rows]
connection = source
query = select repeat('x', 1000) as t from generate_series(1, :n)
[sink s]
connection = source
table = done
[transform few]
query = select t from rows limit 5000
[output]
END
    expect_refusal 3000 '"truncated":true' 'nothing was written'
    expect_refusal 100000 'lookup rows' max_size
    expect_equal rows "$(call 2 | jq '.result | length') $(pg_sql "$SOURCE" 'select count(*) from done')" '2 2'
}
