#!/usr/bin/env bats
# A service's sources, lookups and sinks on each engine.
# engines: postgres mysql mariadb sqlite
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

# serve NAME LINE...: makes and starts a service.
serve() {
    create "services/$1" "${@:2}" && control "services/$1" start
}

# serve_lookup NAME COLUMNS QUERY [LINE...]
serve_lookup() {
    serve "$1" '[input]' "columns = $2" '[lookup found]' 'connection = source' "query = $3" \
        '[output]' 'from = found' "${@:4}"
}

# serve_sink NAME COLUMNS TABLE [LINE...]: it answers with the number of rows.
serve_sink() {
    serve "$1" '[input]' "columns = $2" '[transform rows]' 'query = select count(*) as n from input' \
        '[output]' 'from = rows' 'shape = value' \
        '[sink out]' 'from = input' 'connection = source' "table = $3" "${@:4}"
}

# ask NAME REQUEST: prints the reply.
ask() (
    exec 3<>"$MNT/services/$1/call" && printf '%s\n' "$2" >&3 && python3 -c 'print(input())' <&3
)

# answers NAME REQUEST RESULT
answers() {
    expect_equal "reply to ${2:0:200}" "$(ask "$1" "$2")" "{\"ok\":true,\"result\":$3}"
}

# fails NAME REQUEST PATTERN...: the word secret stands for a value, which no error may hold.
fails() {
    local reply
    reply=$(ask "$1" "$2")
    expect_match "reply to ${2:0:200}" "$reply" '^\{"ok":false' "${@:3}" &&
        expect_no_match 'the error' "$reply" secret
}

# by_engine POSTGRES MYSQL SQLITE: prints one of them.
by_engine() {
    case $SOURCE_ENGINE in
    postgres) echo "$1" ;;
    sqlite) echo "$3" ;;
    *) echo "$2" ;;
    esac
}

create_t() {
    db_sql "$SOURCE" 'create table t (id int primary key, name varchar(6) unique, n decimal(6,2))' \
        "insert into t values (1, 'one', null), (2, 'two', null)"
}

drop_connections() {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        pg_sql source "select pg_terminate_backend(pid) from pg_stat_activity
            where application_name = 'cdcfs'" >/dev/null
    else
        db_sql source "$(db_sql source "select concat('kill ', id, ';') from information_schema.processlist
            where user = 'root' and id <> connection_id() and command = 'Sleep'") do 0"
    fi
}

@test 'every type goes through a sink, finds its row as a parameter, and comes back the same' {
    local columns='b boolean, i integer, f real, d decimal, s text, x binary, day date, at time,
        stamp datetime, moment instant' true=1 decimal=-1234.5 stamp='2027-01-02 08:30:00.5'
    local moment=$stamp request
    db_sql "$SOURCE" "create table t (b boolean, i bigint, f double precision, d decimal(12,2), s text,
        x $(by_engine bytea blob blob), day date, at time, $(by_engine \
        'stamp timestamp, moment timestamptz' 'stamp datetime(6), moment timestamp(6) null' 'stamp, moment'))"
    serve_sink in "${columns//$'\n'/}" t
    serve_lookup out "${columns//$'\n'/}" "select * from t where b = :b and i = :i and f = :f and d = :d \
and s = :s and x = :x and day = :day and at = :at and stamp = :stamp and moment = :moment" 'shape = row'
    row() {
        printf '{"b":%s,"i":"-9223372036854775808","f":0.1,"d":%s,"s":"%s","x":"AP8n",' "$1" "$2" \
            "ä😀 '; drop table t; -- \\\\ \\\" :s ?"
        printf '"day":"2027-01-02","at":"08:30:00","stamp":"%s","moment":"%s"}' "$3" "$4"
    }
    request=$(row true '"-1234.50"' "${stamp/ /T}" "${stamp/ /T}Z")
    [[ $SOURCE_ENGINE != postgres ]] || true=true
    [[ $SOURCE_ENGINE == sqlite ]] || decimal='"-1234.50"' stamp=${stamp/ /T} moment=${stamp/ /T}Z
    answers in "[$request,{}]" 2
    answers out "$request" "$(row "$true" "$decimal" "$stamp" "$moment")"
    answers out '{}' null
    expect_rows "$SOURCE" 'select count(*), count(b), count(s), count(moment) from t' '2|1|1|1'
}

# bats test_tags=postgres
@test "PostgreSQL's own types, the search path and row security" {
    pg_sql "$SOURCE" "create schema app; create type app.mood as enum ('ok');
        create domain app.cents as numeric(6,2);
        create table app.t (e app.mood, c app.cents, a numeric(3,1)[], m money, j jsonb, u uuid, v interval, r real);
        insert into app.t (e) values (null); alter table app.t enable row level security;
        create policy known on app.t using (e is not null)"
    new_role "$SOURCE" ''
    pg_sql "$SOURCE" "grant usage on schema app to $ROLE; grant select, insert on app.t to $ROLE;
        alter role $ROLE set search_path = app"
    create connections/source "url = $ROLE_URL"
    serve_sink in 'e, c decimal, a, m decimal, j json, u, v, r real' t
    serve all '[source t]' 'connection = source' 'query = select * from t' '[output]'
    local uuid=123e4567-e89b-12d3-a456-426614174000
    answers in '{"e":"ok","c":1.5,"a":"{1.5,NULL}","m":-4321.09,"j":{"a":[1]},"u":"'$uuid'","v":"1 day","r":0.1}' 1
    fails in '{"e":"ok","c":1.555}' 'row 1.*column c'
    fails in '{"e":"ok","a":"{1.55}"}' 'row 1.*column a'
    fails in '{"e":"ok","r":0.123456789}' 'row 1.*column r'
    fails in '{"e":"ok","v":"secret"}' 'row 1.*interval'
    fails in '{"e":"secret"}' 'row 1.*column e'
    answers all '{}' '[{"e":"ok","c":"1.50","a":["1.5",null],"m":"-4321.09","j":"{\"a\": [1]}","u":"'$uuid'","v":"P1D","r":0.1}]'
}

# bats test_tags=mysql, mariadb
@test "MySQL's own types" {
    db_sql "$SOURCE" "create table t (b bit(10), y year, e enum('a'), s set('a','b'), u bigint unsigned,
        z decimal(6,2) zerofill, f float, t time, l varchar(3) character set latin1)"
    serve_sink in 'b integer, y integer, e, s, u decimal, z decimal, f real, t, l' t
    serve all '[source t]' 'connection = source' 'query = select t.*, coalesce(b) as c from t' '[output]'
    answers in '{"b":513,"y":2027,"e":"a","s":"a,b","u":"18446744073709551615","z":1.5,"f":0.1,"t":"-838:59:59","l":"é"}' 1
    fails in '{"y":5}' 'row 1.*column y'
    fails in '{"e":""}' 'row 1.*column e'
    fails in '{"l":"東"}' 'row 1.*column l'
    answers all '{}' '[{"b":513,"y":2027,"e":"a","s":"a,b","u":"18446744073709551615","z":"1.50","f":0.1,"t":"-838:59:59","l":"é","c":513}]'
}

# bats test_tags=sqlite
@test 'a column of SQLite without a type keeps that of each value, and a missing file is not created' {
    db_sql "$SOURCE" 'create table t (v)'
    serve in '[input]' 'columns = n integer' '[transform v]' \
        "query = select case n when 1 then 5 when 2 then '5' when 3 then 0.5 else x'00' end as v from input" \
        '[sink out]' 'connection = source' 'table = t'
    echo '[{"n":1},{"n":2},{"n":3},{"n":4}]' >services/in/input
    expect_rows "$SOURCE" 'select typeof(v) from t' 'integer text real blob'
    connect source source/absent
    run ! serve_lookup out 'id integer' 'select 1 as one'
    expect_error services/out 'cannot open'
    [[ ! -e $(sqlite_path source/absent) ]]
}

@test "a lookup answers each of many rows, and a bad value fails only its request" {
    create_t
    serve_lookup s 'id' "select name from t /* :no */ where id = :id and name <> ':nor' -- :neither"
    expect_equal 'names in order' "$(ask s "$(jq -nc '[range(3000) | {id: "\(. % 3)"}]')" |
        jq '[.result[].name] == [range(1000) | "one", "two"]')" true
    if [[ $SOURCE_ENGINE == sqlite ]]; then
        answers s '"1secret"' '[]'
    else
        fails s '[{"id":"1"},{"id":"1secret"},{"id":"2"}]' 'row 2'
        fails s '"1secret"' found
    fi
    answers s '"2"' '[{"name":"two"}]'
}

@test 'a query cannot write, and an endless result is cut' {
    create_t
    run ! serve_lookup s 'id integer' 'delete from t where id = :id returning id'
    expect_error services/s 'found.*may only read'
    run ! serve_lookup s 'id integer' 'select id from t; delete from t'
    expect_error services/s 'more than one statement'
    if [[ $SOURCE_ENGINE == postgres ]]; then
        serve_lookup s 'id integer' 'with gone as (delete from t returning id) select * from gone'
        fails s 1 'may only read'
    elif [[ $SOURCE_ENGINE == sqlite ]]; then
        run ! serve_lookup s 'id integer' "attach '$SANDBOX/other.db' as other"
        expect_error services/s 'found.*may only read'
    fi
    expect_rows "$SOURCE" 'select count(*) from t' 2
    # MySQL's hash join would send nothing until it had joined all but one.
    serve_lookup huge 'id integer' "select /*+ NO_BNL() */ a.id from $(printf 't t%s, ' {1..40}) t a"
    expect_match reply "$(ask huge 1 | cut -c 1-400,2090000-)" '"truncated":true'
}

@test "a sink commits a request's rows together, as an application does" {
    create_t
    db_sql "$SOURCE" "create table child (id int primary key, t int, note varchar(9) default 'usual',
        foreign key (t) references t (id))" 'create table fired (id int)' "$(by_engine \
        "create function note() returns trigger language plpgsql
            as 'begin insert into fired values (new.id); return null; end';
        create trigger note after insert on child for each row execute function note()" \
        'create trigger note after insert on child for each row insert into fired values (new.id)' \
        'create trigger note after insert on child begin insert into fired values (new.id); end')"
    [[ $SOURCE_ENGINE == sqlite ]] || start_channel c 'tables = *.child'
    serve_sink s 'id integer, t integer' child
    fails s '[{"id":1,"t":1},{"id":2,"t":9}]' 'row 2.*(foreign key|FOREIGN KEY)'
    answers s '[{"id":3,"t":1},{"id":4,"t":2}]' 2
    expect_rows "$SOURCE" 'select id, note from child join fired using (id) order by id' '3|usual 4|usual'
    expect_rows "$SOURCE" 'select count(*) from fired' 2
    expect_rows "$SOURCE" "select count(*) from $(by_engine 'pg_class where relname' \
        'information_schema.tables where table_name' 'sqlite_schema where name') like '%GRADELY_APPLY%'" 0
    [[ $SOURCE_ENGINE == sqlite ]] || expect_equal captured "$(changes .after.id)" '3 4'
}

@test 'a sink names the row that does not fit, also among many' {
    create_t
    serve_sink s 'id integer, name, n decimal' t
    fails s "$(jq -nc '[range(3; 500), 1 | {id: .}]')" 'row 498'
    fails s '[{"id":3},{"id":4,"n":"0.12345678901234567891"}]' 'row 2.*column n'
    [[ $SOURCE_ENGINE == sqlite ]] || fails s '{"id":3,"name":"secrets"}' 'row 1.*column name'
    expect_rows "$SOURCE" 'select count(*) from t' 2
    answers s "$(jq -nc '[range(3; 500) | {id: .}]')" 497
    expect_rows "$SOURCE" 'select count(*) from t' 499
}

# bats test_tags=postgres, mysql
@test "a column of 4-byte floats takes a float whose sure digits it can hold" {
    db_sql "$SOURCE" 'create table prices (gross float(24))'
    serve_sink s 'gross real' prices
    answers s 11.899999999999999 1
    fails s 0.123456789012 'row 1.*column gross'
    expect_rows "$SOURCE" 'select gross from prices' 11.9
}

@test 'an upsert goes by the primary key alone' {
    create_t
    db_sql "$SOURCE" 'update t set n = 1.25'
    serve_sink s 'id integer, name' t 'mode = upsert'
    answers s '[{"id":1,"name":"secret"},{"id":3,"name":"a"},{"id":3,"name":"b"},{"id":2,"name":"two"}]' 4
    fails s '{"id":4,"name":"secret"}' 'row 1'
    expect_rows "$SOURCE" 'select id, name, count(n) from t group by id, name order by id' \
        '1|secret|1 2|two|1 3|b|0'
}

# bats test_tags=postgres, mysql, mariadb
@test 'lookups and sinks follow an altered table, and reconnect' {
    create_t
    serve_sink in 'id integer, n decimal' t
    serve_lookup out 'id integer' 'select n from t where id = :id' 'shape = value'
    answers in '{"id":3,"n":1.5}' 1
    answers out 3 '"1.50"'
    db_sql "$SOURCE" "alter table t $(by_engine 'alter n type' 'modify n') decimal(6,1)"
    fails in '{"id":4,"n":1.25}' 'column n'
    answers out 3 '"1.5"'
    drop_connections
    answers in '{"id":4,"n":2}' 1
    answers out 4 '"2.0"'
    expect_rows "$SOURCE" 'select count(*) from t' 4
}

# bats test_tags=postgres
@test 'a commit whose outcome is unknown is not repeated' {
    pg_sql "$SOURCE" "create table t (id int); create sequence tries;
        create function quit() returns trigger language plpgsql as 'begin
            perform nextval(''tries''), pg_terminate_backend(pg_backend_pid()), pg_sleep(60); return null; end';
        create constraint trigger quit after insert on t initially deferred
            for each row when (new.id = 1) execute function quit()"
    serve_sink s 'id integer' t
    fails s 1 'unknown whether'
    expect_rows "$SOURCE" 'select last_value from tries' 1
    answers s 2 1
}

@test 'a timeout ends a query on the server, and undoes a sink that waits' {
    create_t
    local slow running
    slow=$(by_engine 'select pg_sleep(:n * 600)::text as v' \
        'select benchmark(:n * 99999999999, md5(1)) as v' \
        'with recursive r (i) as (select 0 union all select i from r where :n) select count(*) as v from r')
    running=$(by_engine "pg_stat_activity where wait_event = 'PgSleep'" \
        "information_schema.processlist where info like 'select bench%'" 't where 0')
    serve_lookup out 'n integer' "$slow" '[service]' 'timeout = 2s'
    fails out 1 'timeout|timed out'
    wait_until 60 prints 0 db_sql "$SOURCE" "select count(*) from $running"
    expect_match reply "$(ask out 0)" '"ok":true'

    serve_sink in 'id integer' t '[service]' 'timeout = 2s'
    answers in 3 1
    session_open "$SOURCE" 'begin; insert into t (id) values (5)'
    fails in '[{"id":4},{"id":5}]' 'timeout|timed out'
    session_run rollback
    answers in '[{"id":5},{"id":4}]' 2
}
