/* Values by their meaning. */
#include "tests/unit/support.h"

#include "core/rules/normal.h"

static GString *normal_of(const struct column *column, const char *text)
{
    GString *row = g_string_new(NULL);

    normal_put(column, (struct value){VALUE_TEXT, slice_of_text(text)}, row);

    struct reader values = reader_of(slice_of(row));
    row_next(&values);
    assert_false(values.overrun || reader_has_more(&values));
    return row;
}

/* Each group has spellings of one value, with | between. */
static void expect_groups(struct column column, bool ascend, const char *const *groups)
{
    for (size_t i = 0; groups[i] != NULL; i++) {
        for (size_t j = 0; groups[j] != NULL; j++) {
            g_auto(GStrv) ones = g_strsplit(groups[i], "|", -1);
            g_auto(GStrv) others = g_strsplit(groups[j], "|", -1);
            g_autoptr(GString) one = normal_of(&column, ones[0]);
            for (char **text = others; *text != NULL; text++) {
                g_autoptr(GString) other = normal_of(&column, *text);
                int order = normal_compare(&column, slice_of_text(ones[0]), slice_of_text(*text));
                if (g_string_equal(one, other) != (i == j) ||
                    (ascend && (order > 0) - (order < 0) != (i > j) - (i < j)))
                    fail_msg("%s and %s", ones[0], *text);
            }
        }
    }
}

#define expect_ascending(column, ...)                                                              \
    expect_groups(column, true, (const char *[]){__VA_ARGS__, NULL})
#define expect_distinct(column, ...)                                                               \
    expect_groups(column, false, (const char *[]){__VA_ARGS__, NULL})
#define OF(value_type) ((struct column){.type = (value_type)})

TEST(numbers_are_their_values)
{
    expect_ascending(OF(TYPE_DECIMAL), "-Infinity", "-10|-10.0", "-1", "0|0.000|-0", "0.001|1e-03",
                     "0.01", "0.1", "1", "1.01", "10|1e1", "19.9|19.90|19.9000", "100|1.0e+2",
                     "101", "9007199254740992", "9007199254740993", "Infinity", "NaN", "one");
    expect_ascending(OF(TYPE_MONEY), "-$1,000.00", "-$2.00", "$999.00", "$1,000.00");
    expect_distinct(OF(TYPE_FLOAT), "0|-0|0.0", "1.1|1.1000000000000001", "1.1000000000000003",
                    "1e+20|1e20|100000000000000000000", "5e-324", "Infinity|Inf", "-Infinity",
                    "NaN");
    expect_distinct(OF(TYPE_BOOLEAN), "t|1", "f|0", "2", "true");
}

TEST(blanks_count_unless_the_type_pads)
{
    struct column padded = {.extent = {.type = TYPE_TEXT, .lacks = LACKS_SHORT_VALUES}};

    expect_ascending(OF(TYPE_TEXT), " ", "A", "a", "a ", "é");
    expect_ascending(padded, " |  ", " a", "a|a  ", "a b");
}

TEST(dates_and_times_are_moments)
{
    expect_ascending(OF(TYPE_DATE), "-infinity", "0753-04-21 BC", "0044-03-15 BC", "0044-03-16 BC",
                     "0000-00-00", "2027-01-02", "9999-12-31", "10000-01-01", "infinity");
    expect_ascending(OF(TYPE_TIME), "-838:59:59", "-00:00:00.5", "00:00:00|00:00:00.000",
                     "08:30:00.25", "08:30:00.5|08:30:00.500000", "24:00:00", "100:00:00");
    expect_ascending(OF(TYPE_TIME_TZ), "09:00:00+02", "08:00:00+00", "05:00:00-03:30");
    expect_ascending(OF(TYPE_INSTANT), "2027-01-02 08:30:00+00|2027-01-02 08:30:00.000",
                     "2027-01-02 08:30:00.5+00", "2027-01-03 00:00:00+00");
}

TEST(documents_are_their_content)
{
    expect_distinct(
        OF(TYPE_JSON), "{\"a\":1,\"b\":[1,2]}|{ \"b\": [1.0, 2e0],\n\"\\u0061\": 1 }",
        "{\"a\":1,\"b\":[2,1]}", "{\"a\":\"1\",\"b\":[1,2]}", "{\"a\":1,\"a\":2}",
        "{\"a\":2,\"a\":1}",
        "[{\"y\":{\"q\":1,\"p\":[{}]},\"x\":0}]|[{\"x\":0,\"y\":{\"p\":[{ }],\"q\":1}}]",
        "\"🚀/\\n\"|\"\\ud83d\\ude80\\/\\u000a\"", "\"a b\"", "\"ab\"", "[\"a\",\"b\"]",
        "[\"a\\\",\\\"b\"]", "null", "\"null\"", "true", "{}", "[]", "[1,2]", "[12]",
        "9007199254740992", "9007199254740993", "{", "}", "{]", "\"open");
}

TEST(arrays_are_their_elements)
{
    expect_distinct(((struct column){.type = TYPE_DECIMAL, .array_delimiter = ','}),
                    "{1.5,NULL}|{1.500,NULL}", "{NULL,1.5}", "{{1.5},{NULL}}", "[0:1]={1.5,NULL}",
                    "{}");
    expect_distinct(((struct column){.array_delimiter = ','}), "{NULL}", "{\"NULL\"}", "{a,b}",
                    "{\"a,b\"}", "{\"\"}", "{\"\\\"\"}", "{\"\\\\\"}");
}

TEST(any_text_gives_one_value)
{
    for (int i = 0; i < 20000; i++) {
        struct column column = {.type = random_below(TYPE_COUNT),
                                .array_delimiter = random_below(4) == 0 ? ',' : 0};
        g_autofree char *text = random_text("{}{}[]\"\",:\\u019.-+e é", i % 50 == 0 ? 300 : 12);
        g_string_free(normal_of(&column, text), TRUE);
        assert_int_equal(normal_compare(&column, slice_of_text(text), slice_of_text(text)), 0);
    }
}

TEST(a_targets_spelling_is_undone)
{
    static const struct {
        enum value_type type;
        bool is_value;
        const char *given;
        const char *canonical;
    } cases[] = {
        {TYPE_BOOLEAN, true, "1", "t"},
        {TYPE_BOOLEAN, false, "2", "2"},
        {TYPE_INTEGER, true, "f", "0"},
        {TYPE_INTEGER, true, "-19.00", "-19"},
        {TYPE_INTEGER, true, "19.50", "19.5"},
        {TYPE_INTEGER, false, "one", "one"},
        {TYPE_FLOAT, false, "1.", "1."},
        {TYPE_BINARY, false, "\\x0", "\\x0"},
        {TYPE_INSTANT, true, "2027-01-02 08:30:00.500", "2027-01-02 08:30:00.5+00"},
    };

    foreach (each, cases) {
        g_autoptr(GString) row = g_string_new(NULL);
        g_autoptr(GString) expected = row_of(each->canonical);
        normal_put_canonical(&OF(each->type),
                             (struct value){VALUE_TEXT, slice_of_text(each->given)}, row);
        assert_string_equal(row->str, expected->str);
        assert_int_equal(normal_is_value(&OF(each->type), slice_of_text(each->canonical)),
                         each->is_value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_their_values),
        cmocka_unit_test(blanks_count_unless_the_type_pads),
        cmocka_unit_test(dates_and_times_are_moments),
        cmocka_unit_test(documents_are_their_content),
        cmocka_unit_test(arrays_are_their_elements),
        cmocka_unit_test(any_text_gives_one_value),
        cmocka_unit_test(a_targets_spelling_is_undone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
