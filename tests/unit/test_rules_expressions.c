#include "core/model/decimal.h"
#include "tests/unit/rules_rig.h"

#include <inttypes.h>

TEST(mistakes_show_before_any_row)
{
    static const char *const cases[][2] = {
        {"where = public.u: id > 1", "unknown table \"public.u\"; did you mean \"public.t\""},
        {"where = pubic.*: id > 1", "unknown table"},
        {"omit = public.t.notes", "did you mean \"note\""},
        {"omit = *.notes", "did you mean \"note\""},
        {"omit = public.t.id", "part of the key"},
        {"omit = t.note, t.total", "one rule a line"},
        {"omit = note", "not of the form"},
        {"omit = \"t.note", "not of the form"},
        {"omit = t.note\nset = t: note = ''", "contradicts"},
        {"rename = public.t -> u # why", "comments on lines of their own"},
        {"rename = public.t => u", "not of the form"},
        {"rename = public.t.note -> public.u", "not of the form"},
        {"rename = public.t.note -> status", "two columns named status"},
        {"rename = public.t.note -> a\nrename = public.t.note -> b", "contradicts"},
        {"set = t: stauts = 'x'", "did you mean \"status\""},
        {"set = t: Note = 'x'", "did you mean \"note\""},
        {"set = t: n intger = 1", "did you mean \"integer\""},
        {"set = t: note =", "not of the form"},
        {"set = t: note = 1, status = 2", "one expression"},
        {"set = t: id = random()", "finds rows by this column"},
        {"where = id > 1", "not of the form"},
        {"where = t: \"stats\" = 'a'", "unknown column \"stats\"; did you mean \"status\""},
        {"where = t: rowid = 1", "unknown column"},
        {"where = t: lowr(note) = 'a'", "did you mean \"lower\""},
        {"where = t: note = 'a", "not closed"},
        {"where = t: id::text = '1'", "CAST("},
        {"where = t: id = ?", "without parameters"},
        {"where = t: 1; ATTACH ':memory:' AS a", "has no ;"},
        {"where = t: 1) UNION SELECT (2", "has no ("},
        {"where = t: 1 /* ", "not closed"},
        {"where = t: CASE WHEN id THEN 1", "has no END"},
        {"where = t: id IN (SELECT 1)", "no subquery"},
        {"where = t: 1 IN input1", "no subquery"},
        {"where = t: (WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT max(n) "
         "FROM c)",
         "no subquery"},
        {"set = t: note = max(id)", "aggregate"},
        {"set = t: note = row_number() OVER ()", "row_number"},
        {"set = t: note = load_extension('none')", "may not call load_extension"},
        {"set = t: note = fts3_tokenizer('simple')", "fts3_tokenizer"},
        {"where = t: note > datetime('NOW', '-1 day')", "another result"},
        {"where = t: note > current_date", "another result"},
        {"where = t: note > strftime('%Y')", "another result"},
    };

    foreach (each, cases) {
        if (try_on("like", open_table(ORDERS), (*each)[0]) != NULL)
            fail_msg("%s is accepted", (*each)[0]);
        assert_contains(error_text(), (*each)[1]);
    }
    assert_null(try_on("like", open_table("a text"), "set = t: a = random()"));
    assert_contains(error_text(), "finds rows by this column");
    assert_null(try_on("like", open_table("a text"), "omit = t.a"));
    assert_contains(error_text(), "every column");
}

TEST(conditions_mean_what_they_say)
{
    /* Each holds for the first row, and not for the second. */
    static const char *const cases[][4] = {
        {"v decimal", "v > 100", "100.01", "19.90"},
        {"v decimal", "100 < v", "NaN", "-Infinity"},
        {"v decimal", "v = 19.9", "19.900", "~"},
        {"v decimal", "v < 1e20", "99999999999999999999.9", "100000000000000000000"},
        {"v decimal", "v > 0.1234567890123456789", "0.123456789012345679", "0.1234567890123456789"},
        {"v decimal", "v = -12345678901234567890", "-12345678901234567890",
         "-12345678901234567891"},
        {"v decimal", "v IN (1, 12345678901234567890)", "12345678901234567890",
         "12345678901234567891"},
        {"v decimal", "v BETWEEN -1.5 AND 10", "9", "-2"},
        {"v decimal", "coalesce(v, 0) > 100", "101", "19.90"},
        {"v decimal", "max(v, 5) = 5", "-30.5", "10"},
        {"v decimal", "iif(v < 0, 0, (v)) < 9", "-30.5", "10"},
        {"v decimal", "CASE v WHEN 1 THEN 50 ELSE v END > 9", "1.0", "2"},
        {"v decimal", "round_decimal(v, 1) > 9", "9.05", "9.04"},
        {"v decimal", "decimal_mul(v, 2) > 9", "5", "4.5"},
        {"v integer", "decimal_add(v, 0.00000000000000000001) > 9", "9", "8"},
        {"v decimal", "v * 2 > 9", "10", "4.4"},
        {"v decimal, n integer", "v > n", "9007199254740992.5|9007199254740992", "9.5|10"},
        {"v decimal, w decimal", "v > w", "10.0000000000000000001|10", "9|10"},
        {"v money", "v > 999", "$1,000.00", "-$5,000.00"},
        {"v unsigned", "v = 18446744073709551615", "18446744073709551615", "18446744073709551614"},
        {"v unsigned", "v > 1000000000000000000", "1000000000000000001", "2"},
        {"v unsigned", "v BETWEEN -1 AND 9223372036854775807", "9223372036854775807",
         "9223372036854775808"},
        {"v unsigned, w decimal", "v > w", "10|9.5", "9|10"},
        {"v unsigned, n integer", "n < v", "10|-1", "9|10"},
        {"v decimal, n integer", "coalesce(v, n) > n", "10|9", "9|10"},
        {"v decimal, f float", "v > f", "10|9.5", "9|10"},
        {"v decimal, n integer", "n = 1234567890123456789 AND v", "1|1234567890123456789",
         "1|1234567890123456788"},
        {"v unsigned", "v % 2 = 1 AND v < 10", "9", "11"},
        {"v integer", "v = -9223372036854775808", "-9223372036854775808", "-9223372036854775807"},
        {"v integer", "v = '7'", "7", "8"},
        {"v float", "v > 1e308", "NaN", "1e+300"},
        {"v float", "v IN ('NaN', '-Infinity')", "-Infinity", "Infinity"},
        {"v real", "v = 0.1", "0.1", "0.2"},
        {"v boolean", "v", "t", "f"},
        {"v boolean", "v = 'false'", "f", "t"},
        {"v boolean", "iif(v, 't', 'f') = 't'", "t", "f"},
        {"v binary", "v = x'00ff'", "\\x00ff", "\\x"},
        {"v text", "lower(v) = 'żółć' -- a; comment", "ŻÓŁĆ", "zolc"},
        {"v text", "v = 'a;b # c, d'", "a;b # c, d", "a"},
        {"v text", "v = 'a'", "a", "a^b"},
        {"v json", "v ->> '$.a' = 1", "{\"a\": 1}", "{}"},
        {"v instant", "date(v, '+1 day') = '2027-01-03'", "2027-01-02 08:30:00.5+00", "infinity"},
        {"v date", "is_date(v)", "2020-02-29", "2019-02-29"},
        {"v text, V text", "V = 'b'", "a|b", "b|a"},
        {"my \"v\" text, date text", "\"my \"\"v\"\"\" = date(DATE)", "2027-01-02|2027-01-02 08:00",
         "a|b"},
    };

    foreach (each, cases) {
        g_autofree char *rule = g_strconcat("where = t: ", (*each)[1], NULL);
        g_autoptr(projection_t) projection = project((*each)[0], rule);
        if (strcmp(insert(projection, (*each)[2]), (*each)[2]) != 0 ||
            strcmp(insert(projection, (*each)[3]), DROPPED) != 0)
            fail_msg("%s misjudges %s or %s", rule, (*each)[2], (*each)[3]);
    }
}

/* In the form, @ stands for the side and # for its value. */
static char *operand(const char *form, char side, const char *value)
{
    GString *sql = g_string_new(form);

    g_string_replace(sql, "@", (char[]){side, '\0'}, 0);
    g_string_replace(sql, "#", value, 0);
    return g_string_free(sql, FALSE);
}

TEST(exact_numbers_of_every_form_compare_by_value)
{
    static const char *const forms[] = {"@d",
                                        "@u",
                                        "@n",
                                        "#",
                                        "(@d)",
                                        "coalesce(@d, 0)",
                                        "max(@u, @n)",
                                        "round_decimal(@n, 1)",
                                        "CASE WHEN 0 THEN @d ELSE # END"};
    static const char *const values[] = {
        "0", "9", "10", "9007199254740992", "9007199254740993", "9223372036854775807"};

    for (int i = 0; i < 1500; i++) {
        unsigned a = random_below(G_N_ELEMENTS(values));
        unsigned b = random_below(G_N_ELEMENTS(values));
        g_autofree char *left = operand(random_item(forms), 'a', values[a]);
        g_autofree char *right = operand(random_item(forms), 'b', values[b]);
        g_autofree char *rule = g_strdup_printf("where = t: %s %c %s", left,
                                                a < b   ? '<'
                                                : a > b ? '>'
                                                        : '=',
                                                right);
        g_autofree char *row = g_strdup_printf("%s.00|%s|%s|%s.00|%s|%s", values[a], values[a],
                                               values[a], values[b], values[b], values[b]);
        g_autoptr(projection_t) projection = project(
            "ad decimal, au unsigned, an integer, bd decimal, bu unsigned, bn integer", rule);
        if (strcmp(insert(projection, row), row) != 0)
            fail_msg("%s drops %s", rule, row);
    }
}

TEST(results_become_canonical_text_or_fail)
{
    static const char *const cases[][4] = {
        {"text", "without_nul(v)", "^a^^b^", "ab"},
        {"text", "upper(v)", "é^a", "É^A"},
        {"text", "trim(v)", " ", ""},
        {"text", "0.1 + 0.2", "", "0.30000000000000004"},
        {"text", "CAST(x'ff' AS TEXT)", "", "error: UTF-8"},
        {"text", "json_extract('{}', v)", "secret", "error: with CASE"},
        {"boolean", "NOT v", "t", "f"},
        {"boolean", "2", "t", "error: 1 or 0"},
        {"integer", "v / 2.0", "-8", "-4"},
        {"integer", "v / 2.0", "7", "error: a whole number"},
        {"integer", "v + 1", "9223372036854775807", "error: a whole number"},
        {"integer", "'+007'", "1", "7"},
        {"unsigned", "v", "18446744073709551615", "18446744073709551615"},
        {"float", "v * 10", "1e+14", "1e+15"},
        {"float", "v", "1.234567890123456e+15", "1.234567890123456e+15"},
        {"float", "v", "5e-324", "5e-324"},
        {"float", "v", "NaN", "NaN"},
        {"float", "-v", "Infinity", "-Infinity"},
        {"float", "nullif(v, 'Infinity')", "Infinity", "~"},
        {"float", "'many'", "1", "error: a number"},
        {"real", "v * 3", "0.1", "0.3"},
        {"real", "v * 1e30", "1e+30", "error: range"},
        {"decimal", "v * 3", "19.90", "error: round_decimal"},
        {"decimal", "coalesce(v, 0.1 + 0.2)", "~", "error: round_decimal"},
        {"decimal", "round_decimal(v * 3, 2)", "19.90", "59.70"},
        {"decimal", "round_decimal(v, 1)", "-99999999999999999999.95", "-100000000000000000000.0"},
        {"decimal", "round_decimal(v, 0)", "-0.4", "0"},
        {"decimal", "min(v, 999.99)", "1000", "999.99"},
        {"decimal", "nullif(v, 'NaN')", "NaN", "~"},
        {"decimal", "v", "1.500", "1.500"},
        {"decimal", "v || 'x'", "1", "error: '19.90'"},
        {"cents", "coalesce(v, 5)", "~", "5.00"},
        {"money", "v", "-$1,234,567.80", "-$1,234,567.80"},
        {"money", "'$0.5'", "~", "$0.50"},
        {"money", "'0.001'", "~", "error: two places"},
        {"binary", "substr(v, 2)", "\\x00ff10", "\\xff10"},
        {"binary", "v", "\\x", "\\x"},
        {"binary", "'00'", "~", "error: a blob"},
        {"json", "json_remove(v, '$.a')", "{\"a\": 1, \"b\": 2}", "{\"b\":2}"},
        {"json", "'{'", "~", "error: json_quote"},
        {"date", "nullif(v, '0000-00-00')", "0000-00-00", "~"},
        {"date", "v", "0753-04-21 BC", "0753-04-21 BC"},
        {"date", "'02/01/2027'", "~", "error: '2027-01-02'"},
        {"date", "'2027-13-01'", "~", "error: '2027-01-02'"},
        {"time", "v", "-838:59:59", "-838:59:59"},
        {"time", "'08:30:00.10'", "~", "08:30:00.1"},
        {"timetz", "'08:30+02:00'", "~", "08:30:00+02"},
        {"timetz", "v", "08:30:00-02:00:15", "08:30:00-02:00:15"},
        {"datetime", "'2027-01-02'", "~", "2027-01-02 00:00:00"},
        {"datetime", "v", "-infinity", "-infinity"},
        {"instant", "'2027-01-02T08:30:00.000Z'", "~", "2027-01-02 08:30:00+00"},
        {"instant", "datetime(v, '+1 hour')", "2027-01-02 08:30:00+00", "2027-01-02 09:30:00+00"},
        {"instant", "v", "0753-04-21 08:30:00.5+00 BC", "0753-04-21 08:30:00.5+00 BC"},
        {"instant", "'2027-01-02 08:30:00+02'", "~", "error: in UTC"},
        {"integer[]", "coalesce(v, '{}')", "~", "{}"},
        {"integer[]", "1", "~", "error: '{1,2}'"},
    };

    foreach (each, cases) {
        g_autofree char *columns = g_strconcat("id* integer, v ", (*each)[0], NULL);
        g_autofree char *rule = g_strconcat("set = t: v = ", (*each)[1], NULL);
        g_autofree char *row = g_strconcat("7|", (*each)[2], NULL);
        g_autoptr(projection_t) projection = project(columns, rule);
        const char *outcome = insert(projection, row);
        if (g_str_has_prefix((*each)[3], "error: ")) {
            assert_contains(outcome, "the row {\"id\":7} of public.t: `set = t: v = ");
            assert_contains(rules_error.hint, (*each)[3] + strlen("error: "));
            assert_null(strstr(outcome, "secret"));
        } else {
            assert_string_equal(outcome + strlen("7|"), (*each)[3]);
        }
    }
}

TEST(rules_for_one_column_follow_each_other)
{
    g_autoptr(projection_t) projection =
        project(ORDERS, "set = t: note = without_nul(note)\nset = t: note = substr(note, 1, "
                        "2)\nset = t: status = length(note)\n"
                        "set = t: n decimal = total\nset = t: n = min(n, 9)");

    assert_string_equal(insert(projection, "1|a|10.5|x^yz"), "1|1|10.5|xy|9");
    assert_string_equal(pass(projection, OP_UPDATE, NULL, "1|a|2|?"), "update 1|?|2|?|2");
}

TEST(the_clock_is_read_for_each_row)
{
    g_autoptr(projection_t) projection =
        project("id* integer", "set = t: at instant = strftime('%Y-%m-%d %H:%M:%f', 'now')");
    g_autofree char *first = g_strdup(insert(projection, "1"));

    g_usleep(3000);
    assert_string_not_equal(insert(projection, "1"), first);
}

TEST(absent_values_fail_unless_the_outcome_is_certain)
{
    g_autoptr(projection_t) where =
        project(ORDERS, "where = t: status <> 'draft'\nwhere = t: id < 100");
    g_autoptr(projection_t) by_key =
        project(ORDERS, "where = t: id < 100 OR id > 200 AND status = 'a'");
    g_autoptr(projection_t) set =
        project(ORDERS, "set = t: note = id || note\nset = t: status = iif(total > 5, note, 'x')");

    assert_string_equal(pass(where, OP_UPDATE, NULL, "1|new|1|a"), "perhaps update 1|new|1|a");
    assert_string_equal(pass(where, OP_UPDATE, NULL, "1|draft|1|a"), "perhaps delete 1|?|?|?");
    assert_string_equal(pass(where, OP_DELETE, "1|?|?|?", NULL), "perhaps delete 1|?|?|?");
    assert_contains(pass(where, OP_UPDATE, NULL, "1|?|1|a"), "before = full");
    assert_string_equal(pass(where, OP_DELETE, "100|?|?|?", NULL), DROPPED);

    assert_string_equal(pass(by_key, OP_UPDATE, NULL, "1|a|1|?"), "update 1|a|1|?");
    assert_string_equal(pass(by_key, OP_UPDATE, "1|?|?|?", "100|a|1|?"), "delete 1|?|?|?");
    assert_string_equal(pass(by_key, OP_UPDATE, "100|?|?|?", "1|a|1|b"), "insert 1|a|1|b");
    assert_contains(pass(by_key, OP_UPDATE, "100|?|?|?", "1|a|1|?"), "unchanged value of note");

    assert_string_equal(pass(set, OP_UPDATE, NULL, "1|a|1|?"), "update 1|x|1|?");
    assert_contains(pass(set, OP_UPDATE, NULL, "1|a|6|?"), "unchanged value of note");
    assert_contains(pass(set, OP_UPDATE, "2|?|?|?", "1|a|1|?"), "unchanged value of note");
    assert_string_equal(pass(set, OP_DELETE, "1|?|?|?", NULL), "delete 1|?|?|?");
}

static int sign_of(int64_t number)
{
    return (number > 0) - (number < 0);
}

TEST(decimals_compare_and_round_as_integers_do)
{
    for (int i = 0; i < 20000; i++) {
        int64_t a = (int64_t)random_below(40000) - 20000;
        int64_t b = i % 2 == 0 ? a + random_below(3) - 1 : (int64_t)random_below(40000) - 20000;
        int64_t tenths = (ABS(a) + 50) / 100;
        g_autofree char *first = g_strdup_printf("%.3f", (double)a / 1000);
        g_autofree char *second = g_strdup_printf("%" PRId64 "0e-4", b);
        g_autofree char *wanted = g_strdup_printf("%.1f", (double)(tenths * sign_of(a)) / 10);
        g_autoptr(GString) rounded = g_string_new(NULL);
        struct decimal number = decimal_parse(text_slice(first));

        assert_int_equal(sign_of(decimal_compare(text_slice(first), text_slice(second))),
                         sign_of(a - b));
        decimal_put_rounded(&number, 1, rounded);
        assert_string_equal(rounded->str, wanted);
    }
}

TEST(any_rule_works_or_fails_with_a_hint)
{
    static const char *const pieces[] = {"id",
                                         "total",
                                         "note",
                                         "(",
                                         ")",
                                         "coalesce(",
                                         "iif(",
                                         "nullif(total",
                                         "round_decimal(",
                                         ",",
                                         "CASE",
                                         "WHEN",
                                         "THEN",
                                         "END",
                                         "-",
                                         "1",
                                         "12345678901234567890",
                                         "'t'",
                                         "=",
                                         "IS",
                                         "NOT",
                                         "IN (",
                                         "date(",
                                         "\"",
                                         ".",
                                         "->",
                                         "*",
                                         ":"};
    static const char *const starts[] = {"where = t:", "set = t: total =", "rename = t",
                                         "omit = t"};

    for (int i = 0; i < 3000; i++) {
        g_autoptr(GString) text = g_string_new(random_item(starts));
        for (unsigned left = random_below(7); left > 0; left--)
            g_string_append_printf(text, " %s", random_item(pieces));

        g_autoptr(projection_t) projection = try_on("like", open_table(ORDERS), text->str);
        assert_string_not_equal(projection != NULL ? insert(projection, "1|a|2.5|b") : error_text(),
                                "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_show_before_any_row),
        cmocka_unit_test(conditions_mean_what_they_say),
        cmocka_unit_test(exact_numbers_of_every_form_compare_by_value),
        cmocka_unit_test(results_become_canonical_text_or_fail),
        cmocka_unit_test(rules_for_one_column_follow_each_other),
        cmocka_unit_test(the_clock_is_read_for_each_row),
        cmocka_unit_test(absent_values_fail_unless_the_outcome_is_certain),
        cmocka_unit_test(decimals_compare_and_round_as_integers_do),
        cmocka_unit_test(any_rule_works_or_fails_with_a_hint),
    };

    return cmocka_run_group_tests(tests, register_engines, NULL);
}
