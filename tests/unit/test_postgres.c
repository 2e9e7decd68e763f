/* The parts of the PostgreSQL connector that need no server. */
#include "tests/unit/support.h"

#include "connectors/postgres/columns.h"
#include "connectors/postgres/measure.h"
#include "connectors/postgres/resume.h"
#include "connectors/postgres/shape.h"

/* An array's text, with every item quoted. The caller frees it. */
static char *array_of(const char *const *items)
{
    GString *text = g_string_new("{");

    for (; *items != NULL; items++) {
        g_autoptr(GString) item = g_string_new(*items);

        g_string_replace(item, "\\", "\\\\", 0);
        g_string_replace(item, "\"", "\\\"", 0);
        g_string_append_printf(text, "%s\"%s\"", text->len > 1 ? "," : "", item->str);
    }
    return g_string_free(g_string_append_c(text, '}'), FALSE);
}

TEST(arrays_split_into_their_items)
{
    static const struct {
        const char *text;
        const char *items[4];
    } examples[] = {
        {"", {NULL}},
        {"{}", {NULL}},
        {"{1,b}", {"1", "b"}},
        {"{NULL,\"NULL\",\"\"}", {"", "NULL", ""}},
        {"{\"a,}\",\"\\\"\\\\\"}", {"a,}", "\"\\"}},
    };

    foreach (example, examples) {
        g_auto(GStrv) items = array_split(example->text);

        if (!g_strv_equal((const char *const *)items, example->items))
            fail_msg("%s is split wrongly", example->text);
    }
}

TEST(any_items_come_back)
{
    for (int i = 0; i < 500; i++) {
        g_auto(GStrv) items = g_new0(char *, 4);

        for (unsigned left = random_below(4); left > 0; left--)
            items[left - 1] = random_text("a\"\\,{} é", 5);
        g_autofree char *text = array_of((const char *const *)items);
        g_auto(GStrv) split = array_split(text);
        assert_true(g_strv_equal((const char *const *)split, (const char *const *)items));
    }
}

#define WHOLE_COLUMN(number, name, type, expression, version, labels)                              \
    "{" #number "," #name "," #type ",-1,t,f,NULL," expression "," #version "," labels "}"
#define COLUMN(number, name, type, version)                                                        \
    WHOLE_COLUMN(number, name, type, "NULL", version, "NULL")
#define GENERATED_COLUMN WHOLE_COLUMN(2, a, 25, "id", 600, "NULL")
#define ENUM_COLUMN(labels) WHOLE_COLUMN(1, mood, 16400, "NULL", 700, "\"" labels "\"")
#define ID COLUMN(1, id, 23, 700)
#define A COLUMN(2, a, 25, 700)

/* A leaf is its id, storage, version, last defaulted column, and whether it was born as one. */
#define LEAF "10@0 100 0 0 f"
#define REWRITTEN_LEAF "10@0 101 0 0 f"
#define PART_1 "11@700 110 700 0 t"
#define PART_2 "12@700 120 700 0 t"

struct table {
    const char *kind;
    const char *column_slots;
    const char *columns[4];
    const char *leaves[4];
};

static struct shape *shape_of(const struct table *table)
{
    g_autofree char *columns = array_of(table->columns);
    g_autofree char *leaves = array_of(table->leaves);
    g_autofree char *text = array_of((const char *[]){"public", "t", table->kind, "false", "1@1",
                                                      table->column_slots, columns, leaves, NULL});
    struct shape *shape = shape_parse(text);

    assert_non_null(shape);
    return shape;
}

enum {
    VALUES = 1,
    ROWS = 2,
    TRUNCATED = 4,
    ATTACHED = 8
};

struct alteration {
    const char *statement;
    unsigned expected;
    struct table table;
};

static void assert_difference(const struct table *table, const struct alteration *alteration)
{
    g_autoptr(shape_t) old = shape_of(table);
    g_autoptr(shape_t) new = shape_of(&alteration->table);
    struct shape_difference difference = shape_compare(old, new);
    g_autoptr(GArray) attached = difference.attached_leaves;
    unsigned found = difference.values_changed * VALUES | difference.rows_changed * ROWS |
                     difference.may_be_truncated * TRUNCATED | (attached->len > 0) * ATTACHED;

    if (found != alteration->expected)
        fail_msg("%s gives %u, not %u", alteration->statement, found, alteration->expected);
}

TEST(changes_to_a_table_that_send_no_rows_are_noticed)
{
    static const struct table table = {"r", "2", {ID, A}, {LEAF}};
    static const struct alteration alterations[] = {
        {"nothing", 0, {"r", "2", {ID, A}, {LEAF}}},
        {"VACUUM FULL", 0, {"r", "2", {ID, A}, {REWRITTEN_LEAF}}},
        {"SET NOT NULL", 0, {"r", "2", {ID, COLUMN(2, a, 25, 800)}, {LEAF}}},
        {"DROP COLUMN", 0, {"r", "2", {ID}, {LEAF}}},
        {"ADD COLUMN", 0, {"r", "3", {ID, A, COLUMN(3, b, 25, 800)}, {LEAF}}},
        {"ADD with a default",
         VALUES,
         {"r", "3", {ID, A, COLUMN(3, b, 25, 800)}, {"10@0 100 0 3 f"}}},
        {"ADD with a volatile default",
         VALUES,
         {"r", "3", {ID, A, COLUMN(3, b, 25, 800)}, {REWRITTEN_LEAF}}},
        {"RENAME COLUMN", VALUES, {"r", "2", {ID, COLUMN(2, b, 25, 800)}, {LEAF}}},
        {"DROP and ADD", VALUES, {"r", "3", {ID, COLUMN(3, a, 25, 800)}, {LEAF}}},
        {"TYPE", VALUES, {"r", "2", {ID, COLUMN(2, a, 1043, 800)}, {LEAF}}},
        {"the same TYPE with USING",
         VALUES,
         {"r", "2", {ID, COLUMN(2, a, 25, 800)}, {REWRITTEN_LEAF}}},
    };

    foreach (alteration, alterations)
        assert_difference(&table, alteration);
    assert_difference(&(struct table){"r", "2", {ID, GENERATED_COLUMN}, {LEAF}},
                      &(struct alteration){"DROP EXPRESSION", VALUES, table});
}

TEST(of_changes_to_an_enum_only_a_rename_changes_values)
{
    static const struct table table = {"r", "1", {ENUM_COLUMN("1:aa 2:bb")}, {LEAF}};
    static const struct alteration alterations[] = {
        {"ADD VALUE", 0, {"r", "1", {ENUM_COLUMN("1:aa 2:bb 3:cc")}, {LEAF}}},
        {"RENAME VALUE", VALUES, {"r", "1", {ENUM_COLUMN("1:aa 2:cc")}, {LEAF}}},
        {"swapping two", VALUES, {"r", "1", {ENUM_COLUMN("1:bb 2:aa")}, {LEAF}}},
    };

    foreach (alteration, alterations)
        assert_difference(&table, alteration);
}

TEST(changes_to_partitions_are_noticed)
{
    static const struct table table = {"p", "1", {ID}, {PART_1, PART_2}};
    static const struct alteration alterations[] = {
        {"nothing", 0, {"p", "1", {ID}, {PART_1, PART_2}}},
        {"PARTITION OF", 0, {"p", "1", {ID}, {PART_1, PART_2, "13@800 130 800 0 t"}}},
        {"ATTACH", ATTACHED, {"p", "1", {ID}, {PART_1, PART_2, "13@800 130 800 0 f"}}},
        {"DETACH", ROWS, {"p", "1", {ID}, {PART_1}}},
        {"DETACH and ATTACH", ROWS | ATTACHED, {"p", "1", {ID}, {PART_1, "12@800 120 800 0 f"}}},
        {"TRUNCATE of one", ROWS | TRUNCATED, {"p", "1", {ID}, {PART_1, "12@700 121 800 0 t"}}},
        {"TRUNCATE of each",
         ROWS | TRUNCATED,
         {"p", "1", {ID}, {"11@700 111 800 0 t", "12@700 121 801 0 t"}}},
        {"TRUNCATE of all",
         TRUNCATED,
         {"p", "1", {ID}, {"11@700 111 800 0 t", "12@700 121 800 0 t"}}},
    };

    foreach (alteration, alterations)
        assert_difference(&table, alteration);
}

TEST(only_a_leaf_that_was_never_emptied_or_attached_is_there_since_birth)
{
    g_autoptr(shape_t) shape = shape_of(&(struct table){
        "p", "1", {ID}, {"11@700 11 700 0 t", "12@700 99 700 0 t", "13@700 13 700 0 f"}});

    for (uint32_t oid = 11; oid <= 14; oid++) {
        assert_int_equal(shape_leaf_since(shape, oid), oid != 14 ? 700 : 0);
        assert_int_equal(shape_has_leaf_since_birth(shape, oid), oid == 11);
    }
}

TEST(other_text_is_no_shape)
{
    assert_null(shape_parse(""));
    assert_null(shape_parse("{public,t,r}"));
    assert_null(shape_parse("{public,t,r,false,NULL,1,\"{\\\"{1,id}\\\"}\",\"{}\"}"));
}

enum verdict {
    REFUSED,
    CHECKED,
    TRUSTED
};

static enum verdict verdict_on(char *source_type, char *target_type)
{
    g_autofree char *element = g_strndup(source_type, strcspn(source_type, "["));
    struct target_column target = {.type_name = "a_domain", .base_name = target_type};
    struct column source = {.type_name = source_type, .is_native = true};

    measure_postgres_type(element, &source.extent);
    source.type = source.extent.type;
    source.array_delimiter = g_str_has_suffix(source_type, "[]") ? ',' : 0;
    if (!column_match(&target, &source))
        return REFUSED;
    return target.needs_checks ? CHECKED : TRUSTED;
}

TEST(a_column_that_could_alter_values_is_checked_or_refused)
{
    static const struct {
        char *source;
        char *target;
        enum verdict verdict;
    } examples[] = {
        {"bigint", "smallint", CHECKED},
        {"integer", "numeric(10,0)", TRUSTED},
        {"integer", "numeric(10,-2)", CHECKED},
        {"bigint", "double precision", REFUSED},
        {"integer[]", "bigint[]", TRUSTED},
        {"integer[]", "bigint", REFUSED},
        {"real", "double precision", TRUSTED},
        {"double precision", "real", CHECKED},
        {"numeric(10,2)", "numeric", TRUSTED},
        {"numeric(10,2)", "numeric(8,3)", CHECKED},
        {"numeric(10,2)", "numeric(10,1)", CHECKED},
        {"numeric(10,2)[]", "numeric(10,1)[]", REFUSED},
        {"numeric", "numeric(30,10)", CHECKED},
        {"numeric", "integer", CHECKED},
        {"numeric", "text", TRUSTED},
        {"jsonb", "json", TRUSTED},
        {"json", "jsonb", CHECKED},
        {"timestamp without time zone", "timestamp(6) without time zone", TRUSTED},
        {"timestamp without time zone", "timestamp(3) without time zone", CHECKED},
        {"timestamp without time zone", "date", REFUSED},
        {"timestamp with time zone", "timestamp without time zone", TRUSTED},
        {"uuid", "uuid", TRUSTED},
        {"character varying(5)", "character varying(9)", TRUSTED},
        {"character varying(6)", "character varying(5)", CHECKED},
        {"character varying(5)[]", "character varying(5)", CHECKED},
        {"interval(3)", "interval", TRUSTED},
        {"interval", "interval(0)", REFUSED},
        {"text", "character(5)", CHECKED},
        {"text[]", "character varying(5)[]", REFUSED},
        {"text", "name", CHECKED},
        {"text", "integer", REFUSED},
    };

    foreach (example, examples) {
        if (verdict_on(example->source, example->target) != example->verdict)
            fail_msg("%s into %s is misjudged", example->source, example->target);
    }
}

TEST(a_checkpoint_keeps_all_that_resuming_needs)
{
    struct resume resume = {{UINT64_MAX, 2, 16384}, 0xA00000000, 0x9FFFFFFF0, 1798876800, "slot",
                            {7, UINT32_MAX},        true};
    struct checkpoint checkpoint = {0};
    struct resume found;

    assert_false(resume_parse(&checkpoint, &found));
    resume_format(&resume, &checkpoint);
    assert_string_equal(checkpoint.position, "A/0");
    assert_true(resume_parse(&checkpoint, &found));
    assert_memory_equal(&found, &resume, offsetof(struct resume, misses_messages) + 1);

    g_strlcpy(checkpoint.resume, "1 2 3 4 5 without_site", sizeof checkpoint.resume);
    assert_true(resume_parse(&checkpoint, &found));
    assert_string_equal(found.slot, "without_site");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_split_into_their_items),
        cmocka_unit_test(any_items_come_back),
        cmocka_unit_test(changes_to_a_table_that_send_no_rows_are_noticed),
        cmocka_unit_test(of_changes_to_an_enum_only_a_rename_changes_values),
        cmocka_unit_test(changes_to_partitions_are_noticed),
        cmocka_unit_test(only_a_leaf_that_was_never_emptied_or_attached_is_there_since_birth),
        cmocka_unit_test(other_text_is_no_shape),
        cmocka_unit_test(a_column_that_could_alter_values_is_checked_or_refused),
        cmocka_unit_test(a_checkpoint_keeps_all_that_resuming_needs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
