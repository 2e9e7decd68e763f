#!/usr/bin/env bats
# What is special to SQLite as a target: its types, its locks and its file.

# engines: postgres-sqlite
# shellcheck source=tests/system/engines.bash
source "$BATS_TEST_DIRNAME/engines.bash"

# replicate_one_row: copies a table `t`, and sets FILE to the target's path.
replicate_one_row() {
    FILE=$(sqlite_path "$TARGET")
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)' && replicate
}

@test "the url is a file's absolute path, with escapes" {
    local url
    mkdir connections/bad
    for url in sqlite://relative.db "sqlite://$SANDBOX/a.db?mode=memory" "sqlite://$SANDBOX/a%00" sqlite:///; do
        echo "url = $url" >connections/bad/config
        expect_error connections/bad 'url is not valid'
    done
    create connections/bad "url = sqlite://$SANDBOX/missing/a.db"
    refused ENOENT connections/bad/control test
    seq 1000 >"$SANDBOX/text"
    create connections/bad "url = sqlite://$SANDBOX/text"
    refused EINVAL connections/bad/control test
    expect_error connections/bad 'not a database'

    create connections/target "url = sqlite://$SANDBOX/a%20b%3F.db"
    control connections/target test
    [[ ! -e "$SANDBOX/a b?.db" ]]
    replicate_one_row
    expect_equal mode "$(stat -c %a "$SANDBOX/a b?.db")" 600
    expect_equal rows "$(sqlite3 "$SANDBOX/a b?.db" 'select * from t, pragma_journal_mode')" '1|wal'
}

@test "created tables keep every digit, and times that SQLite can read" {
    db_sql "$SOURCE" 'create table t (id bigint primary key, n numeric, f float8, m money, doc jsonb,
        at timestamptz, d date, yes boolean, b bytea, s text)' \
        "insert into t values (9007199254740993, 123456789012345678901.000000010, '-Infinity',
            92233720368547758.07, '7000000000000000001', '2025-10-26 02:30:00.5+01', '0753-04-21 BC', true, '', '007'),
            (0, 'NaN', 0.1, -4321.09, 'null', null, 'infinity', false, '\\x00ff', '')" \
        'create table streamed (like t including all)'
    replicate
    db_sql "$SOURCE" 'insert into streamed table t'
    control "$APPLIER" sync
    expect_rows "$TARGET" "select type from pragma_table_info('t')" \
        'INTEGER TEXT REAL TEXT TEXT TEXT TEXT INTEGER BLOB TEXT'
    local table
    for table in t streamed; do
        expect_rows "$TARGET" "select id, n, f, m, doc, unixepoch(at), d, yes, quote(b), quote(s) from $table" \
            "0|NaN|0.1|-4321.09|null||infinity|0|X'00FF'|'' 9007199254740993|123456789012345678901.000000010|-Inf|92233720368547758.07|7000000000000000001|1761442200|0753-04-21 BC|1|X''|'007'"
    done
}

@test "NaN for a REAL stops the applier until its rule is pasted" {
    db_sql "$SOURCE" 'create table t (id int primary key, f float8)' "insert into t values (1, 'Infinity')"
    replicate
    db_sql "$SOURCE" "insert into t values (2, 'NaN'), (3, 'Infinity')"
    expect_abnormal "$APPLIER" '\{"id":2\}' 'column f has NaN'
    local rule
    rule=$(grep -o 'set = .*' "$APPLIER/error")
    echo "$rule" >>"$APPLIER/config"
    control "$APPLIER" restart
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select * from t' '1|Inf 2| 3|Inf'
}

@test "a column's affinity never alters a value" {
    local source target good bad stored number=0
    start_channel c
    while IFS='|' read -r source target good bad stored; do
        number=$((number + 1))
        db_sql "$SOURCE" "create table t$number (id int primary key, v $source)" "insert into t$number values (1, '$good')"
        db_sql "$TARGET" "create table t$number (id int primary key, v $target)"
        control "$CHANNEL" sync
        start_applier "a$number" c "tables = t$number"
        control "graphs/g/appliers/a$number" sync
        db_sql "$SOURCE" "insert into t$number values (2, '$bad')"
        expect_abnormal "graphs/g/appliers/a$number" '\{"id":2\}' 'column v'
        expect_rows "$TARGET" "select quote(v) from t$number" "$stored"
    done <<'CASES'
text|integer|7|007|7
text|real|seven|7|'seven'
json|json|[1.0]|1.0|'[1.0]'
numeric|decimal(30,2)|19.90|1234567890123456.78|19.9
numeric|integer|9223372036854775807.0|9223372036854775808|9223372036854775807
bigint|double|-999|9007199254740993|-999.0
CASES
}

@test "a null is not turned into a rowid" {
    db_sql "$SOURCE" 'create table t (id int)' 'alter table t replica identity full' 'insert into t values (0), (null)'
    db_sql "$TARGET" 'create table t (id integer primary key)'
    start_channel c
    start_applier a c
    expect_abnormal "$APPLIER" 'column id has a null'
    db_sql "$SOURCE" 'delete from t where id is null'
    expect_replica
}

@test "keys that collide are named, whatever the table says to do on a conflict" {
    db_sql "$SOURCE" 'create table t (k text primary key, n int)' "insert into t values ('q', 1), ('r', 2)"
    db_sql "$TARGET" 'create table t (k text collate nocase primary key on conflict replace,
        n int unique on conflict ignore) without rowid'
    replicate
    db_sql "$SOURCE" "update t set k = 'R' where k = 'r'" "insert into t values ('Q', 3)"
    expect_abnormal "$APPLIER" '\{"k":"Q"\}' '[Nn][Oo][Cc][Aa][Ss][Ee]'
    expect_rows "$TARGET" 'select * from t order by n' 'q|1 R|2'
}

@test "names that differ only in case are refused until one is renamed" {
    db_sql "$SOURCE" 'create table t (a int primary key, "A" int)' 'insert into t values (1, 2)' \
        'create table "T" ("x""y" int primary key)' 'insert into "T" values (3)'
    start_channel c
    create "$APPLIER" 'channel = c' 'target = target'
    refused EINVAL "$APPLIER/control" start
    expect_error "$APPLIER" 't.A differs' rename
    start_applier a c 'rename = public.t.A -> b'
    expect_abnormal "$APPLIER" "differs from the target's [tT] only in case"
    control "$APPLIER" stop
    start_applier a c 'rename = public.t.A -> b' 'rename = public.t -> lower' 'rename = public.T -> upper'
    control "$APPLIER" sync
    expect_rows "$TARGET" 'select * from lower, upper' '1|2|3'
}

@test "the target's triggers and foreign keys do not act, until triggers are told to fire" {
    db_sql "$SOURCE" 'create table t (id int primary key, parent int)' 'insert into t values (1, 9)'
    db_sql "$TARGET" 'create table t (id int primary key, parent int references t)' 'create table fired (id)' \
        'create trigger note after insert on t begin insert into fired values (new.id); end'
    replicate
    db_sql "$SOURCE" 'insert into t values (2, 8)'
    expect_replica
    expect_rows "$TARGET" 'select count(*) from fired' 0
    control "$APPLIER" stop
    start_applier a c 'triggers = fire'
    in_one_batch 'insert into t values (4), (3)' 'delete from t where id = 4'
    expect_replica
    expect_rows "$TARGET" 'select id from fired order by rowid' '4 3'
}

@test "a set of changes to a table without an index takes one scan" {
    db_sql "$SOURCE" 'create table keyless (rowid int, f float8, n numeric, b bytea, s text)' \
        'alter table keyless replica identity full' \
        "insert into keyless select g / 2, g / 2, g / 2 * 0.25, '\\x00', nullif(g % 3, 0) from generate_series(1, 100000) g" \
        'insert into keyless select * from keyless limit 100' \
        'create table keyed (id int primary key, n int)' 'insert into keyed select generate_series(1, 100000)'
    db_sql "$TARGET" 'create table keyless (rowid real, f numeric, n numeric, b, s int)' 'create table keyed (id, n)'
    replicate
    in_one_batch "delete from keyless where rowid > 25000 or ctid < '(0,50)'" \
        'update keyed set n = 1 where id > 75000' 'delete from keyed where id between 50000 and 75000'
    SECONDS=0
    control "$APPLIER" sync
    ((SECONDS < 30))
    expect_replica
}

@test "a wait for the lock is shown, and can be stopped" {
    replicate_one_row
    session_open "$TARGET" 'begin immediate'
    db_sql "$SOURCE" 'insert into t values (2)'
    wait_until 30 grep -q "^waiting_on .*lock.*$FILE" "$APPLIER/status"
    timeout 5 bash -c "echo stop >$APPLIER/control"
    session_run rollback
    control "$APPLIER" start
    expect_replica
}

@test "sync answers only for commits that are synced, also those of a killed applier" {
    replicate_one_row
    fail_syncs_of '*-wal'
    mount_on_failing_disk
    refused EIO "$APPLIER/control" sync
    fail_syncs_of nothing
    control "$APPLIER" restart
    expect_replica

    fail_syncs_of '*-wal'
    db_sql "$SOURCE" 'insert into t values (2)'
    refused EIO "$APPLIER/control" sync
    fail_syncs_of nothing
    control "$APPLIER" restart
    expect_replica
}

@test "a file that is deleted under the applier is made anew" {
    replicate_one_row
    rm "$FILE"
    db_sql "$SOURCE" 'insert into t values (2)'
    wait_until 30 test -s "$FILE"
    wait_for_status "$APPLIER" state normal
    expect_replica
}

@test "a file that is replaced by its backup is brought up to date, by each of its appliers" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'create table u (id int primary key)'
    replicate 'tables = t'
    start_applier b c 'tables = u'
    control graphs/g sync
    FILE=$(sqlite_path "$TARGET")
    db_sql "$TARGET" "vacuum into '$FILE.old'"
    db_sql "$SOURCE" 'insert into t select generate_series(1, 5000)' 'insert into u table t'
    control graphs/g sync
    mv "$FILE" "$FILE.moved"
    mv "$FILE.old" "$FILE"
    db_sql "$SOURCE" 'insert into t values (0)' 'insert into u values (0)'
    wait_until 30 control graphs/g sync
    expect_replica
    expect_rows "$TARGET" 'pragma integrity_check' ok
}
