#!/usr/bin/env bats
# Our records in Kafka beside those that the real Debezium writes for the same changes.
# engines: postgres mysql

# shellcheck source=tests/peers/peers.bash
source "$BATS_TEST_DIRNAME/peers.bash"
# shellcheck source=tests/peers/debezium.sh
source "$BATS_TEST_DIRNAME/debezium.sh"

TABLES=(kinds narrow pair bare)

# The channel has Debezium's prefix for its name, since records tell that.
prepare_source() {
    PREFIX=${SOURCE#*/} CHANNEL=channels/${SOURCE#*/}
    create_every_type
    db_sql "$SOURCE" "create table narrow (id int primary key, n int not null, day date not null,
            amount decimal(5,2) not null, cap int, body text, ids $(on_postgres 'int[]' int));
        create table pair (a int, b varchar(9), n int, primary key (b, a));
        insert into pair values (0, 'copied', 0); create table bare (n int)"
    send_old_rows bare
    if_postgres 'alter table narrow alter body set storage external, alter ids set storage external'
    start_channel "$PREFIX"
    debezium_new "$PREFIX" k "$@"
}

# on_postgres TEXT OTHER_TEXT
on_postgres() {
    if [[ $SOURCE_ENGINE == postgres ]]; then echo "$1"; else echo "$2"; fi
}

make_changes() {
    insert_every_type
    if_postgres "insert into kinds (id, s3, s6, instant) values (4, 'infinity', '-infinity', 'infinity'),
        (5, '-infinity', '0044-03-15 12:00 BC', '12020-06-01 08:00+00')"
    db_sql "$SOURCE" <<SQL
update kinds set small = 8 where id < 3;
update kinds set id = 9 where id = 3;
delete from kinds where id = 1;
insert into narrow values (1, 5, '2027-01-02', 1.5, null, repeat('a', 9000),
    $(on_postgres 'array(select generate_series(1, 900))' 1));
update narrow set n = 6;
update narrow set id = 2;
delete from narrow;
insert into pair values (1, 'x', 1);
update pair set a = 2 where a = 1;
insert into bare values (1);
update bare set n = 2;
delete from bare;
truncate table narrow;
SQL
}

theirs_has() {
    kafka_read k "$PREFIX.$SCHEMA.$1" -J >"$SANDBOX/theirs" && has_lines "$SANDBOX/theirs" "$2"
}

expect_same_records() {
    local table
    wait_until 120 has_truncate
    for table in "${TABLES[@]}"; do
        published ours "$table" -J >"$SANDBOX/ours"
        wait_until 60 theirs_has "$table" "$(wc -l <"$SANDBOX/ours")"
        python3 "$PEERS_DIRECTORY/same_records.py" "$SANDBOX"/{theirs,ours}
    done
}

has_truncate() {
    [[ $(kafka_read k "$PREFIX.$SCHEMA.narrow" 2>/dev/null) == *'"op":"t"'* ]]
}

@test "with the schema envelope, keys, values, tombstones and headers are Debezium's" {
    prepare_source
    debezium_capture "$PREFIX" "$PREFIX" "$SOURCE" skipped.operations=none
    publish_as ours 'format = debezium' 'schema_envelope = yes'
    make_changes
    expect_same_records
}

@test "without it, and with types = native, they are too" {
    prepare_source {key,value}.converter.schemas.enable=false
    debezium_capture "$PREFIX" "$PREFIX" "$SOURCE" skipped.operations=none
    publish_as ours 'format = debezium' 'types = native'
    make_changes
    expect_same_records
}
