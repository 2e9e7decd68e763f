#!/usr/bin/env bats
# `verify` on targets whose columns are wider than the source's, or of another kind.

# engines: postgres-postgres postgres-mysql mariadb-postgres postgres-sqlite
# shellcheck source=tests/system/verify.bash
source "$BATS_TEST_DIRNAME/verify.bash"

# Each line is: the source's type | the target's | a value | another, in the target's SQL
declare -gA COLUMNS_OF=(
    [postgres-postgres]="numeric(6,2)|numeric(10,4)|19.9|19.9001
real|float8|1.1|1.1000001
float8|real|1.100000023841858|1.2
boolean|smallint|true|0
smallint|boolean|1|false
int|numeric(12,2)|100|100.01
char(4)|text|'ab'|' ab'
json|jsonb|'{\"b\": [1e2, \"\\u00e9\"],\"a\":null}'|'{\"b\": [\"é\", 100], \"a\": null}'
text|jsonb|'{\"b\":1,  \"a\":2}'|'{\"b\":2, \"a\":1}'
timestamptz|timestamp|'2027-01-02 08:30:00.5+00'|'2027-01-02 08:30:00'
numeric(4,1)[]|numeric(6,3)[]|'{1.5,NULL}'|'{NULL,1.5}'"
    [postgres-mysql]="numeric(6,2)|decimal(10,4)|19.9|19.9001
real|double|1.1|1.1000001
float8|float|1.100000023841858|1.2
boolean|bit(1)|true|0
int|decimal(12,2)|100|100.01
char(4)|char(8)|'ab'|' ab'
json|json|'{\"b\": [1.50, \"\\u00e9\"],\"a\":null}'|'{\"b\": [\"é\", 1.5], \"a\": null}'
text|json|'{\"b\":1,  \"a\":2}'|'{\"b\":2, \"a\":1}'
text|text charset latin1|'é'|'e'
timestamptz|datetime(6)|'2027-01-02 08:30:00.5+00'|'2027-01-02 08:30:00'
time|time(6)|'08:30'|'08:30:00.1'"
    [mariadb-postgres]="decimal(6,2)|numeric|19.9|19.9001
tinyint|boolean|1|false
char(4)|char(8)|'ab'|' ab'
json|jsonb|'{\"b\":1,  \"a\":2}'|'{\"b\":2, \"a\":1}'
time(3)|interval|'-838:59:58.5'|'838:59:58.5'
time|interval|'01:00'|'1 day 01:00'"
    [postgres-sqlite]="numeric(6,2)|real|19.9|19.9001
numeric(6,2)|numeric|19|'nineteen'
float8|text|1e20|'1e21'
int|real|100|100.5
int|integer|1|'one'
boolean|text|true|2
bytea|blob|'\\x00ff'|'text'
text|integer|'12'|x'ff'
timestamptz|text|'2027-01-02 08:30:00.5+00'|'2027-01-02 08:30:00'"
)

@test "a value that another type spells in its own way is the same, and its neighbour is not" {
    local source target value other n=0
    while IFS='|' read -r source target value other; do
        n=$((n + 1))
        echo "create table t$n (id int primary key, v $source); insert into t$n values (1, $value);" >&4
        echo "create table t$n (id int primary key, v $target);" >&5
        echo "update t$n set v = $other;" >&6
    done 4>"$SANDBOX/source.sql" 5>"$SANDBOX/target.sql" 6>"$SANDBOX/change.sql" <<<"${COLUMNS_OF[$PAIR]}"
    db_sql "$SOURCE" <"$SANDBOX/source.sql"
    db_sql "$TARGET" <"$SANDBOX/target.sql"
    replicate
    expect_clean
    db_sql "$TARGET" <"$SANDBOX/change.sql"
    refused EBADMSG "$APPLIER/control" verify
    diff <(seq -f 't%g' "$n" | sort) <(jq -r .table "$APPLIER/verify" | sort)
}

# bats test_tags=postgres-mysql, postgres-sqlite
@test "every type of PostgreSQL's is the same on another engine" {
    awk -F ' ¦ ' '$1 == 13 && $2 !~ /kinds/ && $3 !~ /^.-0.$|NaN|nfinity| BC|^.[0-9][0-9][0-9][0-9][0-9]+-..-/ {
        columns = columns ", c" NR " " $2; values = values ", " $3 }
        END { print "create table t (id int primary key" columns "); insert into t values (1" values ")" }' \
        "$BATS_TEST_DIRNAME/values.txt" | db_sql "$SOURCE"
    replicate
    expect_clean
}

@test "a sample database is the same on another engine" {
    if [[ $SOURCE_ENGINE == postgres ]]; then
        load_pagila
        control "$CHANNEL" start
    else
        local sakila=$BATS_TEST_DIRNAME/../../../shared/data/sakila
        [[ -d $sakila ]] || skip 'Sakila is not in ../shared/data/sakila'
        cat "$sakila"/sakila-mv-{schema,data}.sql | my_sql source
        connect source source/sakila
        start_channel c
    fi
    start_applier a c
    expect_clean
}
