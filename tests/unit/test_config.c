/* Parsing and checking INI text. */
#include "tests/unit/support.h"

#include "core/base/config.h"

static const struct config_key keys[] = {
    {"source", CONFIG_TEXT, .required = "CONNECTION"},
    {.name = "password", .type = CONFIG_VERBATIM},
    {"tables", CONFIG_LIST, .fallback = "*"},
    {"ops", CONFIG_LIST, .choices = "insert delete"},
    {"where", CONFIG_LINES, .fallback = ""},
    {"copy", CONFIG_CHOICE, .fallback = "yes", .choices = "yes no"},
    {"retention", CONFIG_DURATION, .fallback = "2s"},
    {"max_size", CONFIG_SIZE, .fallback = NULL},
    {0},
};

static struct config *parse(const char *text)
{
    struct error error;
    struct config *config = config_parse(text, keys, &error);

    assert_ok(config != NULL, &error);
    return config;
}

static void assert_list(const struct config *config, const char *key, const char *expected)
{
    g_auto(GStrv) items = config_list(config, key);
    g_autofree char *joined = g_strjoinv("|", items);

    assert_string_equal(joined, expected);
}

TEST(keys_that_are_not_given_fall_back)
{
    g_autoptr(config_ref_t) config = parse("source = shop");

    assert_string_equal(config_source(config), "source = shop");
    assert_null(config_text(config, "password"));
    assert_true(config_is(config, "copy", "yes"));
    assert_int_equal(config_number(config, "retention"), 2000000);
    assert_int_equal(config_number(config, "max_size"), 0);
    assert_list(config, "tables", "*");
    assert_list(config, "ops", "");
}

TEST(case_indents_comments_crlf_and_a_bom_do_not_matter)
{
    g_autoptr(config_ref_t) config =
        parse("\uFEFFSource=Shop\r\n# a\r\n\r\n  ; b\r\n\t COPY = No \r\n  max_size = 1k");

    assert_string_equal(config_text(config, "source"), "Shop");
    assert_true(config_is(config, "copy", "no"));
    assert_int_equal(config_number(config, "max_size"), 1024);
}

TEST(quotes_comments_and_no_break_spaces_come_off_all_but_table_lists)
{
    g_autoptr(config_ref_t) config =
        parse("source\u00A0=\u00A0'a#b' # note\rcopy = \"no\" ; note\rtables = \"t\" #1");

    assert_string_equal(config_text(config, "source"), "a#b");
    assert_true(config_is(config, "copy", "no"));
    assert_list(config, "tables", "\"t\" #1");
}

TEST(a_repeated_list_grows_and_of_other_keys_the_last_counts)
{
    g_autoptr(config_ref_t) config =
        parse("source = a\ntables = x , Y,\nsource = b\ntables = z z\n");

    assert_string_equal(config_text(config, "source"), "b");
    assert_list(config, "tables", "x|Y|z z");
}

TEST(repeated_lines_stay_whole_and_in_order)
{
    g_autoptr(config_ref_t) config = parse("where = t: a, b ; c\r\nsource = s\nWHERE = 'u' # d");

    assert_list(config, "where", "t: a, b ; c|'u' # d");
}

TEST(a_verbatim_value_is_never_cut)
{
    g_autofree char *longest =
        g_strnfill(CONFIG_MAX_BYTES - strlen("source = a\npassword = \n"), 'x');
    const char *const values[] = {"a ;b #c", "a=b:c", "\"a\"", "[a]", longest};

    foreach (value, values) {
        g_autofree char *text = g_strdup_printf("source = a\npassword = %s\n", *value);
        g_autoptr(config_ref_t) config = parse(text);

        assert_string_equal(config_text(config, "password"), *value);
    }
}

TEST(a_mistake_is_named_with_its_line_and_remedy)
{
    static const struct {
        const char *text, *message, *hint;
    } mistakes[] = {
        {"", "no source", "source = CONNECTION"},
        {"source = a\ntabels = b", "line 2: unknown key \"tabels\"", "mean \"tables\""},
        {"source =", "line 1: source has no value", "remove"},
        {"\n\nsource", "line 3", "one key and its value"},
        {"[main]\nsource = a", "no sections", "[main]"},
        {"copy = noo", "copy: unknown value", "mean \"no\""},
        {"ops = insert, delet", "ops: unknown value", "mean \"delete\""},
        {"retention = 10", "not a duration", "10m"},
        {"max_size = 1.5G", "not a size", "64M"},
        {"source = \xff", "not UTF-8", "UTF-8"},
    };
    struct error error;

    foreach (mistake, mistakes) {
        assert_null(config_parse(mistake->text, keys, &error));
        assert_int_equal(error.code, EINVAL);
        assert_contains(error.message, mistake->message);
        assert_contains(error.hint, mistake->hint);
    }
}

TEST(no_error_repeats_a_password)
{
    static const char *const texts[] = {
        "password hunter2",        "pasword = hunter2",           "hunter2",
        "[a]\npassword = hunter2", "postgresql://u:hunter2@h/db", "password hunter2==",
    };
    struct error error;

    foreach (text, texts) {
        assert_null(config_parse(*text, keys, &error));
        if (strstr(error.message, "hunter2") != NULL || strstr(error.hint, "hunter2") != NULL)
            fail_msg("%s; %s", error.message, error.hint);
    }
}

TEST(peeking_finds_the_last_value_among_unknown_keys)
{
    g_autofree char *value = config_peek("bogus = 1\nsource = a\nSOURCE = b\n", "source");

    assert_string_equal(value, "b");
    assert_null(config_peek("# source = a\n", "source"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_that_are_not_given_fall_back),
        cmocka_unit_test(case_indents_comments_crlf_and_a_bom_do_not_matter),
        cmocka_unit_test(quotes_comments_and_no_break_spaces_come_off_all_but_table_lists),
        cmocka_unit_test(a_repeated_list_grows_and_of_other_keys_the_last_counts),
        cmocka_unit_test(repeated_lines_stay_whole_and_in_order),
        cmocka_unit_test(a_verbatim_value_is_never_cut),
        cmocka_unit_test(a_mistake_is_named_with_its_line_and_remedy),
        cmocka_unit_test(no_error_repeats_a_password),
        cmocka_unit_test(peeking_finds_the_last_value_among_unknown_keys),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
