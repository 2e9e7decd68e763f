/* Statements and what they make of definitions. tests/system/mysql_ddl.bats asks the servers. */
#include "connectors/mysql/ddl/statement.h"
#include "tests/unit/support.h"

static const struct client oracle = {.version = 80406};
static const struct client mariadb = {.is_mariadb = true, .version = 101111};

static struct statement_text session(const struct client *server, const char *sql)
{
    return (struct statement_text){
        .sql = slice_of_text(sql),
        .database = "d",
        .has_backslash_escapes = true,
        .has_explicit_timestamp_defaults = true,
        .server = server,
    };
}

static void put_names(GString *out, const char *before, const GArray *names)
{
    for (guint i = 0; i < names->len; i++) {
        const struct table_name *name = &g_array_index(names, struct table_name, i);
        g_string_append_printf(out, " %s%s.%s", before, name->database, name->name);
    }
}

static char *describe_statement(const struct statement_text *text)
{
    static const char *const kinds[] = {"begin",  "commit", "rollback",  "savepoint",
                                        "back",   "xa-end", "xa-commit", "xa-rollback",
                                        "hidden", "ddl",    "truncate",  "write"};
    g_auto(statement_t) statement = {0};

    statement_read(text, &statement);

    GString *out = g_string_new(kinds[statement.kind]);
    if (statement.name != NULL)
        g_string_append_printf(out, " %s", statement.name);
    put_names(out, "", statement.tables);
    put_names(out, "<", statement.reads);
    for (guint i = 0; i < statement.calls->len; i++)
        g_string_append_printf(out, " %s)", (char *)statement.calls->pdata[i]);
    g_string_append(out, statement.calls_other_names ? " other()" : "");
    g_string_append(out, statement.may_hold_secret ? " secret" : "");
    return g_string_free(out, FALSE);
}

/* As in `id int!1, a text; t_ibfk_1 a d.p id 1 0`, where ! is NOT NULL, and then the key's rank. */
static void put_definition(GString *out, const struct definition *table)
{
    for (guint i = 0; i < table->fields->len; i++) {
        const struct field *field = fields_at(table->fields, i);
        g_autofree char *type = field_type_name(field);
        g_string_append_printf(out, "%s%s %s%s%.0u", i > 0 ? ", " : "", field->name, type,
                               field->not_null ? "!" : "", field->key_rank);
        if (field->collation != NULL)
            g_string_append_printf(out, " %s", field->collation);
    }
    for (guint i = 0; i < table->foreign_keys->len; i++) {
        const struct foreign_key *key = &g_array_index(table->foreign_keys, struct foreign_key, i);
        g_string_append_printf(out, "; %s %s %s.%s %s %d %d", key->name, key->columns[0],
                               key->parent_database, key->parent_name, key->parent_columns[0],
                               key->on_delete, key->on_update);
    }
}

/* Keeps the new definitions, as read back from their text, and returns what has become of each. */
static char *apply(GHashTable *tables, const struct statement_text *text, bool with_definitions)
{
    static const char *const kinds[] = {"created", "altered", "rewritten", "dropped", "retargeted"};
    g_autoptr(GArray) outcomes = statement_outcomes(text, tables);
    GString *out = g_string_new(NULL);

    for (guint i = 0; i < outcomes->len; i++) {
        const struct outcome *outcome = &g_array_index(outcomes, struct outcome, i);
        g_autofree char *identity = schema_identity(outcome->table.database, outcome->table.name);
        g_string_append_printf(out, "%s%s %s", i > 0 ? " | " : "", kinds[outcome->kind],
                               outcome->table.name);
        g_hash_table_remove(tables, identity);
        if (outcome->definition == NULL) {
            assert_in_range(outcome->kind, OUTCOME_REWRITTEN, OUTCOME_DROPPED);
            g_string_append(out, outcome->kind == OUTCOME_DROPPED ? "" : "?");
            continue;
        }

        g_autofree char *saved = definition_save(outcome->definition);
        struct definition *loaded = definition_load(saved);
        assert_non_null(loaded);
        assert_string_equal(loaded->name, outcome->table.name);
        g_hash_table_insert(tables, g_steal_pointer(&identity), loaded);
        if (with_definitions)
            put_definition(g_string_append(out, ": "), loaded);
    }
    return g_string_free(out, FALSE);
}

static GHashTable *new_tables(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, definition_free);
}

/* Runs statements with "; " between them, and checks the outcomes of the last. Definitions are
 * compared if `expected` has any. */
static void expect_in(struct statement_text text, const char *expected)
{
    g_autoptr(GHashTable) tables = new_tables();
    const char *script = text.sql.data;
    g_auto(GStrv) statements = g_strsplit(script, "; ", -1);
    g_autofree char *found = NULL;

    for (char **sql = statements; *sql != NULL; sql++) {
        g_free(found);
        text.sql = slice_of_text(*sql);
        found = apply(tables, &text, strchr(expected, ':') != NULL);
    }
    if (g_strcmp0(found, expected) != 0)
        fail_msg("%s\n   gives %s\n   and not %s", script, found, expected);
}

struct example {
    const char *sql;
    const char *expected;
    const struct client *only; /* NULL for both */
};

static void check(const struct example *example, const char *before, const char *after)
{
    g_autofree char *script = g_strconcat(before, example->sql, after, NULL);

    if (example->only != &mariadb)
        expect_in(session(&oracle, script), example->expected);
    if (example->only != &oracle)
        expect_in(session(&mariadb, script), example->expected);
}

#define BOTH NULL

static const struct example statements[] = {
    {"BEGIN", "begin", BOTH},
    {"COMMIT /* xid=7 */", "commit", BOTH},
    {"ROLLBACK", "rollback", BOTH},
    {"SAVEPOINT `A``b`", "savepoint a`b", BOTH},
    {"ROLLBACK TO `A``b`", "back a`b", BOTH},
    {"XA START X'6A',X'',1", "begin x'6a',x'',1", BOTH},
    {"XA END X'6a',X'',1", "xa-end x'6a',x'',1", BOTH},
    {"XA COMMIT X'6a', X'', 1 ONE PHASE", "xa-commit x'6a',x'',1", BOTH},
    {"XA ROLLBACK X'6a',X'',1", "xa-rollback x'6a',x'',1", BOTH},
    {"# Dummy event replacing event type 160", "hidden", BOTH},
    {"CREATE USER u IDENTIFIED BY 'p'", "hidden", BOTH},
    {"/* create table */ create -- table\n or replace #\nuser`u`identified by'p'", "hidden", BOTH},
    {"/*!50100 ALTER*//*!USER u IDENTIFIED BY 'p' */", "hidden", BOTH},
    {"create /*!99999 table /* x */ t */ user u", "hidden", BOTH},
    {"create /*!50700 table */ /*M!100100 user */ u", "hidden", &mariadb},
    {"create /*M! table */ /*!80000 user */ u", "hidden", &oracle},
    {"SET STATEMENT a='for', b=(1) FOR SET STATEMENT c=1 FOR GRANT ALL ON *.* TO u", "hidden",
     BOTH},
    {"SET PASSWORD FOR u = 'p'", "hidden", BOTH},
    {"rename user a to b", "hidden", BOTH},
    {"create server s foreign data wrapper mysql options (password 'p')", "hidden", BOTH},
    {"drop role if exists r", "hidden", BOTH},
    {"flush tables", "hidden", BOTH},
    {"analyze no_write_to_binlog table t", "hidden", BOTH},
    {"DROP /*!40005 TEMPORARY */ TABLE IF EXISTS `t`", "hidden", BOTH},
    {"create table user (password text, connection int, identified bool)", "ddl", BOTH},
    {"CREATE DEFINER=`user`@`%` TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @a = 1", "ddl", BOTH},
    {"alter definer = event@127.0.0.1 event e disable", "ddl", BOTH},
    {"create table t (a int) engine federated connection 'x'", "ddl secret", BOTH},
    {"create table t (a int) comment 'user \"u\", password \"p\"'", "ddl secret", BOTH},
    {"create procedure p() create user u identified /**/ by 'p'", "ddl secret", BOTH},
    {"create procedure p() execute immediate 'alter user u identified by 1'", "ddl secret", BOTH},
    {"drop table t /* mysql://u:p@h */", "ddl secret", BOTH},
    {"create table t (a char(1)) select f(1)", "ddl f()", BOTH},
    {"create temporary table t as (select f(1))", "hidden f()", BOTH},
    {"create temporary table t (a int)", "hidden", BOTH},
    {"create table t as table v", "ddl <d.v", BOTH},
    {"insert t select NOW(), now(), count (a) from (u, e.v) join w force index for order by (i), x"
     " where a in (select b, c from y) group by a, b",
     "write d.t <d.u <e.v <d.w <d.x <d.y now() count ()", BOTH},
    {"insert t values (`now`()) as n (a)", "write d.t other()", BOTH},
    {"insert t values (d.now())", "write d.t other()", BOTH},
    {"insert t with c (a) as (select 1 from dual) select * from c", "write d.t <d.c", BOTH},
    {"TRUNCATE TABLE e.1t", "truncate e.1t", BOTH},
    {"truncate `a b`", "truncate d.a b", BOTH},
    {"insert low_priority ignore e.t (a) select f(a), e.g(f(1)) from u",
     "write e.t <d.u f() other()", BOTH},
    {"replace into t values (1, 'f(')", "write d.t", BOTH},
    {"LOAD DATA LOCAL INFILE 'into table u' IGNORE INTO TABLE `t` (`a`)", "write d.t", BOTH},
    {"update t set a = 1, b = 2 order by a, b", "write d.t", BOTH},
    {"update t x, (e.u left join v using (a, b)) join (select 1 from w) y on x.set set a = 1",
     "write d.t e.u d.v <d.v <d.w", BOTH},
    {"delete from t where a in (select a from u)", "write d.t <d.t <d.u", BOTH},
    {"delete x.*, e.u.* from t x straight_join e.u", "write d.x e.u d.t <d.t <e.u", BOTH},
    {"delete from x using (t x, u) order by a, b", "write d.x d.t d.u <d.x", BOTH},
    {"with c as (select 1) update t, c set a = 1", "write d.t d.c", BOTH},
    {"analyze format = json delete from t", "write d.t <d.t", BOTH},
    {"SELECT `e`.`f`(1)", "write other()", BOTH},
    {"begin not atomic create user u; end", "write", BOTH},
    {"create something new", "write", BOTH},
    {"update t set a = 'unfinished", "write", BOTH},
};

TEST(statements_are_classified)
{
    foreach (example, statements) {
        const struct client *servers[] = {&oracle, &mariadb};
        foreach (server, servers) {
            struct statement_text text = session(*server, example->sql);
            g_autofree char *found = describe_statement(&text);
            if (example->only == NULL || example->only == *server)
                assert_string_equal(found, example->expected);
        }
    }
}

static const struct example columns[] = {
    {"a bool, b integer(11) zerofill, c serial",
     "created t: a tinyint, b int unsigned, c bigint unsigned!1", BOTH},
    {"a numeric, b dec(7) unsigned, c float(25), d real, e bit",
     "created t: a decimal(10,0), b decimal(7,0), c double, d double, e bit(1)", BOTH},
    {"a nchar, b char(2) charset latin1 binary, c varchar(3) charset binary, d long",
     "created t: a char(1) utf8mb3, b char(2) latin1_bin, c varbinary(3), d mediumtext", BOTH},
    {"a text(63), b text(86) collate utf8_bin, c blob(65536)",
     "created t: a tinytext, b text utf8mb3_bin, c mediumblob", BOTH},
    {"a enum('x ', 'it''s', \"\\\\\", 0x41)", "created t: a enum('x','it''s','\\\\','A')", BOTH},
    {"a json", "created t: a json", &oracle},
    {"a json, b uuid", "created t: a longtext utf8mb4_bin, b uuid", &mariadb},
    {"a double default -1.5e-3 not null, b time(3) default _utf8'1' '2' comment 'not null'",
     "created t: a double!, b time(3)", BOTH},
    {"a int, b int, primary key (B, a)", "created t: a int!2, b int!1", BOTH},
    {"a int unique, b char(9) not null, c int not null, unique (b(3)), unique (c)",
     "created t: a int, b char(9)!, c int!1", BOTH},
    {"a int references p (id) on delete cascade", "created t: a int", &oracle},
    {"a int references p (id) on delete cascade", "created t: a int; t_ibfk_1 a d.p id 1 0",
     &mariadb},
    {"a int, foreign key i (A) references e.p (id) on update set null",
     "created t: a int; t_ibfk_1 a e.p id 0 2", &oracle},
    {"a int, foreign key i (A) references e.p (id) on update set null",
     "created t: a int; i a e.p id 0 2", &mariadb},
    /* These depend on the database's charset, or are unknown. */
    {"a text(64)", "rewritten t?", BOTH},
    {"a varchar(20000)", "rewritten t?", BOTH},
    {"a novel", "rewritten t?", BOTH},
    {"a int novel", "rewritten t?", BOTH},
};

TEST(columns_are_read_as_the_binlog_gives_them)
{
    foreach (example, columns)
        check(example, "create table t (", ")");
}

#define TABLE                                                                                      \
    "create table t (id int primary key, n int unsigned, v varchar(9), e enum('a','b'), "          \
    "m decimal(7,2), b binary(2), s set('a','b'), key k (n)) engine InnoDB charset latin1; "

static const char *const harmless[] = {
    "add index (v(3)), drop key k",
    "add c int, add d text default null first, add (f date null, unique (f))",
    "drop v, modify n int unsigned after e",
    "alter n set default 1, modify v varchar(9) default 'x' comment 'y', comment 'z'",
    "engine = InnoDB, force, algorithm = inplace, lock = none",
    "modify v varchar(300), modify n bigint, modify m decimal(9,2), modify b varbinary(2)",
    "modify v text charset utf8mb4",
    "modify e enum('a','b','c'), change s s set('a','c','b')",
    "drop primary key",
    "default charset utf8mb4",
    "convert to character set utf8mb4",
    "add constraint f foreign key (n) references p (id), add check (n > 0)",
    "partition by hash (id) partitions 2",
    "add partition (partition p values less than (9), partition q values less than maxvalue)",
    "reorganize partition p, q into (partition p values less than maxvalue)",
    "rename to t",
};

static const char *const rewriting[] = {
    "add c int default 40",
    "add c int not null",
    "add c int as (id + 1)",
    "add c int, alter c set default 1",
    "drop n, add n int unsigned",
    "rename column n to N",
    "change n c int unsigned",
    "change n id int, change id n int unsigned",
    "modify n int",
    "modify n int unsigned not null",
    "drop primary key, add primary key (n)",
    "modify id int auto_increment",
    "modify v varchar(8)",
    "modify v char(9)",
    "modify v varchar(9) charset ascii",
    "modify e enum('a','c')",
    "modify s set('b','a')",
    "modify m decimal(7,1)",
    "modify m decimal(7,2) unsigned",
    "modify b binary(3)",
    "engine blackhole",
    "drop partition p, q",
    "truncate partition all",
    "reorganize partition p into (partition p values in (1))",
    "discard tablespace",
    "import partition p tablespace",
    "add system versioning",
};

TEST(only_what_may_change_rows_rewrites)
{
    foreach (clause, harmless)
        check(&(struct example){*clause, "altered t", BOTH}, TABLE "alter table t ", "");
    foreach (clause, rewriting)
        check(&(struct example){*clause, "rewritten t", BOTH}, TABLE "alter table t ", "");
}

#define FAMILY                                                                                     \
    "create table p (id int key); "                                                                \
    "create table c (a int, foreign key (a) references p (ID) on delete cascade); "

static const struct example scripts[] = {
    {"create table t (a int, b text, c date); alter table t add d bit first, modify a int after c",
     "altered t: d bit(1), b text, c date, a int", BOTH},
    {"create table t (a int key, b text); alter table t rename column a to b, rename column b to a",
     "rewritten t: b int!1, a text", BOTH},
    {"create table t (a int not null unique, b int not null unique); drop index a on t",
     "altered t: a int!, b int!1", BOTH},
    {"create table t (a int not null); create unique index i on t (a)", "altered t: a int!1", BOTH},
    {"create table t (a int unique, b int unique); alter table t modify b int not null",
     "rewritten t: a int, b int!1", &oracle},
    {"create table t (a int unique, b int unique); alter table t modify b int not null",
     "rewritten t: a int, b int!", &mariadb},
    {"create table t (a text) charset utf8; alter table t convert to charset utf8mb4",
     "altered t: a mediumtext utf8mb4", BOTH},
    {"create table t (a int); set statement x=5 for alter /* */ table t /*!50100 change a b int */",
     "rewritten t: b int", BOTH},
    {"create table t (a int); alter table t add if not exists a text, drop if exists b",
     "altered t: a int", BOTH},
    {TABLE "alter ignore table t add unique (n)", "rewritten t", BOTH},
    {TABLE "alter table t novel (a, b), rename e.u", "dropped t | rewritten u?", BOTH},
    {TABLE "alter table t exchange partition p with table u", "rewritten t | rewritten u?", BOTH},
    {TABLE "alter table t convert partition p to table u", "rewritten t | rewritten u", BOTH},
    {TABLE "alter table t convert table u to partition p values in (1)", "rewritten t | dropped u",
     BOTH},
    {TABLE "create table if not exists t (a int)", "", BOTH},
    {TABLE "create or replace table t (a int)", "rewritten t", BOTH},
    {TABLE "drop table if exists u, t", "dropped t", BOTH},
    {TABLE "drop view if exists t", "", BOTH},
    {TABLE "alter table if exists u add a int", "", BOTH},
    {TABLE "alter table if exists u exchange partition p with table t",
     "rewritten u? | rewritten t", BOTH},
    {TABLE "rename table if exists u to t, v to w", "dropped v | rewritten w?", BOTH},
    {TABLE "repair table t", "altered t", BOTH},
    {TABLE "create trigger t before insert on t for each row set @a = 1", "", BOTH},
    {"alter table t add a int", "rewritten t?", BOTH},
    {"create table t (a int) start transaction", "created t", BOTH},
    {"create table t (a int) select 1 as b", "rewritten t?", BOTH},
    {"create table t (a int) partition by key (a) (select 1 as b)", "rewritten t?", BOTH},
    {"create table t (a int) engine merge union (u)", "rewritten t", BOTH},
    {"create algorithm=merge definer=u@h sql security invoker view v as select 1", "created v",
     BOTH},
    {"create sequence s start with 5", "created s", BOTH},
    {FAMILY "create table u like c", "created u: a int", BOTH},
    {FAMILY "create table e.p (a int); drop database d", "dropped c | dropped p", BOTH},
    {FAMILY "alter table c add foreign key (a) references p (id), drop foreign key c_ibfk_1",
     "altered c: a int; c_ibfk_2 a d.p id 0 0", BOTH},
    {FAMILY "alter table c drop foreign key other", "rewritten c?", BOTH},
    {FAMILY "alter table p change id code int",
     "rewritten p: code int!1 | retargeted c: a int; c_ibfk_1 a d.p code 1 0", BOTH},
    {FAMILY "rename table p to e.q, c to k",
     "dropped p | rewritten q: id int!1 | dropped c | rewritten k: a int; k_ibfk_1 a e.q id 1 0",
     BOTH},
    {"create table t (a int); create table n (b int); rename table t to o, n to t",
     "rewritten t: b int | rewritten o: a int | dropped n", BOTH},
};

TEST(definitions_follow_statements)
{
    foreach (example, scripts)
        check(example, "", "");
}

TEST(the_session_decides_what_a_statement_means)
{
    const struct client folding = {.version = 80406, .folds_names = true};
    struct statement_text text =
        session(&oracle, "create table \"t\" (\"a\" real, b timestamp, c enum('\\'))");

    text.has_ansi_quotes = text.has_real_as_float = true;
    text.has_backslash_escapes = text.has_explicit_timestamp_defaults = false;
    expect_in(text, "created t: a float, b timestamp!, c enum('\\\\')");
    text.has_other_types = true;
    expect_in(text, "rewritten t?");
    expect_in(session(&folding, "create table D.T (A int); drop table if exists t"), "dropped t");

    text = session(&mariadb, TABLE "alter table t modify n bigint not null");
    text.is_strict = true;
    expect_in(text, "altered t");
    text.sql = slice_of_text(TABLE "set statement sql_mode='' for alter table t modify n tinyint");
    expect_in(text, "rewritten t");
}

static struct definition *define(const char *sql)
{
    g_autoptr(GHashTable) tables = new_tables();
    struct statement_text text = session(&oracle, sql);
    g_autoptr(GArray) outcomes = statement_outcomes(&text, tables);

    return g_steal_pointer(&g_array_index(outcomes, struct outcome, 0).definition);
}

TEST(a_column_measures_as_its_field_does)
{
    static const struct {
        const char *type;
        struct extent extent;
    } cases[] = {
        {"mediumint unsigned not null",
         {TYPE_INTEGER, LACKS_NULL, .bits = 24, .is_unsigned = true}},
        {"bit(9)", {TYPE_INTEGER, .bits = 9, .is_unsigned = true}},
        {"decimal(7,2)",
         {TYPE_DECIMAL, LACKS_NAN | LACKS_INFINITY, .has_scale = true, .scale = 2, .digits = 7}},
        {"timestamp(3)",
         {TYPE_INSTANT, LACKS_INFINITY | LACKS_FAR_YEARS | LACKS_FAR_INSTANTS, .has_scale = true,
          .scale = 3}},
        {"char(4) charset utf8",
         {TYPE_TEXT, LACKS_TRAILING_BLANKS | LACKS_ASTRAL_CHARACTERS, .characters = 4}},
        {"text charset utf8mb4", {TYPE_TEXT, .bytes = 65535}},
        {"tinytext charset latin1", {TYPE_TEXT, LACKS_ASTRAL_CHARACTERS, .characters = 255}},
        {"binary(3)", {TYPE_BINARY, LACKS_SHORT_VALUES, .bytes = 3}},
        {"enum('a', 'é'',\\\\)')", {TYPE_TEXT, LACKS_TRAILING_BLANKS, .characters = 5}},
        {"set('a', 'bc')", {TYPE_TEXT, LACKS_TRAILING_BLANKS, .characters = 4}},
    };

    foreach (item, cases) {
        g_autofree char *sql = g_strdup_printf("create table t (a %s)", item->type);
        g_autoptr(definition_t) table = define(sql);
        g_autoptr(schema_ref_t) schema = schema_seal(fields_to_schema("d", "t", table->fields));
        struct extent extents[2];
        field_measure(fields_at(table->fields, 0), &extents[0]);
        field_measure_column(schema, schema_column(schema, 0), &extents[1]);
        foreach (found, extents) {
            const struct extent *wanted = &item->extent;
            assert_int_equal(found->type, wanted->type);
            assert_int_equal(found->lacks, wanted->lacks);
            assert_int_equal(found->bits, wanted->bits);
            assert_int_equal(found->is_unsigned, wanted->is_unsigned);
            assert_int_equal(found->has_scale, wanted->has_scale);
            assert_int_equal(found->scale, wanted->scale);
            assert_int_equal(found->digits, wanted->digits);
            assert_int_equal(found->characters, wanted->characters);
            assert_int_equal(found->bytes, wanted->bytes);
        }
    }
}

TEST(a_text_that_is_cut_short_is_no_definition)
{
    g_autoptr(definition_t) table =
        define("create table t (a enum('x') key, foreign key (a) references p (b))");
    g_autofree char *saved = definition_save(table);

    for (size_t length = strlen(saved) - 4; length > 0; length--) {
        saved[length] = '\0';
        assert_null(definition_load(saved));
    }
    assert_null(definition_load(""));
}

static void mutate(GString *sql)
{
    static const char *const pieces[] = {
        "(",  ")", ",",    "'", "`",     "\\",     "/*",           "/*!",
        "*/", ".", "\xff", " ", " key ", " first", " primary key", " period for p (a)"};
    unsigned place = random_below((unsigned)sql->len + 1);
    const char *other = random_item(scripts).sql;

    other += random_below((unsigned)strlen(other));
    switch (random_below(4)) {
    case 0:
        g_string_erase(sql, place, random_below((unsigned)MIN(sql->len - place, 12) + 1));
        break;
    case 1:
        g_string_insert(sql, place, random_item(pieces));
        break;
    case 2:
        g_string_insert_len(sql, place, other, random_below((unsigned)strlen(other)));
        break;
    default:
        g_string_insert_c(sql, place, (char)random_below(256));
    }
}

static GString *random_statement(void)
{
    g_auto(GStrv) script = g_strsplit(random_item(scripts).sql, "; ", -1);
    GString *sql = g_string_new(NULL);

    switch (random_below(4)) {
    case 0:
        return g_string_append(sql, random_item(statements).sql);
    case 1:
        g_string_printf(sql, "create table t (%s)", random_item(columns).sql);
        return sql;
    case 2:
        g_string_printf(sql, "alter table t %s",
                        random_below(2) == 0 ? random_item(harmless) : random_item(rewriting));
        return sql;
    default:
        return g_string_append(sql, script[random_below(g_strv_length(script))]);
    }
}

/* `apply` checks each outcome, and the sanitizers the rest. */
TEST(any_bytes_are_safe)
{
    g_autoptr(GHashTable) tables = new_tables();

    for (int i = 0; i < 30000; i++) {
        g_autoptr(GString) sql = random_statement();
        for (unsigned left = random_below(3); left > 0; left--)
            mutate(sql);

        g_autofree char *unterminated = g_memdup2(sql->str, sql->len);
        struct statement_text text = session(i % 2 == 0 ? &oracle : &mariadb, "");
        text.sql = (struct slice){unterminated, sql->len};
        g_free(describe_statement(&text));
        g_free(apply(tables, &text, true));
    }
}

TEST(long_and_deep_statements_take_no_long_time)
{
    static const char *const cases[][2] = {
        {"create table t (a int default ", "("},
        {"alter table t ", "add a int, "},
        {"alter table t ", "novel (,"},
        {"alter table t ", "partition by (,"},
        {"alter table t ", "order by a,"},
        {"alter table t ", "add a enum('x', novel"},
        {"alter table t ", "add a int default case, "},
        {"create table t (a int", ", unique (a)"},
        {"update ", "(t join "},
        {"drop table t", " /*!99999 /*"},
        {"drop table t ", "a://b:c"},
        {"", "set statement a = 1 for "},
    };
    g_autoptr(GHashTable) tables = new_tables();
    clock_t start = clock();

    foreach (item, cases) {
        g_autoptr(GString) sql = g_string_new((*item)[0]);
        struct statement_text text = session(&mariadb, "create or replace table t (a int)");
        g_free(apply(tables, &text, false));
        for (int i = 0; i < 20000; i++)
            g_string_append(sql, (*item)[1]);
        text.sql = slice_of(g_string_append(sql, "("));
        g_free(describe_statement(&text));
        g_free(apply(tables, &text, false));
    }
    assert_in_range((clock() - start) / CLOCKS_PER_SEC, 0, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statements_are_classified),
        cmocka_unit_test(columns_are_read_as_the_binlog_gives_them),
        cmocka_unit_test(only_what_may_change_rows_rewrites),
        cmocka_unit_test(definitions_follow_statements),
        cmocka_unit_test(the_session_decides_what_a_statement_means),
        cmocka_unit_test(a_column_measures_as_its_field_does),
        cmocka_unit_test(a_text_that_is_cut_short_is_no_definition),
        cmocka_unit_test(any_bytes_are_safe),
        cmocka_unit_test(long_and_deep_statements_take_no_long_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
