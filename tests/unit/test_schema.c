/* Encoding and comparing schemas. */
#include "core/apply/difference.h"
#include "tests/unit/support.h"

static struct schema *elaborate_schema(void)
{
    struct schema *schema = schema_new("test", "shop", "orders");
    struct column tags = {g_strdup("tags"), g_strdup("box[]"), TYPE_TEXT, .array_delimiter = ';'};
    struct computed_column twice = {g_strdup("twice"), g_strdup("bigint"), g_strdup("id * 2"), 1};
    struct custom_type mood = {g_strdup("shop"), g_strdup("shop.mood"), g_strdup("CREATE TYPE")};

    schema_add(schema, "id", TYPE_INTEGER, 200);
    g_array_append_val(schema->columns, tags);
    g_array_append_val(schema->computed, twice);
    g_array_append_val(schema->custom_types, mood);
    return schema;
}

TEST(every_part_comes_back)
{
    g_autoptr(schema_ref_t) original = schema_seal(elaborate_schema());
    g_autoptr(schema_ref_t) schema = schema_decode(slice_of(original->encoded));

    assert_non_null(schema);
    const struct column *id = schema_column(schema, 0);
    const struct column *tags = schema_column(schema, 1);
    const struct computed_column *twice = (void *)schema->computed->data;
    const struct custom_type *mood = (void *)schema->custom_types->data;

    assert_string_equal(schema->dialect, "test");
    assert_string_equal(schema->label, "shop.orders");
    assert_true(schema->has_key);
    assert_true(id->type == TYPE_INTEGER && id->not_null && id->key_rank == 200);
    assert_true(tags->array_delimiter == ';' && !tags->not_null && tags->key_rank == 0);
    assert_string_equal(tags->name, "tags");
    assert_string_equal(tags->type_name, "box[]");
    assert_string_equal(twice->name, "twice");
    assert_string_equal(twice->type_name, "bigint");
    assert_string_equal(twice->expression, "id * 2");
    assert_int_equal(twice->place, 1);
    assert_string_equal(mood->namespace, "shop");
    assert_string_equal(mood->type_name, "shop.mood");
    assert_string_equal(mood->definition, "CREATE TYPE");
    assert_int_equal(schema->fingerprint, original->fingerprint);
}

static struct schema *schema_with(const char *expression, const char *type, const char *definition)
{
    struct schema *schema = schema_new("test", "s", "t");
    struct computed_column computed = {g_strdup("c"), g_strdup("text"), g_strdup(expression), 0};
    struct custom_type custom = {g_strdup("s"), g_strdup(type), g_strdup(definition)};

    g_array_append_val(schema->computed, computed);
    g_array_append_val(schema->custom_types, custom);
    return schema_seal(schema);
}

TEST(what_an_older_release_has_left_out_is_no_change)
{
    g_autoptr(schema_ref_t) old = schema_with("lower(v)", "s.citext", "");
    g_autoptr(schema_ref_t) noted = schema_with("lower(v) /* locale: c */", "s.citext", "");
    g_autoptr(schema_ref_t) defined = schema_with("lower(v)", "s.citext", "CREATE EXTENSION c");
    g_autoptr(schema_ref_t) changed = schema_with("upper(v) /* locale: c */", "s.citext", "");
    g_autoptr(schema_ref_t) retyped = schema_with("lower(v)", "s.hstore", "CREATE EXTENSION h");

    assert_true(difference_is_none(old, noted) && difference_is_none(noted, old));
    assert_true(difference_is_none(old, defined) && difference_is_none(defined, old));
    assert_false(difference_is_none(noted, changed));
    assert_false(difference_is_none(old, retyped));
}

/* Existing logs hold these bytes. */
TEST(the_encoding_is_fixed)
{
    static const char expected[] = "\1d\1s\1t\1\2id\7integer\2\0\1\1\0\0";
    g_autoptr(schema_ref_t) schema = schema_new("d", "s", "t");

    schema_add(schema, "id", TYPE_INTEGER, 1);
    schema_seal(schema);
    assert_true(
        slice_equal(slice_of(schema->encoded), (struct slice){expected, sizeof expected - 1}));
}

TEST(too_few_or_too_many_bytes_are_no_schema)
{
    g_autoptr(schema_ref_t) schema = schema_seal(elaborate_schema());

    for (size_t length = 0; length < schema->encoded->len; length++)
        assert_null(schema_decode((struct slice){schema->encoded->str, length}));
    assert_null(schema_decode((struct slice){schema->encoded->str, schema->encoded->len + 1}));
}

TEST(an_unknown_type_is_no_schema)
{
    g_autoptr(schema_ref_t) schema = schema_new("test", "s", "t");

    schema_add(schema, "c", TYPE_COUNT, 0);
    assert_null(schema_decode(slice_of(schema_seal(schema)->encoded)));
}

TEST(a_bad_byte_in_any_text_is_noticed)
{
    g_autoptr(schema_ref_t) sound = elaborate_schema();
    struct cascade_end end = {"shop", "orders", (char *[]){"id", NULL}};
    unsigned noticed = 0;

    g_array_index(sound->columns, struct column, 1).collation = g_strdup("bin");
    schema_add_cascade(sound, &(struct cascade){"fk", end, .child = end});
    schema_seal(sound);
    assert_true(schema_is_utf8(sound));
    for (char *at = sound->encoded->str; at < sound->encoded->str + sound->encoded->len; at++) {
        if (!g_ascii_isalpha(*at))
            continue;
        *at |= (char)0x80;
        g_autoptr(schema_ref_t) damaged = schema_decode(slice_of(sound->encoded));
        assert_false(schema_is_utf8(damaged));
        *at &= 0x7f;
        noticed++;
    }
    assert_true(noticed > 0);
}

TEST(identity_follows_the_names_and_the_fingerprint_the_columns)
{
    g_autoptr(schema_ref_t) keyed = sample_schema("t", true);
    g_autoptr(schema_ref_t) keyless = sample_schema("t", false);
    g_autoptr(schema_ref_t) dot_in_schema = schema_seal(schema_new("test", "a.b", "c"));
    g_autoptr(schema_ref_t) dot_in_name = schema_seal(schema_new("test", "a", "b.c"));

    assert_int_equal(keyed->table_id, keyless->table_id);
    assert_int_not_equal(keyed->fingerprint, keyless->fingerprint);
    assert_string_not_equal(dot_in_schema->identity, dot_in_name->identity);
    assert_int_not_equal(dot_in_schema->table_id, dot_in_name->table_id);
}

TEST(equal_schemas_are_decoded_once_and_copied_apart)
{
    g_autoptr(schema_ref_t) original = schema_seal(elaborate_schema());
    struct schema *first = schema_decode(slice_of(original->encoded));
    struct schema *second = schema_decode(slice_of(original->encoded));
    g_autoptr(schema_ref_t) copy = schema_copy(first);

    assert_ptr_equal(first, second);
    assert_ptr_not_equal(first, copy);
    schema_unref(first);
    schema_unref(second);

    g_autoptr(schema_ref_t) later = schema_decode(slice_of(original->encoded));
    assert_ptr_not_equal(later, copy);
    assert_int_equal(later->fingerprint, original->fingerprint);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_comes_back),
        cmocka_unit_test(what_an_older_release_has_left_out_is_no_change),
        cmocka_unit_test(the_encoding_is_fixed),
        cmocka_unit_test(equal_schemas_are_decoded_once_and_copied_apart),
        cmocka_unit_test(too_few_or_too_many_bytes_are_no_schema),
        cmocka_unit_test(an_unknown_type_is_no_schema),
        cmocka_unit_test(a_bad_byte_in_any_text_is_noticed),
        cmocka_unit_test(identity_follows_the_names_and_the_fingerprint_the_columns),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
