#!/usr/bin/env bats
# The directories under a channel's tables/.

# shellcheck source=tests/system/capture.bash
source "$BATS_TEST_DIRNAME/capture.bash"

T=channels/c/tables

# expect_extract SCHEMA.TABLE: its history is the channel's lines for it, with `last` set anew.
expect_extract() {
    local file=$T/$1/history copy=$SANDBOX/extract
    cat "$file" >"$copy"
    expect_equal "size of $file" "$(stat -c %s "$file")" "$(stat -c %s "$copy")"
    expect_equal "size of its events" "$(stat -c %s "$T/$1/events")" "$(stat -c %s "$copy")"
    python3 - "${1#*.}" channels/c/history "$file" "$copy" <<'PYTHON'
import json, os, random, re, sys
table, whole, file, copy = sys.argv[1:]
lines = [(json.loads(line), line) for line in open(whole, "rb")]
lines = [(event["trx"], line) for event, line in lines if event["table"] == table]
expected = b"".join(
    re.sub(rb'"last":\w+', b'"last":false' if trx == after else b'"last":true', line, count=1)
    for (trx, line), (after, _) in zip(lines, lines[1:] + [(None, None)]))
assert expected and open(copy, "rb").read() == expected, "content differs"
reader = os.open(file, os.O_RDONLY)
for at in random.Random(1).choices(range(len(expected)), k=50):
    assert os.pread(reader, 3000, at) == expected[at:at + 3000], f"bytes at {at} differ"
PYTHON
    expect_equal 'last lines' "$(tail -n 3 "$file")" "$(tail -n 3 "$copy")"
}

@test "columns describes the table, and follows its changes" {
    sql 'create table t (a text not null, id int, b numeric(8,2), c int[], primary key (id, a))'
    start_channel c
    expect_equal files "$(cd $T/public.t && echo *)" 'columns events history'
    expect_equal columns "$(<$T/public.t/columns)" \
        '{"name":"a","type":"text","nullable":false,"key":true}
{"name":"id","type":"integer","nullable":false,"key":true}
{"name":"b","type":"numeric(8,2)","nullable":true,"key":false}
{"name":"c","type":"integer[]","nullable":true,"key":false}'
    commit_sql 'alter table t drop b, add "d ""q" date'
    expect_equal names "$(fields .name $T/public.t/columns)" 'a id c d "q'

    control channels/c stop
    mount_kill_and_start
    cd "$MNT"
    expect_equal 'names after a new mount' "$(fields .name $T/public.t/columns)" 'a id c d "q'
    run ! mkdir $T/public.u
    run ! rmdir $T/public.t
}

@test "a table's files show only its events, and mark its last one in each transaction" {
    add_tables t u quiet
    start_channel c
    follow reader $T/public.t/events
    commit_sql 'insert into t values (1), (2); insert into u values (1)' 'insert into u values (2)' \
        'insert into u values (3); delete from t where id = 1' 'truncate t, u'
    expect_equal history "$(fields '"\(.offset):\(.last)"' $T/public.t/history)" \
        '1:false 2:true 6:true 7:true'
    wait_for_offsets reader '1 2 6 7'
    cmp "$SANDBOX/reader.out" $T/public.t/history
    expect_extract public.t
    expect_extract public.u
    expect_equal 'a quiet table' "$(stat -c %s $T/public.quiet/history):$(<$T/public.quiet/history)" 0:
}

@test "sizes, seeks and last hold on a large log of interleaved transactions" {
    add_tables t u rare
    start_channel c
    follow reader $T/public.rare/events
    commit_sql "do \$\$ begin for round in 0..2 loop
        insert into rare values (round * 2);
        for n in round * 5000 + 1 .. round * 5000 + 3000 loop
            insert into t values (n, repeat('é\"', n % 100));
            insert into u values (n, md5(n::text));
        end loop;
        if round = 1 then insert into rare values (3); end if;
        update u set v = v || v where id > round * 5000;
        commit;
        for n in round * 5000 + 3001 .. round * 5000 + 3200 loop
            insert into t values (n); insert into u values (n); commit;
        end loop;
    end loop; end \$\$" 'alter table t add n int' 'insert into t values (0)'
    (($(stat -c %s channels/c/history) > 5000000))
    for table in t u rare; do
        expect_extract public.$table
    done
    wait_until 60 cmp -s "$SANDBOX/reader.out" $T/public.rare/history

    cd /
    mount_stop
    rm "$MNT".state/channels/c/log/*.index
    mount_start
    cd "$MNT"
    expect_extract public.t
    expect_extract public.rare
}

@test "any table name works as a file name" {
    local long index names=(a/b .. 100% 'a%2Fb' $'new\nline' "it's \"so\"" 'back\slash' 'Größe 表' b.c '*')
    local files=(a%2Fb .. 100%25 a%252Fb new%0Aline "it's \"so\"" 'back\slash' 'Größe 表' b.c '*')
    local tables=()
    printf -v long '/%.0s' {1..62}
    files=("${files[@]/#/public.}" public%2Eb.c)
    for index in "${!names[@]}"; do
        tables+=("\"${names[index]//\"/\"\"}\"")
    done
    tables+=('"public.b".c' "\"$long\".\"${long}1\"" "\"$long\".\"${long}2\"")
    sql 'create schema "public.b"' "create schema \"$long\""
    add_tables "${tables[@]:0:5}"
    start_channel c
    start_applier a c
    add_tables "${tables[@]:5}"
    sync_channel
    for index in "${!tables[@]}"; do
        sql "insert into ${tables[index]} values ($index)"
    done
    sync_channel

    expect_equal directories "$(find $T -mindepth 1 -maxdepth 1 -printf x | wc -c)" ${#tables[@]}
    for index in "${!files[@]}"; do
        expect_equal "row of ${files[index]}" \
            "$(fields '.after.id // empty' "$T/${files[index]}/history")" "$index"
    done
    expect_equal 'rows under the longest names' \
        "$(cat $T/%2F*/history | jq '.after.id // empty' | sort | xargs)" '11 12'
    expect_equal name "$(jq -r 'select(.after.id == 4).table' channels/c/history)" "${names[4]}"
    expect_replica "${tables[@]}"
}

@test "a dropped table's directory goes, and its reader goes on with a new table of that name" {
    add_tables t u
    start_channel c
    follow reader $T/public.t/events
    commit_sql 'insert into t values (1)'
    wait_for_offsets reader 1
    commit_sql 'drop table t, u'
    [[ ! -e $T/public.u ]]
    add_tables t
    sync_channel
    commit_sql 'insert into t values (2)'
    wait_until 60 prints 'insert:t:1 gap:t insert:t:2' changes "$SANDBOX/reader.out"
}
