/* Events and values as JSON. */
#include "tests/unit/support.h"

#include "core/base/json.h"
#include "core/model/render.h"

struct example {
    enum value_type type;
    const char *text;
    const char *json;
};

static void assert_renders(const struct example *example, char array_delimiter)
{
    struct column column = {.type = example->type, .array_delimiter = array_delimiter};
    /* Without a terminator, as in a row, so that the sanitizer sees a read beyond it. */
    size_t length = strlen(example->text);
    g_autofree char *text = memcpy(g_malloc(MAX(length, 1)), example->text, length);
    g_autoptr(GString) out = g_string_new("a +00 ");

    render_value(&column, (struct slice){text, length}, out);
    assert_string_equal(out->str + strlen("a +00 "), example->json);
    assert_int_equal(out->len, strlen(out->str));
}

TEST(scalars_are_exact)
{
    static const struct example examples[] = {
        {TYPE_TEXT, "", "\"\""},
        {TYPE_TEXT, "null", "\"null\""},
        {TYPE_TEXT, "é😀\x7f/", "\"é😀\x7f/\""},
        {TYPE_TEXT, "\"\\\b\f\n\r\t\x01\x1f", "\"\\\"\\\\\\b\\f\\n\\r\\t\\u0001\\u001f\""},
        {TYPE_BOOLEAN, "t", "true"},
        {TYPE_BOOLEAN, "f", "false"},
        {TYPE_INTEGER, "0", "0"},
        {TYPE_INTEGER, "-12", "-12"},
        {TYPE_INTEGER, "9007199254740991", "9007199254740991"},
        {TYPE_INTEGER, "-9007199254740991", "-9007199254740991"},
        {TYPE_INTEGER, "9007199254740992", "\"9007199254740992\""},
        {TYPE_INTEGER, "-9007199254740992", "\"-9007199254740992\""},
        {TYPE_INTEGER, "10000000000000000", "\"10000000000000000\""},
        {TYPE_FLOAT, "1.5e+20", "1.5e+20"},
        {TYPE_FLOAT, "-0", "-0"},
        {TYPE_FLOAT, "NaN", "\"NaN\""},
        {TYPE_FLOAT, "-Infinity", "\"-Infinity\""},
        {TYPE_DECIMAL, "19.90", "\"19.90\""},
        {TYPE_MONEY, "-$4,321.09", "\"-4321.09\""},
        {TYPE_BINARY, "\\x", "\"\""},
        {TYPE_BINARY, "\\x00ff", "\"AP8=\""},
        {TYPE_JSON, "{\"a\": 1}", "\"{\\\"a\\\": 1}\""},
        {TYPE_DATE, "2027-01-02", "\"2027-01-02\""},
        {TYPE_DATE, "0753-04-21 BC", "\"0753-04-21 BC\""},
        {TYPE_TIME, "08:30:00.5", "\"08:30:00.5\""},
        {TYPE_TIME_TZ, "08:30:00+00", "\"08:30:00Z\""},
        {TYPE_TIME_TZ, "08:30:00.5-02", "\"08:30:00.5-02:00\""},
        {TYPE_TIME_TZ, "08:30:00+00:30", "\"08:30:00+00:30\""},
        {TYPE_DATETIME, "2027-01-02 08:30:00.5", "\"2027-01-02T08:30:00.5\""},
        {TYPE_DATETIME, "-infinity", "\"-infinity\""},
        {TYPE_INSTANT, "2027-01-02 08:30:00+00", "\"2027-01-02T08:30:00Z\""},
        {TYPE_INSTANT, "0753-04-21 08:30:00+00 BC", "\"0753-04-21T08:30:00Z BC\""},
    };

    foreach (example, examples)
        assert_renders(example, 0);
}

TEST(arrays_are_arrays)
{
    static const struct example examples[] = {
        {TYPE_INTEGER, "{}", "[]"},
        {TYPE_INTEGER, "{{1,2},{3,NULL}}", "[[1,2],[3,null]]"},
        {TYPE_INTEGER, "[0:1]={7,9007199254740993}", "[7,\"9007199254740993\"]"},
        {TYPE_BOOLEAN, "{t,f}", "[true,false]"},
        {TYPE_FLOAT, "{1.5,NaN}", "[1.5,\"NaN\"]"},
        {TYPE_TEXT, "{\"NULL\",NULL,\"\",NULLS}", "[\"NULL\",null,\"\",\"NULLS\"]"},
        {TYPE_TEXT, "{\"a,{b}\",\"\\\"\\\\\"}", "[\"a,{b}\",\"\\\"\\\\\"]"},
        {TYPE_BINARY, "{\"\\\\x00ff\"}", "[\"AP8=\"]"},
        {TYPE_MONEY, "{$1.00,\"$1,000.00\"}", "[\"1.00\",\"1000.00\"]"},
        {TYPE_INSTANT, "{\"2027-01-02 08:30:00+00\"}", "[\"2027-01-02T08:30:00Z\"]"},
    };

    foreach (example, examples)
        assert_renders(example, ',');
    assert_renders(&(struct example){TYPE_TEXT, "{(1,2);(3,4)}", "[\"(1,2)\",\"(3,4)\"]"}, ';');
}

TEST(binary_of_any_length_is_base64)
{
    static const size_t lengths[] = {1, 2, 3, 4, 85, 3071, 3072, 3073, 6145, 20000};

    foreach (length, lengths) {
        g_autofree guchar *bytes = g_malloc(*length);
        g_autoptr(GString) hex = g_string_new("\\x");

        for (size_t i = 0; i < *length; i++)
            g_string_append_printf(hex, "%02x", bytes[i] = (guchar)random_below(256));
        g_autofree char *base64 = g_base64_encode(bytes, *length);
        g_autofree char *json = g_strconcat("\"", base64, "\"", NULL);
        assert_renders(&(struct example){TYPE_BINARY, hex->str, json}, 0);
    }
}

static void assert_escaped_at(int length, int place, char byte, const GString *alone)
{
    g_autofree char *text = memset(g_malloc((size_t)length), 'x', (size_t)length);
    g_autofree char *expected =
        g_strdup_printf("\"%.*s%.*s%.*s\"", place, text, (int)alone->len - 2, alone->str + 1,
                        length - place - 1, text);

    text[place] = byte;

    g_autoptr(GString) out = g_string_new(NULL);
    render_scalar(TYPE_TEXT, (struct slice){text, (size_t)length}, out);
    assert_string_equal(out->str, expected);
}

/* The search for what to escape takes 16 bytes at a time, and a short text in parts of 4. */
TEST(every_ascii_byte_is_escaped_alike_at_every_place)
{
    enum {
        LONGEST = 40
    };

    for (int byte = 0; byte < 0x80; byte++) {
        g_autoptr(GString) alone = g_string_new(NULL);

        json_put_string(alone, (struct slice){&(char){(char)byte}, 1});
        assert_int_equal(alone->str[1] == '\\', byte < ' ' || byte == '"' || byte == '\\');
        for (int length = 1; length <= LONGEST; length++) {
            for (int place = 0; place < length; place++)
                assert_escaped_at(length, place, (char)byte, alone);
        }
    }
}

TEST(a_long_text_is_escaped_as_its_bytes_are_one_by_one)
{
    static const char *const alphabets[] = {"\x01", "\"a", "abcdefghijklmnopqrstuvwxyzé\\\n"};

    for (size_t i = 0; i < 20 * G_N_ELEMENTS(alphabets); i++) {
        g_autofree char *text = random_text(alphabets[i % G_N_ELEMENTS(alphabets)], 10000);
        g_autoptr(GString) expected = g_string_new("\"");
        g_autoptr(GString) alone = g_string_new(NULL);
        g_autoptr(GString) out = g_string_new(NULL);

        for (const char *at = text; *at != '\0'; at++) {
            json_put_string(g_string_truncate(alone, 0), (struct slice){at, 1});
            bytes_put(expected, alone->str + 1, alone->len - 2);
        }
        json_put_text(out, text);
        assert_string_equal(out->str, g_string_append_c(expected, '"')->str);
    }
}

TEST(a_line_has_the_documented_form)
{
    g_autoptr(schema_ref_t) schema = sample_schema("orders", true);
    g_autoptr(GString) after = row_of("7", NULL, ABSENT);
    g_autoptr(GString) out = g_string_new(NULL);
    struct change change = {OP_UPDATE, schema, .after = slice_of(after)};
    struct renderer renderer = {0};

    render_event(&renderer, &(struct event){change, 42, 17, true, 1798878600000456, "0/16B", ""},
                 out);
    assert_string_equal(out->str,
                        "{\"offset\":42,\"trx\":17,\"last\":true,"
                        "\"time\":\"2027-01-02T08:30:00.000456Z\",\"position\":\"0/16B\","
                        "\"op\":\"update\",\"schema\":\"public\",\"table\":\"orders\","
                        "\"key\":{\"id\":7},\"before\":null,\"after\":{\"id\":7,\"a\":null},"
                        "\"unchanged\":[\"b\"]}\n");
    render_event(&renderer, &(struct event){change, NO_NUMBER, NO_NUMBER, false, 0, "0/2", ""},
                 out);
    assert_contains(out->str, "\n{\"offset\":null,\"trx\":null,\"last\":false,"
                              "\"time\":\"1970-01-01T00:00:00.000000Z\",\"position\":\"0/2\",");
}

static void assert_line_has(struct change change, const char *part)
{
    g_autoptr(GString) out = g_string_new(NULL);

    render_event(&(struct renderer){0}, &(struct event){change, 1, 1, true, 0, "0/1", ""}, out);
    assert_contains(out->str, part);
}

TEST(the_key_is_the_old_one_and_before_is_only_a_whole_row)
{
    g_autoptr(schema_ref_t) keyed = sample_schema("t", true);
    g_autoptr(schema_ref_t) keyless = sample_schema("t", false);
    g_autoptr(GString) key = row_of("1", ABSENT, ABSENT);
    g_autoptr(GString) whole = row_of("2", "x", "");

    assert_line_has((struct change){OP_UPDATE, keyed, slice_of(key), .after = slice_of(whole)},
                    "\"key\":{\"id\":1},\"before\":null,"
                    "\"after\":{\"id\":2,\"a\":\"x\",\"b\":\"\"}}\n");
    assert_line_has((struct change){OP_DELETE, keyless, slice_of(whole), .before_is_whole = true},
                    "\"key\":null,\"before\":{\"id\":2,\"a\":\"x\",\"b\":\"\"},\"after\":null}\n");
    assert_line_has((struct change){OP_TRUNCATE, .schema = keyed},
                    "\"key\":null,\"before\":null,\"after\":null}\n");
}

TEST(names_and_statements_stay_data)
{
    g_autoptr(schema_ref_t) schema = schema_new("test", "s\"", "t\n");
    g_autoptr(schema_ref_t) nameless = schema_seal(schema_new("test", "", ""));
    g_autoptr(GString) row = row_of(ABSENT);

    schema_add(schema, "c\\", TYPE_TEXT, 0);
    schema_seal(schema);
    assert_line_has((struct change){OP_UPDATE, schema, .after = slice_of(row)},
                    "\"schema\":\"s\\\"\",\"table\":\"t\\n\",\"key\":null,\"before\":null,"
                    "\"after\":{},\"unchanged\":[\"c\\\\\"]}\n");
    assert_line_has((struct change){OP_DDL, schema, .sql = text_slice("a\n\"b\"")},
                    "\"sql\":\"a\\n\\\"b\\\"\",\"columns\":[{\"name\":\"c\\\\\","
                    "\"type\":\"text\",\"nullable\":true,\"key\":false}]}\n");
    assert_line_has((struct change){OP_DDL, .schema = nameless},
                    "\"schema\":null,\"table\":null,\"key\":null,\"before\":null,\"after\":null,"
                    "\"columns\":[]}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_are_exact),
        cmocka_unit_test(arrays_are_arrays),
        cmocka_unit_test(binary_of_any_length_is_base64),
        cmocka_unit_test(every_ascii_byte_is_escaped_alike_at_every_place),
        cmocka_unit_test(a_long_text_is_escaped_as_its_bytes_are_one_by_one),
        cmocka_unit_test(a_line_has_the_documented_form),
        cmocka_unit_test(the_key_is_the_old_one_and_before_is_only_a_whole_row),
        cmocka_unit_test(names_and_statements_stay_data),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
