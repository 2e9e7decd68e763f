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
    MNT=$FIRST create graphs/g/appliers/b 'channel = c' 'target = kafka' "topic = $T-canal" 'format = canal'
    MNT=$FIRST control graphs/g/appliers/b start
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
    for name in apart ruled alone canal child; do control "channels/$name" start; done
    expect_relayed
    MNT=$FIRST mount_kill_and_start
    db_sql "$SOURCE" 'delete from teams where id = 1' 'update teams set id = 5 where id = 2'
    expect_relayed
    expect_equal gaps "$(for name in c apart ruled canal child alone; do gaps_in "$name"; done | paste -sd ,)" ',kits,gear,kits,kits,'
    expect_equal 'a new copy' "$(jq -sc '.[(map(.op) | rindex("truncate")) + 1:] | map(.after.team) | sort' channels/alone/history)" '[3,5]'
}

# bats test_tags=postgres-postgres
@test "a reset never quietly erases another writer's rows, or leaves its own" {
    db_sql "$SOURCE" 'create table t (id int primary key)' 'create table u (id int primary key)' \
        'insert into t values (1)' 'insert into u values (1)'
    relay json "topic = $T.all" 'tag = shard: 1'
    publish_also two "topic = $T.all" 'tag = shard: 2'
    expect_equal 'gaps of first copies' "$(gaps_in c)" ''
    expect_target 'select shard from t union all select shard from u order by 1' '1 1 2 2'
    publish_also again "topic = $T.all" 'tag = shard: 2' 'copy = replace' 'tables = public.t'
    expect_equal 'gaps of a second copy' "$(gaps_in c)" t

    create channels/d 'source = kafka' "topic = $T-plain"
    publish_also old "topic = $T-plain" 'tables = public.u'
    control channels/d start
    expect_equal 'gaps of one writer' "$(gaps_in d)" ''
    publish_also new "topic = $T-plain" 'tables = public.u' 'copy = replace'
    expect_equal 'gaps of its successor' "$(gaps_in d)" ''
    db_sql "$SOURCE" 'insert into u values (2)'
    expect_equal 'gaps once both write' "$(gaps_in d)" u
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
