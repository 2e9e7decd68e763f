# shellcheck shell=bash
# Queries and comparisons. DATABASE is a server's NAME or NAME/DATABASE, as for pg_url.

# pg_sql DATABASE [SQL...]: runs each SQL (or stdin) in one session, printing bare rows as a|b.
pg_sql() {
    local url statement commands=()
    url=$(pg_url "$1") || return 1
    for statement in "${@:2}"; do
        commands+=(--command="$statement")
    done
    PGCLIENTENCODING=UTF8 PGOPTIONS="-c client_min_messages=warning ${PGOPTIONS:-}" \
        pg_tool psql -XqAt --set=ON_ERROR_STOP=1 --dbname="$url" "${commands[@]}"
}

# pg_checksum DATABASE TABLE: prints "ROWS SUM", whatever the row order, column order and settings.
pg_checksum() {
    pg_sql "$1" <<SQL
select \$name\$$2\$name\$::regclass::oid as relation \\gset
set search_path = pg_catalog; set row_security = off; set timezone = 'UTC';
set datestyle = 'ISO, YMD'; set intervalstyle = 'postgres'; set extra_float_digits = 3;
set bytea_output = 'hex'; set lc_monetary = 'C';
select format(\$query\$
    select count(*) || ' ' || coalesce(sum(
        ('x' || left(md5(convert_to(row(%s)::text, 'UTF8')), 16))::bit(64)::bigint), 0)
    from %s\$query\$,
    string_agg(quote_ident(attname), ', ' order by attname), :relation::regclass)
from pg_attribute where attrelid = :relation and attnum > 0 and not attisdropped \\gexec
SQL
}

# pg_tables DATABASE [SCHEMA]: lists the tables of SCHEMA (public), quoted, without partitions.
pg_tables() {
    pg_sql "$1" "select format('%s.%I', relnamespace::regnamespace, relname) from pg_class
        where relnamespace = '${2:-public}'::regnamespace and relkind in ('r', 'p')
        and not relispartition order by relname"
}

# pg_expect_same SOURCE TARGET [TABLE...]: fails unless the tables (SOURCE's public ones) match.
pg_expect_same() {
    local tables=("${@:3}") table expected actual result=0
    ((${#tables[@]})) || mapfile -t tables < <(pg_tables "$1")
    ((${#tables[@]})) || fail "$1 has no tables to compare" || return 1
    for table in "${tables[@]}"; do
        expected=$(pg_checksum "$1" "$table") && actual=$(pg_checksum "$2" "$table") &&
            expect_equal "rows and checksum of $table on $2" "$actual" "$expected" || result=1
    done
    return "$result"
}
