#include "tests/unit/rules_rig.h"

static const char *names_of(const struct schema *schema)
{
    static char text[256];

    *text = '\0';
    for (guint i = 0; i < schema->columns->len; i++) {
        g_strlcat(text, i > 0 ? "," : "", sizeof text);
        g_strlcat(text, schema_column(schema, i)->name, sizeof text);
    }
    return text;
}

TEST(like_engines_copy_nothing)
{
    g_autoptr(projection_t) projection = project("id* integer, tags text[], price money", "");
    g_autoptr(GString) row = row_of("1", "{a}", "$1.00");
    struct slice projected;

    assert_true(projection->is_verbatim && !projection->filters && projection->to->is_in_place);
    assert_true(schema_column(projection->to, 1)->is_native);
    assert_int_equal(schema_column(projection->to, 0)->extent.lacks, LACKS_NULL);
    assert_int_equal(projection_row(projection, slice_of(row), &projected, &rules_error), 1);
    assert_ptr_equal(projected.data, row->str);
}

TEST(unlike_engines_get_portable_values)
{
    g_autoptr(projection_t) projection =
        project_to("unlike", "id* integer, a integer[], m money, z timetz", "");
    g_autoptr(projection_t) zoned = project_to("unlike", "id* integer, z timetz", "");
    g_autoptr(projection_t) set =
        project_to("unlike", "a text[], m money",
                   "set = t: a = replace(a, 'x', '}')\nset = t: m = min(m, 1500)");
    const struct schema *to = projection->to;

    assert_string_equal(to->label, "main.t");
    assert_false(to->is_in_place || projection->is_verbatim || schema_column(to, 0)->is_native);
    assert_int_equal(schema_column(to, 1)->extent.type, TYPE_JSON);
    assert_int_equal(schema_column(to, 2)->extent.digits, 19);
    assert_int_equal(schema_column(to, 3)->type, TYPE_TEXT);
    assert_string_equal(insert(projection, "1|{{1,NULL}}|-$4,321.09|08:00:00+02"),
                        "1|[[1,null]]|-4321.09|08:00:00+02");
    assert_string_equal(insert(projection, "1|[0:1]={1,2}|~|~"), "1|\"[0:1]={1,2}\"|~|~");
    assert_true(zoned->is_verbatim);
    assert_string_equal(insert(set, "{a,b}|$2,000.00"), "[\"a\",\"b\"]|1500.00");
    assert_contains(insert(set, "{x}|~"), "no value of text[]");
}

TEST(cascades_ask_for_an_index_unless_the_key_serves)
{
    struct schema *schema = open_table("a* integer, b* integer, c integer, d integer");
    char *children[][3] = {{"c", "d"}, {"b", "a"}};

    foreach (columns, children)
        schema_add_cascade(schema, &(struct cascade){"fk", .parent = {"public", "p", *columns},
                                                     .child = {"public", "t", *columns}});

    g_autoptr(projection_t) projection = try_on("like", schema, "rename = public.t.c -> e");
    for (guint i = 0; i < 4; i++)
        assert_int_equal(schema_column(projection->to, i)->wants_index, i == 2);
    assert_int_equal(projection->to->cascades->len, 0);
}

TEST(tables_are_renamed)
{
    static const char *const cases[][2] = {
        {"rename = public.* -> staging.*", "staging.orders"},
        {"rename = orders->sales", "public.sales"},
        {"rename = *.* -> *_old.copy_of_*", "public_old.copy_of_orders"},
        {"rename = pub*.o*s -> *.*", "lic.rder"},
        {"rename = public.orders -> dw.*", "dw.orders"},
        {"rename = other.* -> staging.*", "public.orders"},
        {"rename = public.orders -> a.b\nrename = public.* -> c.*", "a.b"},
        {"rename = public.* -> c.*\nrename = *.* -> d.*", "d.orders"},
        {"rename = \"public\".`orders` -> \"a.\"\"b\".\"c -> d\"", "a.\"b.c -> d"},
    };

    foreach (each, cases) {
        struct rules *rules = rules_for("like", (*each)[0]);
        g_autofree char *namespace = NULL;
        g_autofree char *name = NULL;
        assert_ok(rules != NULL, &rules_error);
        rules_name_table(rules, "public", "orders", &namespace, &name);

        g_autofree char *label = g_strconcat(namespace, ".", name, NULL);
        assert_string_equal(label, (*each)[1]);
        rules_free(rules);
    }
    assert_null(rules_for("unlike", "rename = public.* -> staging.*"));
    assert_contains(error_text(), "confines it to main");
}

TEST(columns_are_renamed_omitted_and_added)
{
    g_autoptr(projection_t) swapped =
        project(ORDERS, "rename = public.t.status -> note\nrename = public.t.note -> status");
    g_autoptr(projection_t) projection =
        project(ORDERS, "omit = *.note\nset = t: twice integer = id * 2\nset = t: status2 = "
                        "total\nset = t: status = 'x'");
    const struct column *status = schema_column(projection->to, 1);

    assert_true(swapped->is_verbatim);
    assert_string_equal(names_of(swapped->to), "id,note,total,status");
    assert_string_equal(schema_column(swapped->to, 1)->source_name, "status");
    assert_int_equal(projection_plain_column(swapped, "note"), 3);

    assert_string_equal(names_of(projection->to), "id,status,total,twice,status2");
    assert_string_equal(insert(projection, "4|new|1.50|secret"), "4|x|1.50|8|1.50");
    assert_true(status->is_native && status->extent.is_unsure && !status->not_null);
    assert_int_equal(status->extent.lacks, 0);
    assert_false(schema_column(projection->to, 3)->is_native);
    assert_int_equal(schema_column(projection->to, 3)->type, TYPE_INTEGER);
    assert_int_equal(schema_column(projection->to, 4)->type, TYPE_TEXT);
    for (guint i = 0; i < 4; i++)
        assert_int_equal(
            projection_plain_column(projection, schema_column(projection->from, i)->name), -1);
}

static struct projection *try_computed(const char *text)
{
    struct schema *schema = open_table(ORDERS);
    struct computed_column column = {g_strdup("loud"), g_strdup("text"), g_strdup("upper(`note`)"),
                                     4};
    struct custom_type type = {g_strdup("public"), g_strdup("decimal"), g_strdup("")};

    g_array_append_val(schema->computed, column);
    g_array_append_val(schema->custom_types, type);
    return try_on("like", schema, text);
}

TEST(computed_columns_and_custom_types_follow_the_rules)
{
    g_autoptr(projection_t) kept = try_computed("omit = t.total");
    g_autoptr(projection_t) replaced = try_computed("omit = t.note\nset = t: loud = upper(note)");

    assert_int_equal(g_array_index(kept->to->computed, struct computed_column, 0).place, 3);
    assert_int_equal(kept->to->custom_types->len, 0);
    assert_int_equal(replaced->to->custom_types->len, 1);
    assert_int_equal(replaced->to->computed->len, 0);
    assert_string_equal(insert(replaced, "1|a|2|b"), "1|a|2|B");
    assert_null(try_computed("omit = t.note"));
    assert_contains(error_text(), "loud is computed from that column");
    assert_null(try_computed("where = t: loud = 'A'"));
    assert_contains(error_text(), "never sends it");
}

TEST(updates_cross_the_boundary_of_where)
{
    g_autoptr(projection_t) projection =
        project(ORDERS, "where = t: status <> 'draft'\nwhere = t: id < 100");

    assert_true(projection->filters && !projection->is_verbatim);
    assert_string_equal(pass(projection, OP_UPDATE, "1|draft|1|a", "1|new|1|a"),
                        "insert 1|new|1|a");
    assert_string_equal(pass(projection, OP_UPDATE, "1|new|1|a", "2|~|1|a"), "delete 1|new|1|a");
    assert_string_equal(pass(projection, OP_UPDATE, "1|new|1|a", "1|old|1|a"),
                        "update 1|new|1|a 1|old|1|a");
    assert_string_equal(pass(projection, OP_UPDATE, "1|draft|1|a", "1|draft|2|a"), DROPPED);
    assert_string_equal(pass(projection, OP_DELETE, "1|draft|1|a", NULL), DROPPED);
    assert_int_equal(projection_plain_column(projection, "status"), -1);
    assert_int_equal(projection_plain_column(projection, "total"), 2);
}

TEST(a_tag_is_the_last_column_and_leads_the_key)
{
    g_autoptr(projection_t) keyed =
        project(ORDERS, "tag = shard: 3\nomit = t.note\nwhere = t: total > 1");
    g_autoptr(projection_t) keyless = project("n integer", "tag = shard: 007");
    g_autoptr(projection_t) quoted = project("n integer", "tag = shard: '3'");

    assert_int_equal(schema_column(keyed->to, keyed->tag_column)->type, TYPE_INTEGER);
    assert_int_equal(schema_column(keyed->to, keyed->tag_column)->key_rank, 1);
    assert_int_equal(schema_column(keyed->to, 0)->key_rank, 2);
    assert_string_equal(pass(keyed, OP_UPDATE, "1|a|1|b", "1|a|2|b"), "insert 1|a|2|3");
    assert_string_equal(pass(keyed, OP_DELETE, "1|a|2|b", NULL), "delete 1|a|2|3");
    assert_false(keyless->to->has_key);
    assert_string_equal(insert(keyless, "1"), "1|007");
    assert_int_equal(schema_column(keyless->to, 1)->type, TYPE_TEXT);
    assert_int_equal(schema_column(quoted->to, 1)->type, TYPE_TEXT);

    assert_null(try_on("like", open_table(ORDERS), "tag = 3"));
    assert_contains(error_text(), "`shard: 3`");
    assert_null(try_on("like", open_table(ORDERS), "tag = a: 1, b: 2"));
    assert_null(try_on("like", open_table(ORDERS), "tag = note: 3"));
    assert_contains(error_text(), "has a column of that name");
}

TEST(old_keys_are_mapped_too)
{
    g_autoptr(projection_t) own = project("k* text, n integer", "set = t: k = nullif(hex(k), '')");
    g_autoptr(projection_t) mixed = project("k* text, n integer", "set = t: k = k || n");
    g_autoptr(projection_t) keyless = project("k text, n integer", "set = t: n = n + 1");

    assert_true(schema_column(own->to, 0)->not_null);
    assert_string_equal(pass(own, OP_UPDATE, "q|?", "Q|1"), "update 71|? 51|1");
    assert_string_equal(pass(own, OP_UPDATE, NULL, "Q|1"), "update 51|1");
    assert_contains(insert(own, "|1"), "null for a column of the key");
    assert_string_equal(pass(mixed, OP_UPDATE, "q|1", "q|2"), "update q1|1 q2|2");
    assert_contains(pass(mixed, OP_UPDATE, NULL, "q|2"), "needs the old value of n");
    assert_string_equal(pass(keyless, OP_DELETE, "q|1", NULL), "delete q|2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_engines_copy_nothing),
        cmocka_unit_test(unlike_engines_get_portable_values),
        cmocka_unit_test(cascades_ask_for_an_index_unless_the_key_serves),
        cmocka_unit_test(tables_are_renamed),
        cmocka_unit_test(columns_are_renamed_omitted_and_added),
        cmocka_unit_test(computed_columns_and_custom_types_follow_the_rules),
        cmocka_unit_test(updates_cross_the_boundary_of_where),
        cmocka_unit_test(a_tag_is_the_last_column_and_leads_the_key),
        cmocka_unit_test(old_keys_are_mapped_too),
    };

    return cmocka_run_group_tests(tests, register_engines, NULL);
}
