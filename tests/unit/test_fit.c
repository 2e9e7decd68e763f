#include "core/model/fit.h"
#include "core/rules/projection.h"
#include "tests/unit/support.h"

#define ANY(kind)                                                                                  \
    {                                                                                              \
        .type = TYPE_##kind                                                                        \
    }
#define LACKING(kind, what)                                                                        \
    {                                                                                              \
        TYPE_##kind, .lacks = (what)                                                               \
    }
#define INTEGER(count)                                                                             \
    {                                                                                              \
        TYPE_INTEGER, .bits = (count)                                                              \
    }
#define UNSIGNED(count)                                                                            \
    {                                                                                              \
        TYPE_INTEGER, .bits = (count), .is_unsigned = true                                         \
    }
#define DECIMAL(all, after)                                                                        \
    {                                                                                              \
        TYPE_DECIMAL, LACKS_NAN | LACKS_INFINITY, .has_scale = true, .scale = (after),             \
                                                  .digits = (all)                                  \
    }
#define FRACTION(kind, digits)                                                                     \
    {                                                                                              \
        TYPE_##kind, .has_scale = true, .scale = (digits)                                          \
    }
#define VARCHAR(length)                                                                            \
    {                                                                                              \
        .characters = (length)                                                                     \
    }
#define CHAR(length, what)                                                                         \
    {                                                                                              \
        .lacks = (what), .characters = (length)                                                    \
    }

static char *const moods[] = {"sad", "it's @ok", NULL};
static char *const few_moods[] = {"sad", NULL};

/* Values have | between them, and ~ for NUL. */
static const struct sample {
    struct extent source;
    struct extent target;
    const char *good;
    const char *bad;
    bool has_no_rule;
} samples[] = {
    {ANY(DECIMAL), DECIMAL(4, 1), .good = "19.90|-999.9|0.000|0",
     "19.95|0.01|1000|-1000.0|999.99|NaN|-Infinity"},
    {ANY(DECIMAL), DECIMAL(2, 2), .good = "0.99|-0.5|0", "1|0.001"},
    {ANY(DECIMAL),
     {TYPE_DECIMAL, LACKS_INFINITY, .has_scale = true, .digits = 2},
     .good = "NaN|99",
     "100|Infinity|0.5"},
    {ANY(DECIMAL), DECIMAL(2, -2), .good = "9900|0|100.0", "150|0.1", true},
    {ANY(DECIMAL), DECIMAL(2, 4), .good = "0.0099|0", "0.01|1", true},
    {ANY(DECIMAL), INTEGER(8), .good = "127.00|-128|0.0", "128|-129|1.5|NaN|Infinity"},
    {ANY(DECIMAL), UNSIGNED(64), .good = "18446744073709551615|0",
     "18446744073709551616|-1|100000000000000000000"},
    {ANY(DECIMAL),
     {TYPE_DECIMAL, LACKS_LONG_NUMBERS, .bits = 64},
     .good = "9223372036854775807.0|1234567890123.4500|0.000123456789012345",
     "9223372036854775808|1234567890123.456",
     true},
    {INTEGER(64), INTEGER(32), .good = "2147483647|-2147483648", "2147483648|-2147483649"},
    {INTEGER(64), UNSIGNED(8), .good = "0|255", "256|-1"},
    {UNSIGNED(64), INTEGER(64), .good = "9223372036854775807|1",
     "9223372036854775808|18446744073709551615"},
    {INTEGER(32), DECIMAL(5, 2), .good = "999|-999", "1000|-1000"},
    {INTEGER(8), ANY(BOOLEAN), .good = "0|1", "2|-1"},
    {INTEGER(32), VARCHAR(2), .good = "99|-9", "100", true},
    {ANY(FLOAT),
     {TYPE_FLOAT, .bits = 32},
     .good = "0.5|16777216|NaN|0.10000000149011612",
     "0.1|16777217|1e+300|1e-300",
     true},
    {ANY(FLOAT), LACKING(FLOAT, LACKS_NAN), .good = "1.5e+20|-Infinity|-0", "NaN"},
    {ANY(FLOAT), LACKING(FLOAT, LACKS_NEGATIVE_ZERO), .good = "0|-0.5|-5e-324|NaN|-Infinity", "-0"},
    {ANY(FLOAT), {TYPE_FLOAT, .is_unsigned = true}, .good = "0|-0|0.5", "-0.5"},
    {ANY(FLOAT), LACKING(FLOAT, LACKS_INFINITY), .good = "0.1|NaN", "Infinity|-Infinity"},
    {ANY(TEXT), LACKING(TEXT, LACKS_NUL_CHARACTER), .good = "|a", "a~b|~"},
    {ANY(TEXT), LACKING(TEXT, LACKS_ASTRAL_CHARACTERS), .good = "\uffff|a-z", "a\U0001f680"},
    {ANY(TEXT), VARCHAR(2), .good = "żż||a ", "abc|żż "},
    {ANY(TEXT), {.bytes = 4}, .good = "żż|abcd", "żża"},
    {ANY(TEXT), CHAR(3, LACKS_TRAILING_BLANKS), .good = " a|", "a | "},
    {ANY(TEXT), CHAR(3, LACKS_SHORT_VALUES), .good = "żż |abc", "żż||abcd"},
    {CHAR(5, LACKS_SHORT_VALUES), CHAR(3, LACKS_TRAILING_BLANKS), .good = "abc", "abcd "},
    {CHAR(5, LACKS_TRAILING_BLANKS), CHAR(3, LACKS_SHORT_VALUES), .good = "a", "abcd"},
    {ANY(TEXT), {.labels = moods}, .good = "sad|it's @ok", "Sad|"},
    {ANY(TEXT), LACKING(TEXT, LACKS_ALL_BUT_UUIDS), .good = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
     "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11|a0", true},
    {ANY(TEXT),
     {.lacks = LACKS_NUMERIC_TEXT, .bits = 64},
     .good = "7|-7|0|0x10|1e||.|1 2|-",
     "007|+7| 7|7 |-0|1.0|.5|5.|1e3|9223372036854775808",
     true},
    {ANY(TEXT), LACKING(TEXT, LACKS_NUMERIC_TEXT), .good = "a", "7|0", true},
    {ANY(BINARY), {TYPE_BINARY, .bytes = 2}, .good = "\\x|\\x00ff", "\\x00ff00"},
    {ANY(BINARY),
     {TYPE_BINARY, LACKS_SHORT_VALUES, .bytes = 2},
     .good = "\\x00ff",
     "\\xff|\\x|\\x000000"},
    {ANY(DATE), LACKING(DATE, LACKS_ZERO_DATES),
     .good = "0008-07-06|2000-02-29|0001-02-29 BC|infinity",
     "0000-00-00|2019-05-00|2019-00-05|1900-02-29|0000-01-01"},
    {ANY(DATETIME), LACKING(DATETIME, LACKS_FAR_YEARS | LACKS_INFINITY),
     .good = "9999-12-31 23:59:59|0000-00-00 00:00:00",
     "12020-06-01 08:00:00|0753-04-21 00:00:00 BC|infinity|-infinity"},
    {ANY(INSTANT), LACKING(INSTANT, LACKS_FAR_INSTANTS),
     .good = "1970-01-01 00:00:01+00|2038-01-19 03:14:07.999999+00|0000-00-00 00:00:00+00",
     "1970-01-01 00:00:00+00|2038-01-19 03:14:08+00|2000-01-01 00:00:00+00 BC|20000-01-01 "
     "00:00:00+00"},
    {ANY(INSTANT), FRACTION(DATETIME, 2),
     .good = "2027-01-02 08:30:00.25+00|2027-01-02 08:30:00.5+00|infinity",
     "2027-01-02 08:30:00.501+00|2027-01-02 08:30:00.001+00"},
    {ANY(TIME), FRACTION(TIME, 0), .good = "-838:59:59", "08:30:00.5"},
    {ANY(TIME), LACKING(TIME, LACKS_LONG_TIMES), .good = "24:00:00|00:00:00.5",
     "24:00:00.1|24:00:01|-00:00:01|100:00:00"},
    {ANY(JSON), LACKING(JSON, LACKS_NUL_CHARACTER), .good = "\"\\\\u0000\"|null",
     "{\"a\": \"\\\\\\u0000\"}"},
    {ANY(JSON), LACKING(JSON, LACKS_LONG_JSON_NUMBERS),
     .good =
         "[18446744073709551615, -9223372036854775808, 1.50, 1e22, 0e9]|\"1.00000000000000000001\"",
     "[18446744073709551617]|1.00000000000000000001|1e400|7.46e-48|907211.5581657233|"
     "9007199254740993.0",
     true},
    {ANY(TEXT), LACKING(JSON, LACKS_REPEATED_JSON_KEYS),
     .good = "{\"a\": {\"a\": 1}, \"b\": [{\"b\": \"a\"}, {\"b\": \":\"}]}|}}:",
     "{\"a\": {\"b\": 1}, \"a\": 2}|{\"\\u017c\\n\": 1, \"ż\\u000a\": 2}|{\"\\ud83d\\ude80\": 1, "
     "\"\U0001f680\": 2}",
     true},
};

static struct extent measured;
static struct error error;

static void measure(const struct schema *schema G_GNUC_UNUSED, const struct column *column,
                    struct extent *extent)
{
    *extent = column->key_rank > 0 ? (struct extent)INTEGER(32) : measured;
}

static const struct connector engine = {(const char *const[]){"any", NULL},
                                        .measure_column = measure};

static int set_up(void **state G_GNUC_UNUSED)
{
    connector_register(&engine);
    return 0;
}

/* Sends a value through the rules and checks it. `arrived` gets what the rules made of it. */
static bool fits_after(const char *rules_text, const struct sample *sample, const char *value,
                       GString *arrived)
{
    static const struct config_key keys[] = {{.name = "url"}, RULE_KEYS, {.name = "tag"}, {0}};
    g_autoptr(config_ref_t) connection = config_parse("url = any://\n", keys, &error);
    g_autoptr(config_ref_t) applier = config_parse(rules_text, keys, &error);
    g_autoptr(schema_ref_t) from = schema_new("any", "my shop", "t");
    g_autoptr(GString) row = row_of("7", value);
    struct extent targets[] = {{0}, sample->target};
    struct slice projected;

    for (char *at = row->str + 3;
         (at = memchr(at, '~', (size_t)(row->str + row->len - at))) != NULL;)
        *at = '\0';
    measured = sample->source;
    schema_add(from, "id", TYPE_INTEGER, 1);
    schema_add(from, "order", sample->source.type, 0);
    assert_ok(applier != NULL, &error);

    struct rules *rules = rules_new(applier, connection, connection, &error);
    assert_ok(rules != NULL, &error);
    struct projection *projection = projection_new(rules, schema_seal(from), &error);
    assert_ok(projection != NULL, &error);
    if (projection_row(projection, slice_of(row), &projected, &error) != 1)
        fail_msg("%s on %s: %s", rules_text, value, error.message);
    g_string_append_len(g_string_truncate(arrived, 0), projected.data, (gssize)projected.length);

    bool fits = fit_check_row(projection->to, targets, projected, from->label, &error) == 0;
    projection_free(projection);
    rules_free(rules);
    return fits;
}

/* Adds the rules that the hints give until the value fits. False if a hint gives none. */
static bool mend(GString *rules, const struct sample *sample, const char *value)
{
    g_autoptr(GString) arrived = g_string_new(NULL);

    for (int tries = 0; !fits_after(rules->str, sample, value, arrived); tries++) {
        const char *rule = strstr(error.hint, "set = ");
        assert_int_equal(error.class, ERROR_CONFLICT);
        assert_contains(error.message, "{\"id\":7}");
        assert_contains(error.message, "column renamed");
        if (rule == NULL)
            return false;
        if (tries == 2)
            fail_msg("%s does not mend %s", rules->str, value);
        g_string_append_printf(rules, "%s\n", rule);
    }
    return true;
}

/* A decimal may gain or lose zeros at its end. */
static void drop_idle_zeros(GString *row)
{
    g_string_erase(row, 0, 3);
    while (strchr(row->str, '.') != NULL && strchr("0.", row->str[row->len - 1]) != NULL)
        g_string_truncate(row, row->len - 1);
}

static void expect_left_alone(const char *rules, const struct sample *sample, const char *value)
{
    g_autoptr(GString) given = row_of("7", value);
    g_autoptr(GString) arrived = g_string_new(NULL);

    if (!fits_after(rules, sample, value, arrived))
        fail_msg("%s: %s", value, error.message);
    if (sample->source.type == TYPE_DECIMAL) {
        drop_idle_zeros(given);
        drop_idle_zeros(arrived);
    }
    if (!g_string_equal(given, arrived))
        fail_msg("%s makes %s of %s", rules, arrived->str, value);
}

static void try_sample(const struct sample *sample)
{
    static const char rename[] = "rename = \"my shop\".t.order -> renamed\n";
    g_auto(GStrv) good = g_strsplit(sample->good, "|", -1);
    g_auto(GStrv) bad = g_strsplit(sample->bad, "|", -1);

    assert_true(fit_is_possible(&sample->source, &sample->target));
    assert_false(fit_is_certain(&sample->source, &sample->target));
    for (char **value = bad; *value != NULL; value++) {
        g_autoptr(GString) rules = g_string_new(rename);
        bool is_mended = mend(rules, sample, *value);
        if (is_mended ? rules->len == strlen(rename) : !sample->has_no_rule)
            fail_msg("%s %s", *value, is_mended ? "fits" : "gets no rule");
        for (char **other = good; *other != NULL; other++) {
            expect_left_alone(rename, sample, *other);
            expect_left_alone(rules->str, sample, *other);
        }
        if (!(sample->target.lacks & LACKS_NULL))
            expect_left_alone(rules->str, sample, NULL);
    }
}

TEST(a_hinted_rule_mends_what_does_not_fit_and_nothing_else)
{
    foreach (sample, samples)
        try_sample(sample);
}

TEST(so_it_does_where_the_column_takes_no_null)
{
    foreach (sample, samples) {
        struct sample strict = *sample;
        g_autoptr(GString) rules = g_string_new("rename = *.t.order -> renamed\n");
        strict.target.lacks |= LACKS_NULL;
        try_sample(&strict);
        assert_true(mend(rules, &strict, NULL));
        assert_contains(rules->str, "coalesce");
    }
}

TEST(some_pairs_need_no_check_and_some_cannot_be_checked)
{
    enum verdict {
        IMPOSSIBLE,
        POSSIBLE,
        CERTAIN
    };
    static const struct {
        struct extent source;
        struct extent target;
        enum verdict verdict;
    } pairs[] = {
        {UNSIGNED(32), INTEGER(64), CERTAIN},
        {UNSIGNED(32), INTEGER(32), POSSIBLE},
        {INTEGER(8), UNSIGNED(64), POSSIBLE},
        {ANY(INTEGER), INTEGER(64), POSSIBLE},
        {UNSIGNED(64), DECIMAL(20, 0), CERTAIN},
        {UNSIGNED(64), DECIMAL(20, 1), POSSIBLE},
        {UNSIGNED(1), ANY(BOOLEAN), CERTAIN},
        {ANY(BOOLEAN), UNSIGNED(1), CERTAIN},
        {DECIMAL(5, 2), DECIMAL(6, 3), CERTAIN},
        {DECIMAL(5, 2), DECIMAL(5, 3), POSSIBLE},
        {DECIMAL(15, 2), LACKING(DECIMAL, LACKS_LONG_NUMBERS), CERTAIN},
        {VARCHAR(5), {.bytes = 20}, CERTAIN},
        {VARCHAR(5), {.bytes = 19}, POSSIBLE},
        {{.characters = 5, .is_unsure = true}, VARCHAR(5), POSSIBLE},
        {CHAR(5, LACKS_SHORT_VALUES), CHAR(5, LACKS_TRAILING_BLANKS), CERTAIN},
        {{.labels = few_moods}, {.labels = moods}, CERTAIN},
        {{.labels = moods}, {.labels = few_moods}, POSSIBLE},
        {ANY(DATE), LACKING(TEXT, LACKS_NUL_CHARACTER | LACKS_NUMERIC_TEXT), CERTAIN},
        {FRACTION(INSTANT, 3), FRACTION(DATETIME, 6), CERTAIN},
        {ANY(TEXT), LACKING(TEXT, LACKS_NULL), POSSIBLE},
        {ANY(DATETIME), ANY(INSTANT), IMPOSSIBLE},
        {ANY(BINARY), ANY(TEXT), IMPOSSIBLE},
        {ANY(DECIMAL), ANY(FLOAT), IMPOSSIBLE},
        {ANY(TEXT), ANY(INTEGER), IMPOSSIBLE},
    };

    foreach (pair, pairs) {
        if (fit_is_possible(&pair->source, &pair->target) +
                fit_is_certain(&pair->source, &pair->target) !=
            (int)pair->verdict)
            fail_msg("pair %td", pair - pairs);
    }
}

TEST(a_value_is_spelled_as_the_target_writes_it)
{
    static const struct {
        enum value_type source, target;
        const char *given, *spelled;
    } cases[] = {
        {TYPE_BOOLEAN, TYPE_INTEGER, "t", "1"},
        {TYPE_INTEGER, TYPE_BOOLEAN, "0", "f"},
        {TYPE_DECIMAL, TYPE_INTEGER, "-190.00", "-190"},
        {TYPE_INSTANT, TYPE_DATETIME, "2027-01-02 08:30:00.5+00", "2027-01-02 08:30:00.5"},
        {TYPE_INSTANT, TYPE_DATETIME, "infinity", "infinity"},
        {TYPE_DECIMAL, TYPE_TEXT, "1.50", "1.50"},
    };

    foreach (each, cases)
        assert_true(slice_equal(fit_spell(each->source, each->target, text_slice(each->given)),
                                text_slice(each->spelled)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hinted_rule_mends_what_does_not_fit_and_nothing_else),
        cmocka_unit_test(so_it_does_where_the_column_takes_no_null),
        cmocka_unit_test(some_pairs_need_no_check_and_some_cannot_be_checked),
        cmocka_unit_test(a_value_is_spelled_as_the_target_writes_it),
    };

    return cmocka_run_group_tests(tests, set_up, NULL);
}
