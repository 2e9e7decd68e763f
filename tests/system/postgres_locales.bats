#!/usr/bin/env bats
# Databases whose locales would change what a value means.

# shellcheck source=tests/system/pipeline.bash
source "$BATS_TEST_DIRNAME/pipeline.bash"

setup_file() {
    common_setup_file
    mkdir -m 755 "$SANDBOX/locales"
    (umask 022 && localedef -i ar_KW -f ISO-8859-6 "$SANDBOX/locales/ar_KW")
}

# use_dinars DATABASE: restarts its server with a locale whose money has three decimals, and chooses that.
use_dinars() {
    LOCPATH=$SANDBOX/locales pg_restart "${1%/*}"
    pg_sql "$1" "alter database ${1#*/} set lc_monetary = 'ar_KW'"
}

@test "a generated column that depends on the locale is not created under another" {
    pg_sql target "create database folding template template0 locale 'C.utf8'"
    connect target target/folding
    pg_sql "$SOURCE" "create table t (word text primary key, twice text generated always as (word || word) stored)" \
        "insert into t values ('é')"
    replicate
    pg_sql "$SOURCE" 'alter table t add loud text generated always as (upper(word)) stored'
    expect_abnormal "$APPLIER" 't.loud depends on .* c on the source but c.utf8 on the target'
    pg_sql target/folding 'alter table t add loud text generated always as (upper(word collate "C")) stored'
    pg_sql "$SOURCE" "create table u (doc jsonb primary key, soft text generated always as (lower(doc ->> 0)) stored)"
    control "$CHANNEL" sync
    control "$APPLIER" start
    wait_for_match "$APPLIER/error" 'u.soft depends on'
    expect_rows target/folding 'select twice, loud from t' 'éé|é'
}

@test "money is not written to a target whose locale has other than two decimals" {
    use_dinars "$TARGET"
    pg_sql "$SOURCE" 'create table t (id int primary key, m money)' 'insert into t values (1, 1234.5)'
    start_channel c
    start_applier a c || true
    expect_abnormal "$APPLIER" 't.m has money.*lc_monetary'
    start_applier a c 'set = public.t: m decimal = m'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select m from t' 1234.50
}

@test "money is not captured from a source whose locale has other than two decimals" {
    use_dinars "$SOURCE"
    pg_sql "$SOURCE" 'create table t (id int primary key)'
    replicate
    pg_sql "$SOURCE" 'create domain price as money' 'create table u (id int primary key, m price[])' \
        "set lc_monetary = 'ar_KW'; insert into u values (1, array[1.234::money])"
    wait_for_match "$CHANNEL/error" 'u has money.*lc_monetary'
    pg_sql "$SOURCE" "set lc_monetary = 'ar_KW'; alter table u alter m type numeric[] using m::money[]::numeric[]"
    wait_until 60 control "$CHANNEL" sync
    expect_replica
    expect_rows "$TARGET" 'select m from u' '{1.234}'
}

@test "a service has the right amounts of money, or refuses it, where there are other than two decimals" {
    use_dinars "$SOURCE"
    pg_sql "$SOURCE" 'create domain price as money' \
        'create table t (n numeric, m price default 2::numeric::money)' 'insert into t (m) values (1.234)'
    serve() {
        create "services/$1" '[input]' 'columns = n decimal' '[lookup found]' 'connection = source' \
            "query = $2" '[output]' 'from = found' "${@:3}" && control "services/$1" start
    }
    serve cast 'select m::numeric from t where m = :n::numeric::money' \
        '[sink out]' 'from = input' 'connection = source' 'table = t'
    exec 7<>"$MNT/services/cast/call"
    echo '{"n":"1.234"}' >&7
    expect_match reply "$(python3 -c 'print(input())' <&7)" '"m":"1.234"'
    exec 7>&-
    expect_rows "$SOURCE" 'select m::numeric::float from t where n is not null' 2
    serve reads 'select array[m] as prices from t where n = :n' || true
    expect_match error "$(<"$MNT/services/reads/error")" 'column prices has money.*lc_monetary'
    serve binds 'select 1 as one from t where m = :n' || true
    expect_match error "$(<"$MNT/services/binds/error")" 'parameter :n has money.*lc_monetary'
}
