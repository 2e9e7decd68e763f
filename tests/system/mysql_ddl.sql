create table t (a bool, b int1, c int2 unsigned, d middleint(3) zerofill, e int3, f integer signed, g int4, h int8, i serial, j year(4), k bit, l bit(64))
create table u (a dec, b numeric(7), c fixed(9,2) unsigned, d decimal(0), e float(24), f float(25), g float(7,2), h real, i double precision, j float4, k float8)
create table v (a char, b character(3), c nchar(2), d national char(4), e char varying(5), f nvarchar(6), g national character varying(7), h nchar varchar(8), i char(2) binary, j char(2) byte, k char(2) ascii, l char(2) unicode, m varchar(3) charset binary, n binary, o char(0))
drop table t, u, v
create table t (a long, b long varchar, c long varbinary, d text(63), e text(64), f text(255) charset latin1, g blob(255), h blob(256), i blob(16777216), j text charset binary, k json, l long char varying) charset utf8mb4
create table u (a enum('x ', 'it''s', "q""", 'b\\s', 'tab\t', 0x41, x'42', 'é') not null default 'x', b set('a','b') charset latin1, c geometry, d multipolygon, e geometrycollection, f time(0), g datetime(6) default now(6) on update current_timestamp(6), h timestamp(3) null)
create table v (`a``b` int default -1, `select` double default +1.5e-3 not null, 1st float default .5, $x char(2) default _utf8mb4'a' 'b', c bit(2) default b'01', d date default '2027-01-02', e int default (1 + 2) comment 'not null, (', f varbinary(2) default 0x00, period int, `é ü` int check (`é ü` > 0), key (1st), constraint k check (e > 0))
drop table if exists t, absent, u, v cascade
/* first */ create /* second */ table /*!32312 if not exists */ t (id int /*!50100 not null */, a int /*!99999 not null */, b int /*M!100100 not null */, c int /*!50700 not null */, primary key using btree (id desc) comment 'x') /*!50100 engine = InnoDB */ auto_increment = 5, default character set = latin1 collate latin1_bin comment 'y' stats_persistent default
create table if not exists t (other int)
create table u like t
create table v (like u)
insert into t values (1, 2, 3, 4), (5, 6, 7, 8)
alter table t add d int first, add (e text, f date, key (f)), add column g int after a, algorithm = copy, lock shared
alter table t change a b int, change b a int not null
alter table t rename column a to b, rename column b to a
alter table t modify g bigint first, modify d int after g, drop column e, order by id, a
alter table t drop primary key, add unique i (c, id), modify c int not null
alter table t rename index i to j
alter table t add h varchar(5), default charset utf8mb4
alter table t add i tinytext, add k text character set latin1, add l enum('a')
alter table t convert to character set utf8mb4 collate utf8mb4_bin
drop index j on t
create unique index k using btree on t (id) comment 'x' algorithm inplace lock none
alter table t add m int as (id + 1) virtual, add n int generated always as (id + 2) stored
alter table t drop m, drop n, disable keys
alter table t
drop table u, v
create table u (id int primary key, p int, q int, r int references t (id) on delete cascade, foreign key (p) references t (ID) on update set null, constraint foreign key by_q (q) references u (id) match simple on delete no action on update cascade)
alter table u add foreign key (q) references t (id) on delete set null
alter table u drop foreign key u_ibfk_1
alter table t rename column id to code
alter table u change id serial_number int
rename table t to w, u to t, w to u
alter table t add constraint f foreign key (r) references u (code)
alter table t rename as v
alter table v drop constraint f
drop table v, u
create table t (id int primary key, a int) partition by range (id) (partition p0 values less than (10), partition p1 values less than (20) comment 'select')
create table u (id int primary key, a int)
insert into t values (1, 1), (11, 11)
alter table t add partition (partition p2 values less than (30), partition p3 values less than (40))
alter table t reorganize partition p2, p3 into (partition p2 values less than (50))
alter table t rebuild partition p0, p1
alter table t exchange partition p0 with table u
alter table t truncate partition p1, p2
alter table t drop partition p2
alter table t add b int partition by hash (id) partitions 4
alter table t coalesce partition 2
alter table t add key (a) remove partitioning
alter table t alter a set default 1 partition by list (id) (partition p0 values in (1, 2), partition p1 values in (11))
insert into t (id) values (1), (2)
alter table t reorganize partition p0 into (partition p0 values in (1))
drop table t, u
set sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', explicit_defaults_for_timestamp = off
create table "t" ("a""b" real, c enum('\', 'n'), d timestamp, e timestamp null)
set sql_mode = default, explicit_defaults_for_timestamp = default
alter table t engine MyISAM
repair table t
create or replace algorithm = merge definer = current_user() sql security invoker view v as select 1 as one
alter view v as select 2 as two
rename table v to w
drop view if exists w
drop table t
create table t (id int, a varchar(9), b int invisible, unique ((id + 1)), key ((lower(a)), id), c point not null srid 4326, spatial key (c), fulltext (a) with parser ngram, check (id > 0) not enforced)
alter table t alter b set visible, alter index a invisible, alter check t_chk_1 enforced
drop table if exists t
create table t (id uuid primary key default uuid(), a inet4, b inet6, c text compressed, d blob compressed = zlib, e point ref_system_id = 4326, f int default case when 1 then 2 end, g int as (f) persistent) page_compressed = 0
set statement lock_wait_timeout = 5, max_statement_time = 60 for alter online table if exists t wait 5 add if not exists a int, add if not exists h int, drop if exists absent, modify if exists absent int, add index if not exists i (f)
create or replace unique index i on t (f)
alter ignore table t add unique (a)
create or replace table t (id int not null, s date, e date, period for p (s, e), unique (id, p without overlaps))
alter table t modify s date comment 'start'
create or replace table t (id int primary key, a int) with system versioning
alter table t drop system versioning
alter table t add system versioning
create or replace table t (id int primary key, s timestamp(6) generated always as row start, e timestamp(6) as row end invisible, period for system_time (s, e)) with system versioning
create sequence u start with 5
alter sequence u restart 9
create or replace table t (id int default next value for u)
drop table if exists t
drop sequence if exists u
create table t (id int primary key) partition by range (id) (partition p0 values less than (10), partition p1 values less than (20))
alter table t convert partition p1 to table u
alter table t convert table u to partition p1 values less than (20)
drop table t
