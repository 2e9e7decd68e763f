#!/usr/bin/env bats
# What a service takes and gives: configs, requests, types, transforms and limits.
# engines: sqlite

# shellcheck source=tests/system/services.bash
source "$BATS_TEST_DIRNAME/services.bash"

# transform COLUMNS QUERY [LINE...]: restarts the service with that job. The LINEs follow [output].
transform() {
    printf '%s\n' '[input]' "columns = $1" '[transform t]' "query = $2" '[output]' "${@:3}" | job
    control "$SERVICE" restart
}

@test "check names the stage of what cannot be a service" {
    local input=$'[input]\ncolumns = id integer\n' sink=$'[sink log]\nconnection = source\ntable = audit\n'
    local long
    long=$(printf 'n%.0s' {1..60})
    create_shop
    expect_rejected 'line 3' 'second \[input\]' <<<"$input$input"
    expect_rejected 'second \[output\]' <<<"$input"$'[output]\n[output]'
    expect_rejected 'neither' <<<$'[transform t]\nquery = select 1'
    expect_rejected 'unknown section "lokup"' '"lookup"' <<<"${input}[lokup c]"
    expect_rejected 'unknown key "form"' <<<"$input"$'[output]\nform = input'
    expect_rejected '\[output\]' 'unknown stage "imput"' <<<"$input"$'[output]\nfrom = imput'
    expect_rejected '\[output\]' 'sink log' <<<"$input$sink"$'[output]\nfrom = log'
    expect_rejected '\[transform t\]' 'from a sink' <<<"$input$sink"$'[transform t]\nquery = select * from log'
    expect_rejected '\[transform t\]' 'unknown stage "u"' <<<"$input"$'[transform t]\nquery = select * from u'
    expect_rejected '\[transform t\]' 'column: nope' <<<"$input"$'[transform t]\nquery = select "nope" from input'
    expect_rejected '\[transform t\]' 'parameter "p"' <<<"$input"$'[transform t]\nquery = select :p'
    expect_rejected '\[lookup c\]' '"idd"' <<<"$input"$'[lookup c]\nconnection = source\nquery = select :idd'
    expect_rejected '\[lookup c\]' 'connection "x"' <<<"$input"$'[lookup c]\nconnection = x\nquery = select 1'
    create connections/broker 'url = kafka://127.0.0.1:1'
    expect_rejected '\[sink log\]' 'broker answers no queries' <<<"$input${sink/source/broker}"
    expect_rejected '\[sink log\]' 'id' <<<"$input$sink"
    expect_rejected 'unknown type "integr"' <<<$'[input]\ncolumns = id integr'
    expect_rejected "second .transform $long" <<<"${input}[transform $long]"$'\nquery = select 1\n'"[transform $long]"

    job <<<"${input}[transform ${long}a]"$'\nquery = select 1 as a\n'"[transform ${long}b]"$'\nquery = select 2 as b\n[output]\n'"from = ${long}a"
    expect_result 1 '[{"a":1}]'
}

@test "a config may be indented, and have CRLF and no-break spaces" {
    sed 's/ /\xc2\xa0/g; s/^/  /; s/$/\r/' <<<$'[input]\ncolumns = a integer,\n  b text\n[output]\nshape = row' | job
    expect_result '{"a":1}' '{"a":1,"b":null}'
}

@test "a transform reaches nothing but the stages" {
    local query
    for query in "attach '$SANDBOX/made' as x" "vacuum into '$SANDBOX/made'" 'pragma database_list' \
        "select load_extension('x')" 'create table x (a)' 'select 1; select 2' 'select * from sqlite_stmt'; do
        expect_rejected '\[transform t\]' <<<$'[transform t]\nquery = '"$query"$'\n[output]'
    done
    [[ ! -e $SANDBOX/made ]]
}

@test "requests and results are a value, a row or rows" {
    transform '2b integer' 'select "2b" + 1 as "a ""b""" from input where "2b" > 0'
    expect_result 1 '[{"a \"b\"":2}]'
    expect_result '[1,{"2b":2},0]' '[{"a \"b\"":2},{"a \"b\"":3}]'
    expect_result '[]' '[]'
    transform 'n integer' 'select n from input where n > 0' 'shape = row'
    expect_result '{"@rows":{"n":1}}' '{"n":1}'
    expect_result '{}' null
    expect_refusal '[1,2]' 'more than the one row'
    transform 'n integer' 'select n from input where n > 0' 'shape = value'
    expect_result '{"n":1}' 1
    expect_result 0 null
}

@test "every type comes back exact, and what does not fit is named" {
    local row='{"t":"ż\u0000\"","i":"9223372036854775807","r":0.1,"d":"12345678901234567890.10","b":true,"day":"2027-01-02","at":"2027-01-02T08:30:00.5Z","j":"{\"a\":[1.10,null]}","x":"AP8="}'
    transform 't text, i integer, r real, d decimal(30,2), b boolean, day date, at instant, j json, x binary' 'select * from input'
    expect_result '{"t":"ż\u0000\"","i":9223372036854775807,"r":1e-1,"d":123456789012345678901e-1,"b":true,"day":"2027-01-02","at":"2027-01-02T10:30:00.5+02:00","j":{"a":[1.10,null]},"x":"AP8="}' "[$row]"
    for bad in t:1 i:1.5 i:9223372036854775808 r:1e999 'r:"1"' d:0.001 'd:"x"' b:1 'day:"2027-02-30"' 'at:"noon"' 'x:"!"' 't:[]'; do
        expect_refusal "[{},{\"${bad%%:*}\":${bad#*:}}]" "row 2, column ${bad%%:*}:"
    done
    expect_refusal '{"tt":"x"}' 'row 1: unknown column \\"tt'
    expect_refusal '{"t":"a","t":"b"}' twice
    expect_refusal '{"t":"\ud800"}' Unicode
    expect_refusal $'{"t":"\xff"}' UTF-8
    expect_refusal '{"t":"a"} {}' 'not JSON'
    expect_refusal '{"t":' 'not JSON'
    expect_refusal 1 'several columns'
    expect_refusal "{\"j\":$(printf '[%.0s' {1..100000})" 'nested more than 64'
    transform 'id integer not null, n integer' 'select * from input'
    expect_refusal '{"n":1}' 'row 1, column id'
}

@test "arithmetic, comparison and order are exact on decimals" {
    transform 'price decimal, n integer, f real' 'select price * n + 0.1 as a, -price / 4 as b, round(i.price * 1.19, 2) as c,
          price * f as d, coalesce(price, 0) * 3 > 100 as e, (select max(price) from input) > 9 as g
          from input i order by a desc'
    expect_equal result "$(call '[{"price":"19.90","n":3,"f":0.5},{"price":100.10,"n":1,"f":0}]' | jq -c '.result[] | .b |= tonumber | [.[]]')" \
        $'["100.20",-25.025,"119.12",0,1,1]\n["59.80",-4.975,"23.68",9.95,0,1]'
    transform 'price decimal' 'with lines as (select price * 3 as line from input)
          select sum(line) as total, min(line) as least, count(*) filter (where line > 10) as large from lines' 'shape = row'
    expect_result '[0.1,"3.2","99999999999999999999.01"]' '{"total":"300000000000000000006.93","least":"0.3","large":1}'
}

@test "a decimal stays one under a name from a WITH list, and in each part of a UNION" {
    transform 'price decimal' 'with listed(n, a) as (select 3, price from input),
          one as (select price as b from input union all select 0 as b), other as (select 0 c union all select price from input)
          select (select a + 0.2 from listed) as x, (select sum(b + b + b) from one) as y, (select sum(c * 3) from other) as z,
                 (select n / 2 from listed) as half' 'shape = row'
    expect_result 0.1 '{"x":"0.3","y":"0.3","z":"0.3","half":1}'
    printf '%s\n' '[input]' 'columns = n integer, price decimal' '[transform both]' \
        'query = select 0 as a, n from input union all select price, price from input' '[transform t]' \
        'query = select sum(a * 3) as a, sum(n * 3) as n from both' '[output]' 'shape = row' | job
    control "$SERVICE" restart
    expect_result '{"n": 0, "price": 0.1}' '{"a":"0.3","n":"0.3"}'
}

@test "a sum may have two dozen decimal terms" {
    transform 'a decimal' "select a$(printf ' + a%.0s' {1..23}) > 3 as more from input" 'shape = value'
    expect_result 0.5 1
    expect_result 0.1 0
}

@test "an index finds what a scan would" {
    db_sql "$SOURCE" 'create table t (n int, code text)' "insert into t select n, '00' || n from $(numbers 5000)"
    job <<'END'
[input]
columns = key decimal
[source t]
connection = source
query = select n, code, 'K' || n as name from t
[transform found]
query = select (select count(*) from t where n = cast(key as real)) as by_float,
               (select count(*) from t where code = cast(key as integer)) as by_text,
               (select count(*) from t where name = 'k' || cast(key as integer) collate nocase) as by_case
        from input
[output]
shape = row
END
    expect_result '"77.0"' '{"by_float":1,"by_text":1,"by_case":1}'
}

@test "parameters have defaults, and values for the instance and for one request" {
    create_shop
    job <<'END'
[params]
country = DE
least = 10
code = 007
[input]
columns = n integer
[source rate]
connection = source
query = select vat from rates where country = :country
[transform t]
query = select vat, n + 0 > :least as large, :code as code from input, rate
[output]
shape = row
END
    expect_result 11 '{"vat":0.25,"large":1,"code":"007"}'
    expect_result '{"@params":{"least":11.5,"code":"x"},"@rows":11}' '{"vat":0.25,"large":0,"code":"x"}'
    expect_refusal '{"@params":{"country":"FR"},"@rows":11}' 'parameter country'
    expect_refusal '{"@params":{"lest":1},"@rows":11}' 'unknown parameter' least
    refused EINVAL "$SERVICE/control" 'start land=FR'
    control "$SERVICE" "start country=FR code='a b'"
    control "$SERVICE" restart
    mount_kill_and_start
    cd "$MNT"
    expect_result 1 '{"vat":0.5,"large":0,"code":"a b"}'
    control "$SERVICE" $'stop\nstart'
    expect_result 1 '{"vat":0.25,"large":0,"code":"007"}'
}

@test "a request over 2 MiB is refused, and the next is answered" {
    db_sql "$SOURCE" 'create table notes (note text)'
    job <<<$'[input]\ncolumns = note text\n[sink s]\nconnection = source\ntable = notes'
    for size in 2097151 5000000 2097150; do
        printf '"%*s"\n' "$size" ''
    done >"$SANDBOX/requests"
    expect_equal replies "$(call <"$SANDBOX/requests" | jq -r '.error // .ok' | paste -sd,)" \
        'the request is refused: it is larger than 2 MiB,the request is refused: it is larger than 2 MiB,true'
    run ! dd if="$SANDBOX/requests" of="$SERVICE/input" bs=64K
    expect_match dd "$output" 'File too large'
    expect_equal rows "$(db_sql "$SOURCE" 'select length(note) from notes')" 2097150
}

@test "a result without end is cut at a whole row" {
    create_shop
    job <<'END'
[source endless]
connection = source
query = with recursive n(i) as (select 1 union all select i + 1 from n) select i, 'some text' as t from n
[output]
END
    expect_equal reply "$(call '{}' | jq -c '[.ok, .truncated, .result[-1].i == (.result | length), (.result | tojson | length / 64 | ceil)]')" \
        '[false,true,true,32768]'
    # shellcheck disable=SC2016
    run ! bash -c 'cat "$1" >"$2"' - "$SERVICE/output" "$SANDBOX/rows"
    expect_match cat "$output" 'File too large'
    expect_equal 'last row' "$(tail -n 1 "$SANDBOX/rows" | jq .i)" "$(wc -l <"$SANDBOX/rows")"
}

@test "the shell can call, also with several requests under way, and a read without one fails" {
    local file reply
    transform 'n integer' 'select n * 2 from input' 'shape = value'
    exec {file}<>"$SERVICE/call"
    run ! head -n 1 <&"$file"
    printf '1\n\nnonsense\n{"n"' >&"$file"
    printf ':3}' >&"$file"
    read -r reply <&"$file"
    expect_equal reply "$reply" '{"ok":true,"result":2}'
    expect_match reply "$(head -n 1 <&"$file")" 'not JSON'
    expect_equal reply "$(head -n 1 <&"$file")" '{"ok":true,"result":6}'
    seq 5000 >&"$file"
    expect_equal replies "$(head -n 5000 <&"$file" | jq .result)" "$(seq 2 2 10000)"
    exec {file}>&-
}

@test "a config is a draft, reads back as written, and keeps its connection" {
    create_shop
    local config=$'[input]\ncolumns = password text\n[lookup c]\nconnection = source\nquery = select 1 as one where \'x\' = :password or \'password = y\' = \'\'\n[output]'
    job <<<"$config"
    expect_equal config "$(<"$SERVICE/config")" "$config"
    control "$SERVICE" stop
    expect_refusal '"x"' 'not running'
    refused ESRCH "$SERVICE/input" '"x"'
    control "$SERVICE" start
    job <<<'[half'
    expect_result '"x"' '[{"one":1}]'
    run ! rmdir connections/source
    expect_match rmdir "$output" busy
    rmdir "$SERVICE" connections/source
}
