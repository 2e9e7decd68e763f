#!/usr/bin/env bats
# From a database to Kafka, and through a second mount to another database.

# engines: postgres-mysql postgres-postgres mysql-mysql
# shellcheck source=tests/system/formats.bash
source "$BATS_TEST_DIRNAME/formats.bash"
# shellcheck source=tests/system/kafka_source.bash
source "$BATS_TEST_DIRNAME/kafka_source.bash"

# relay FORMAT [LINE...]: has the mount $FIRST publish, with the lines, and a new $MNT apply.
relay() {
    FIRST=$MNT
    start_channel c &&
        create "$APPLIER" 'channel = c' 'target = kafka' "topic = $T.{table}" 'partitions = 3' "format = $1" "${@:2}" &&
        control "$APPLIER" start && mount_new && cd "$MNT" && connect target "$TARGET" &&
        create connections/kafka "url = $(kafka_url k)" && read_topics "$1" && start_applier a c
}

expect_relayed() {
    MNT=$FIRST control "$APPLIER" sync && control "$APPLIER" sync && db_expect_same "$SOURCE" "$TARGET"
}

churn() {
    local id=$((RANDOM % 2000 + 1))
    echo "begin; insert into bag values ($1), ($1); update t set v = v + 1 where id between $id and $id + 20;
        delete from t where id = $id + 30; update t set id = 10000 + $1 where id = $id + 40;
        update t set v = -v where id = 10000 + $1; commit;"
}

@test "every type comes back as it was, in a copy and in changes" {
    create_every_type && insert_every_type
    [[ $PAIR != postgres-mysql ]] || db_sql "$SOURCE" 'update kinds set s6 = null where id = 2' 'alter table kinds drop span'
    db_sql "$SOURCE" 'create table unused (id int primary key)'
    relay json
    expect_relayed
    db_sql "$SOURCE" 'update kinds set id = id + 10' 'delete from kinds where id = 13'
    expect_relayed
    local shown='select(.op == "update" or .op == "delete") | del(.offset, .trx)'
    cmp <(jq -c "$shown" "$FIRST/$CHANNEL/history") <(jq -c "$shown" "$CHANNEL/history")
    cmp {"$FIRST","$MNT"}"/$CHANNEL/tables/$SCHEMA.kinds/columns"
}

# bats test_tags=postgres-mysql
@test "the target ends equal although both daemons and the broker are killed under load" {
    db_sql "$SOURCE" 'create table t (id int primary key, v int)' "insert into t select n, n from $(numbers 2000)"
    create_keyless bag
    relay json 'transaction_timeout = 10s'
    start_writer churn
    local round next
    for round in 1 2 3; do
        next=$(($(status_of "$CHANNEL" next_offset) + 500 + round * 137))
        wait_until 90 has_lines "$CHANNEL/history" "$next"
        MNT=$FIRST mount_kill_and_start
        mount_kill_and_start && cd "$MNT"
        ((round != 2)) || { kafka_crash k && kafka_start k; }
    done
    stop_writer
    MNT=$FIRST wait_for_status "$APPLIER" state normal
    wait_for_status "$CHANNEL" state normal
    expect_relayed
    expect_numbering "$CHANNEL/history"
    expect_equal 'sizes of transactions' \
        "$(jq -sc 'map(select(.op == "insert")) | group_by(.after.id) | map(map(.trx) | unique | length) | unique' \
            "$CHANNEL/tables/public.bag/history")" '[1]'
}

# bats test_tags=postgres-mysql, mysql-mysql
@test "schema changes, new copies, truncates and drops arrive in their place" {
    db_sql "$SOURCE" 'create table t (id int primary key, v int, old int)' "insert into t select n, n, n from $(numbers 50)" \
        'create table gone (id int primary key)'
    relay json
    expect_relayed
    db_sql "$SOURCE" 'alter table t add n int' 'update t set n = id' 'alter table t drop old' 'truncate t' \
        "insert into t select n, n, n from $(numbers 20)" 'drop table gone'
    expect_relayed
    db_sql "$SOURCE" 'alter table t add d int default 7' 'alter table t rename column v to w'
    MNT=$FIRST control "$APPLIER" sync
    wait_until 60 prints '210|140' db_sql "$TARGET" 'select sum(w), sum(d) from t'
    expect_rows "$TARGET" 'show tables' t
}

# bats test_tags=postgres-postgres
@test "the formats of Debezium and Canal are read back too" {
    db_sql "$SOURCE" 'create table t (id int primary key, d numeric(6,2), at timestamptz, b bytea, big text)' \
        'alter table t alter big set storage external' \
        "insert into t select n, n / 4.0, now(), '\\x00ff', repeat('x', 5000) from $(numbers 20)"
    relay debezium 'schema_envelope = yes'
    publish_also b "topic = $T-canal" 'format = canal'
    create channels/d 'source = kafka' "topic = $T-canal" 'format = canal'
    control channels/d start
    start_applier b d 'rename = public.t -> public.u'
    expect_relayed
    MNT=$FIRST control graphs/g sync
    db_sql "$SOURCE" 'update t set id = id + 100' 'update t set d = -d' 'delete from t where id > 115'
    expect_relayed
    MNT=$FIRST control graphs/g sync
    control graphs/g sync
    expect_rows "$TARGET" 'select count(*) from t natural full join u' 15
    expect_equal 'halves of changes of key without their large value' \
        "$(kafka_read k "$T-canal" | jq -sc 'map(select(.trx == 1) | [.type, .unchanged]) | unique')" '[["DELETE",null],["INSERT",["big"]]]'
}

create_teams() {
    db_sql "$SOURCE" 'create table teams (id int primary key)' 'insert into teams values (1), (2), (3)' \
        'create table kits (id int primary key, team int, foreign key (team) references teams (id) on delete cascade on update cascade)' \
        'insert into kits values (10, 1), (20, 2), (30, 3)'
}

# publish_also NAME LINE...: starts another applier on the first mount, and syncs it.
publish_also() {
    MNT=$FIRST create "graphs/g/appliers/$1" 'channel = c' 'target = kafka' "${@:2}" &&
        MNT=$FIRST control "graphs/g/appliers/$1" start && MNT=$FIRST control "graphs/g/appliers/$1" sync
}

# gaps_in CHANNEL: syncs both mounts, and prints the tables that have a gap.
gaps_in() {
    MNT=$FIRST control graphs/g sync && control "channels/$1" sync &&
        jq -r 'select(.op == "gap") | .table' "channels/$1/history" | sort -u | paste -sd ' '
}

# bats test_tags=mysql-mysql
@test "a cascade is redone from one topic of json, and is a gap otherwise" {
    create_teams
    relay json "topic = $T.all"
    publish_also apart "topic = $T-apart.{table}"
    publish_also ruled "topic = $T-ruled.all" "rename = $SCHEMA.kits -> $SCHEMA.gear"
    publish_also canal "topic = $T-canal.all" 'format = canal'
    publish_also alone "topic = $T-alone.all" "tables = $SCHEMA.kits"
    local name
    for name in apart ruled alone; do create "channels/$name" 'source = kafka' "topic = $T-$name.*"; done
    create channels/canal 'source = kafka' "topic = $T-canal.*" 'format = canal'
    create channels/child 'source = kafka' "topic = $T.all" "tables = $SCHEMA.kits"
    create channels/half 'source = kafka' "topic = $T-apart.kits"
    for name in apart ruled alone canal child half; do control "channels/$name" start; done
    expect_abnormal channels/half "cascades into $SCHEMA.kits, and only the topic $T-apart.teams" 'accept = cascades'
    echo 'accept = cascades' >>channels/half/config
    control channels/half $'restart\nsync'
    expect_relayed
    MNT=$FIRST mount_kill_and_start
    db_sql "$SOURCE" 'delete from teams where id = 1' 'update teams set id = 5 where id = 2'
    expect_relayed
    expect_equal gaps "$(for name in c apart ruled canal child alone; do gaps_in "$name"; done | paste -sd ,)" ',kits,gear,kits,kits,'
    expect_equal 'a new copy' "$(jq -sc '.[(map(.op) | rindex("truncate")) + 1:] | map(.after.team) | sort' channels/alone/history)" '[3,5]'
}

# bats test_tags=mysql-mysql
@test "a cascade whose record compaction has removed is a gap too" {
    local id=100
    # shellcheck disable=SC2317 # compact_away calls it
    fill() { db_sql "$SOURCE" "insert into teams values ($((++id)))" "insert into staff values ($id, null)" && MNT=$FIRST control "$APPLIER" sync; }
    create_teams
    db_sql "$SOURCE" 'create table staff (id int primary key, boss int, foreign key (boss) references staff (id) on delete cascade)' \
        'insert into staff values (1, null), (2, 1)'
    relay debezium 'partitions = 1'
    expect_equal gaps "$(gaps_in c)" ''
    control "$CHANNEL" stop
    compact "$T.teams" && compact "$T.staff"
    db_sql "$SOURCE" 'delete from teams where id = 1' 'delete from staff where id = 1'
    compact_away "$T.teams" '"op":"d"' fill
    compact_away "$T.staff" '"op":"d"' fill
    control "$CHANNEL" start
    expect_equal gaps "$(gaps_in c)" 'kits staff'
    wait_for_match "$APPLIER/error" 'may have cascaded into it'

    create channels/new 'source = kafka' "topic = $T.teams" 'format = debezium'
    control channels/new $'start\nsync'
    mount_kill_and_start && cd "$MNT"
    echo "topic = $T.teams, $T.kits" >>channels/new/config
    control channels/new restart
    expect_equal 'gaps of a child that comes later' "$(gaps_in new)" kits
}

# bats test_tags=postgres-postgres
@test "in a compacted topic, a truncate arrives in Canal's format too, and lost lines of json stop the channel" {
    local id=100
    fill() { insert_ids $((++id)) && MNT=$FIRST control graphs/g sync; }
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1), (2)'
    admin create t 1 && compact "$T.t"
    relay canal
    publish_also lines "topic = $T-lines" 'partitions = 1'
    expect_relayed
    db_sql "$SOURCE" 'truncate t' 'insert into t values (3)' 'begin; insert into t values (4); delete from t where id = 4; commit'
    expect_relayed

    compact "$T-lines"
    compact_away "$T-lines" '"after":{"id":4}' fill
    create channels/d 'source = kafka' "topic = $T-lines"
    control channels/d start
    expect_abnormal channels/d "compaction has removed records of $T-lines" 'cleanup.policy to delete'
}

# bats test_tags=postgres-postgres
@test "with a tag, a new copy, a truncate and a drop erase the rows of that tag" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1), (2)' 'create table u (id int primary key)' \
        'insert into u values (1)'
    create_keyless bag
    relay json "topic = $T.all" "tag = shard: 'it''s'"
    publish_also two "topic = $T.all" 'tag = shard: b' 'ops = insert' 'ddl = ignore'
    publish_also first "topic = $T-d" 'tag = shard: 1' 'format = debezium' 'partitions = 2' 'tables = t'
    publish_also second "topic = $T-d" 'tag = shard: 2' 'format = debezium' 'tables = t' 'ops = insert'
    create channels/d 'source = kafka' "topic = $T-d" 'format = debezium'
    control channels/d start
    start_applier b d 'rename = public.t -> public.d'
    db_sql "$SOURCE" 'insert into bag values (1)' 'begin; insert into t values (3); truncate t, bag; insert into t values (4); commit' \
        'drop table u'
    MNT=$FIRST control graphs/g sync
    MNT=$FIRST control graphs/g stop
    db_sql "$SOURCE" 'update t set id = 5'
    MNT=$FIRST control "$APPLIER" $'restart snapshot\nsync'
    MNT=$FIRST control graphs/g/appliers/first $'restart snapshot\nsync'
    control graphs/g sync
    expect_rows "$TARGET" 'select shard, id from t order by 1, 2' "b|1 b|2 b|3 b|4 it's|5"
    expect_rows "$TARGET" 'select shard from u union all select shard from bag' 'b b'
    expect_rows "$TARGET" 'select shard, id from d order by 1, 2' '1|5 2|1 2|2 2|3 2|4'
}

# bats test_tags=postgres-postgres
@test "without a tag, a second applier of a table is refused, and erases the first's rows only if told to" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'insert into t values (1)' 'create table u (id int primary key)' \
        'insert into u values (2)'
    relay json "topic = $T.all" 'tables = t'
    expect_target 'select * from t' 1
    local keys=('rename = public.u -> public.t' 'tables = u')
    MNT=$FIRST create graphs/g/appliers/b 'channel = c' 'target = kafka' "topic = $T.all" "${keys[@]}"
    MNT=$FIRST refused ENOTEMPTY "$FIRST/graphs/g/appliers/b/control" start
    MNT=$FIRST expect_error graphs/g/appliers/b 'already has records of public.t' '.tag.'

    publish_also b "topic = $T.other" "${keys[@]}"
    skip_stuck 'several appliers publish it'
    expect_target 'select * from t order by 1' '1 2'
    MNT=$FIRST control graphs/g/appliers/b stop
    publish_also heir "topic = $T.all" "${keys[@]}" 'copy = replace'
    expect_target 'select * from t' 2
    insert_ids 3
    wait_for_match "$APPLIER/error" 'several appliers publish it'
}

# bats test_tags=postgres-postgres
@test "what a publisher sends again after a restart enters once, unless it has passed over some" {
    create_keyless bag
    db_sql "$SOURCE" 'create table t (id int primary key)'
    relay json
    publish_also canal "topic = $T-canal" 'format = canal'
    create channels/d 'source = kafka' "topic = $T-canal" 'format = canal'
    control channels/d start
    start_applier b d 'rename = public.* -> canal.*'
    db_sql "$SOURCE" 'insert into bag values (1), (1)' 'insert into t values (1)' 'insert into bag values (2)'
    MNT=$FIRST control graphs/g sync
    control graphs/g sync
    mount_kill_and_start && cd "$MNT"
    MNT=$FIRST control graphs/g 'restart trx:1'
    db_sql "$SOURCE" 'insert into bag values (3)'
    MNT=$FIRST control graphs/g sync
    wait_for_status graphs/g state normal
    control graphs/g sync
    expect_rows "$TARGET" 'select id from bag union all table canal.bag order by 1' '1 1 1 1 2 2 3 3'

    MNT=$FIRST control "$APPLIER" stop
    db_sql "$SOURCE" 'insert into bag values (4)'
    MNT=$FIRST control "$CHANNEL" sync
    MNT=$FIRST control "$APPLIER" 'restart latest'
    db_sql "$SOURCE" 'insert into bag values (5)'
    MNT=$FIRST control "$APPLIER" $'sync\nrestart trx:5'
    wait_for_match "$APPLIER/error" 'public.bag .* may be sending changes again'
    expect_rows "$TARGET" 'select max(id), count(*) from bag' '5|5'
}

# bats test_tags=postgres-postgres
@test "changes that other rules had left out are no repeats once the first rules are back" {
    local rule id=0
    db_sql "$SOURCE" 'create table t (id int primary key)'
    relay json 'copy = no'
    cp "$FIRST/$APPLIER/config" "$BATS_TEST_TMPDIR/first"
    for rule in '' 'ops = delete' '' "topic = $T-away" ''; do
        { cat "$BATS_TEST_TMPDIR/first" && echo "$rule"; } >"$FIRST/$APPLIER/config"
        MNT=$FIRST control "$APPLIER" restart
        insert_ids $((++id))
        MNT=$FIRST control "$APPLIER" sync
        [[ $rule || $id == 1 ]] || MNT=$FIRST control "$APPLIER" "restart trx:$((id - 1))"$'\nsync'
    done
    expect_events '.after.id' 1 3 2 3 5 4 5
}

# bats test_tags=postgres-postgres, mysql-mysql
@test "F47, F49, F50: nulls, defaults and changes of key come back from a copy and from changes, in each format" {
    local columns="(id int primary key, cap int default 25, note varchar(9) default 'x', d decimal(4,2) default 1.5, day date default '2027-01-02')"
    local name forms=(plain native canal) formats=(debezium debezium canal) envelopes=(no yes no)
    db_sql "$SOURCE" "create table t $columns" 'insert into t (id) values (1), (2)' 'insert into t values (3, null, null, null, null)'
    send_old_rows t
    relay json
    for name in 0 1 2; do
        publish_also "${forms[name]}" "topic = $T-$name" "format = ${formats[name]}" "schema_envelope = ${envelopes[name]}" 'partitions = 3' \
            "rename = $SCHEMA.t -> $SCHEMA.${forms[name]}"
        create "channels/${forms[name]}" 'source = kafka' "topic = $T-$name" "format = ${formats[name]}"
        control "channels/${forms[name]}" start
        start_applier "${forms[name]}" "${forms[name]}"
    done
    db_sql "$SOURCE" 'insert into t values (4, null, null, null, null)' "update t set note = 'null' where id = 3" \
        'update t set id = 5, cap = null, note = null, d = null, day = null where id = 1' 'update t set id = 6 where id = 2' 'delete from t where id = 4'
    MNT=$FIRST control graphs/g sync
    control graphs/g sync
    for name in t "${forms[@]}"; do
        expect_rows "$TARGET" "select concat_ws(',', id, cap, note, d, day) from $name order by id" '3,null 5 6,25,x,1.50,2027-01-02'
    done
    expect_equal 'what compaction leaves' "$(kafka_read k "$T-0" -J | jq -sc 'group_by([.partition, .key]) |
        map(max_by(.offset).payload | values | fromjson.after | [.id, .cap]) | sort')" '[[3,null],[5,null],[6,25]]'
    expect_equal 'old nulls' "$(kafka_read k "$T-2" | jq -c 'select(.type == "UPDATE").old')" '[{"note":null}]'
}

# bats test_tags=mysql-mysql
@test "F48: a row too large for its topic is not overtaken, and arrives once the limit is raised" {
    db_sql "$SOURCE" 'create table t (id int primary key, body blob)'
    relay json
    expect_relayed
    kafka_admin k set "$T.t" max.message.bytes=20000
    MNT=$FIRST in_one_batch "insert into t values (1, 'short')" "insert into t values (2, repeat('e', 60000))" \
        "insert into t values (3, 'short')"
    MNT=$FIRST expect_abnormal "$APPLIER" "\\{\"id\":2\\} of $SCHEMA.t" "$T.t is 20000"
    expect_target 'select id from t' 1
    kafka_admin k set "$T.t" max.message.bytes=200000
    MNT=$FIRST wait_for_status "$APPLIER" state normal
    expect_relayed
}

# bats test_tags=postgres-postgres, mysql-mysql
@test "Canal's messages bring back changes of key, truncates and values" {
    db_sql "$SOURCE" 'create table t (id int primary key, d decimal(6,2), s varchar(9), day date)' \
        "insert into t select n, n / 4.0, 'é\"', '2027-01-02' from $(numbers 20)"
    relay canal
    db_sql "$SOURCE" 'update t set id = id + 100' 'truncate t' "insert into t select n, 1.5, '', null from $(numbers 20)" \
        'update t set id = id + 200' 'update t set s = null where id > 210' 'delete from t where id > 215'
    expect_relayed
}

# bats test_tags=postgres-postgres, mysql-mysql
@test "for other tools' records from MySQL, the target's foreign keys cascade or the applier is refused" {
    local source="\"connector\":\"mysql\",\"schema\":\"$SCHEMA\"" one='{"id":1}' kit
    SOURCE=$TARGET create_teams
    {
        change d teams "$one" "$one" null && change u teams '{"id":5}' '{"id":2}' '{"id":5}'
        for kit in '{"id":40,"team":3}' '{"id":50,"team":5}'; do change c kits "${kit%,*}}" null "$kit"; done
    } | sed "s/\"schema\":\"public\"/$source/" | produce all
    read_topics debezium
    create "$APPLIER" 'channel = c' 'target = target' 'copy = no'
    refused ENOTSUP "$APPLIER/control" start
    expect_error "$APPLIER" 'foreign key kits_.* cascades' 'triggers = fire'
    start_applier a c 'copy = no' 'triggers = fire'
    expect_target "select concat(id, ':', team) from kits order by id" '20:5 30:3 40:3 50:5'

    change c other "$one" null "$one" | sed "s/\"schema\":\"public\"/$source/" | produce other
    expect_abnormal "$APPLIER" 'foreign key kits_' 'one partition of one topic'
    printf '{"source":{"connector":"mysql","db":"d","table":"k"},"tableChanges":[{}],"ddl":"%s"}\n' \
        'ALTER TABLE k ADD FOREIGN KEY (t) REFERENCES t (id) ON DELETE SET NULL' | produce statements
    expect_abnormal "$CHANNEL" 'gives d.k a foreign key that cascades' 'accept = cascades'
}
