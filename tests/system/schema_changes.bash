# shellcheck shell=bash
# For tests of schema changes on any engines. The functions that print SQL print the source's.

create_goods() {
    db_sql "$SOURCE" 'create table goods (id int primary key, cost int not null, label varchar(9))' \
        "insert into goods values (1, 10, 'a'), (2, 20, 'b')"
}

# replicate_goods [LINE...]: makes that table, and replicates it with the applier's config lines.
# shellcheck disable=SC2120
replicate_goods() {
    create_goods && replicate "$@"
}

# in_dialect POSTGRESQL MYSQL: prints the one that the source takes.
in_dialect() {
    if [[ $SOURCE_ENGINE == postgres ]]; then echo "$1"; else echo "$2"; fi
}

# retype TABLE COLUMN TYPE
retype() {
    in_dialect "alter table $1 alter $2 type $3 using $2::$3" "alter table $1 modify $2 $3"
}

# allow_null TABLE COLUMN TYPE
allow_null() {
    in_dialect "alter table $1 alter $2 drop not null" "alter table $1 modify $2 $3 null"
}

# rekey TABLE COLUMNS
rekey() {
    in_dialect "alter table $1 drop constraint $1_pkey, add primary key ($2)" \
        "alter table $1 drop primary key, add primary key ($2)"
}

# migration: prints changes of every kind to goods and its neighbours, one on a line with rows around it.
migration() {
    cat <<EOF
insert into goods values (3, 30, 'c'); alter table goods add n int; insert into goods values (4, 40, 'd', 1);
create table other (id int primary key, v varchar(9)); insert into other values (1, '7');
alter table goods add flag int default 5; update goods set flag = 6 where id = 1;
update goods set n = 2; alter table goods drop column n; insert into goods values (5, 50, 'e', 7);
alter table goods rename column label to title; update goods set title = 'f' where id = 2;
$(retype goods flag bigint); insert into goods values (6, 60, 'g', 5000000000);
$(retype other v int); insert into other values (2, 8);
$(rekey goods 'cost, id'); insert into goods values (6, 61, 'h', 0); delete from goods where cost = 60;
$(retype goods flag 'varchar(20)'); update goods set flag = 'text' where id = 1;
alter table other rename to renamed; insert into renamed values (3, 9);
alter table goods add n varchar(3); update goods set n = 'new' where id = 2;
$(rekey goods id); alter table goods drop column cost; update goods set id = 7 where id = 6;
alter table goods drop column title; insert into goods values (8, 'x', 'y');
insert into renamed values (4, 10); drop table renamed;
create table renamed (code varchar(3) primary key); insert into renamed values ('a');
drop table goods;
EOF
}

# columns_of DATABASE: prints TABLE|COLUMN for each column of the user's tables, sorted.
columns_of() {
    local query="select table_name, column_name from information_schema.columns where table_schema ="
    case $(db_family "$1") in
    pg) query+=' current_schema()' ;;
    my) query+=' database()' ;;
    sqlite) query="select t.name, c.name from sqlite_schema t, pragma_table_info(t.name) c where t.type = 'table'" ;;
    esac
    db_sql "$1" "$query" | grep -v 'GRADELY\|cdcfs_key_hash' | LC_ALL=C sort
}

# expect_columns TABLE NAMES: fails unless the target's table has just these, in alphabetical order.
expect_columns() {
    expect_equal "columns of $1" "$(columns_of "$TARGET" | sed -n "s/^$1|//p" | paste -sd ' ')" "$2"
}

# expect_mirror: as expect_replica, and the target has no other tables or columns.
expect_mirror() {
    control "$APPLIER" sync && expect_equal columns "$(columns_of "$TARGET")" "$(columns_of "$SOURCE")" &&
        db_expect_same "$SOURCE" "$TARGET"
}
