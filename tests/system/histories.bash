# shellcheck shell=bash
# Tables of several kinds, and random transactions on them, for any source. Keys and values are few,
# so they collide. Every statement succeeds, if only by changing nothing.

HISTORY_TABLES=(plain moving whole seats bag big_bag)

# history_tables: prints the statements that make them on any engine.
history_tables() {
    printf 'create table %s (id int primary key, n int, body text);\n' plain moving whole
    echo 'create table seats (id int primary key, n int unique, body text);'
    printf 'create table %s (id int, n int, body text);\n' bag big_bag
}

create_history_tables() {
    history_tables | db_sql "$SOURCE" && send_old_rows whole bag big_bag &&
        if_postgres "$(printf 'alter table %s alter body set storage external;' plain moving whole big_bag)"
}

seed_random() {
    RANDOM=$1
}

# random_history SEED TRANSACTIONS COMMAND: prints them, made of the statements that COMMAND prints.
random_history() (
    trap - DEBUG # with which bats makes every command slow
    local transaction statements
    seed_random "$1"
    for ((transaction = 0; transaction < $2; transaction++)); do
        echo 'begin;'
        for ((statements = RANDOM % 8; statements >= 0; statements--)); do
            "$3"
        done
        echo 'commit;'
    done
)

# none_has TABLE CONDITION: prints a condition that MySQL accepts in a statement that changes TABLE.
none_has() {
    echo "0 = (select c from (select count(*) as c from $1 where $2) found)"
}

random_change() {
    local table=${HISTORY_TABLES[RANDOM % 6]} keys=6 dice=$((RANDOM % 100)) id_is_free=true n_is_free=true
    local bodies=(null "''" "repeat('a', 3000)" "repeat('b', 3000)" "repeat('z', 3000)")
    [[ $table != *bag ]] || keys=2
    local id=$((RANDOM % keys)) new_id=$((RANDOM % keys)) n=$((RANDOM % (keys + 2))) body=${bodies[RANDOM % 5]}
    ((n)) || n=null
    [[ $table != bag ]] || body=null
    [[ $table == *bag ]] || id_is_free=$(none_has "$table" "id = $new_id")
    [[ $table != seats ]] || n_is_free=$(none_has seats "n = $n")
    local insert="insert into $table select $new_id, $n, $body from (select 1) one where $id_is_free and $n_is_free;"

    if ((dice < 35)); then
        echo "$insert"
    elif ((dice < 55)); then
        echo "update $table set n = $n $(one_row "$table" "id = $id and $n_is_free");"
    elif ((dice < 65)); then
        echo "update $table set body = $body $(one_row "$table" "id = $id");"
    elif ((dice < 78)); then
        echo "delete from $table $(one_row "$table" "id = $id");"
    elif ((dice < 85)); then
        echo "delete from $table $(one_row "$table" "id = $new_id"); $insert"
    elif ((dice < 86)); then
        echo "truncate $table;"
    elif [[ $table == seats ]]; then
        echo 'update seats set n = n + 100; update seats set n = 108 - n;'
    elif [[ $table == plain ]]; then
        echo 'update plain set n = n + 1;'
    else
        echo "update $table set id = $new_id $(one_row "$table" "id = $id and $id_is_free");"
    fi
}

# family_tables: prints the statements that make three generations, tied by foreign keys with actions.
family_tables() {
    echo 'create table elders (id int primary key, up int, n int);
        create table parents (id int primary key, up int, n int,
            foreign key (up) references elders (id) on delete cascade on update cascade);
        create table children (id int primary key, up int, n int,
            foreign key (up) references parents (id) on delete set null on update cascade);'
}

random_family_change() {
    local generations=(elders parents children) generation=$((RANDOM % 3)) dice=$((RANDOM % 100))
    local table=${generations[generation]} id=$((RANDOM % 5)) new_id=$((RANDOM % 5)) up=null is_free
    ((generation == 0)) || up="(select min(id) from ${generations[generation - 1]} where id >= $((RANDOM % 5)))"
    is_free=$(none_has "$table" "id = $new_id")
    if ((dice < 40)); then
        echo "insert into $table select $new_id, $up, 0 from (select 1) one where $is_free;"
    elif ((dice < 60)); then
        echo "update $table set up = $up where id = $id;"
    elif ((dice < 70)); then
        echo "update $table set n = n + 1;"
    elif ((dice < 85)); then
        echo "update $table set id = $new_id where id = $id and $is_free;"
    else
        echo "delete from $table where id = $id;"
    fi
}
