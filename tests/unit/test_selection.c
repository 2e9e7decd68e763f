/* Choosing tables by globs. */
#include "tests/unit/support.h"

#include "core/model/selection.h"

static struct selection *selection_of(const char *text)
{
    static const struct config_key keys[] = {SELECTION_KEYS, {0}};
    struct error error;
    g_autoptr(config_ref_t) config = config_parse(text, keys, &error);

    assert_ok(config != NULL, &error);
    return selection_new(config);
}

TEST(globs_choose_and_exclude)
{
    static const struct {
        const char *config, *namespace, *name;
        bool is_chosen;
    } examples[] = {
        {"", "any", "thing", true},
        {"tables = public.*", "public", "t", true},
        {"tables = public.*", "publicity", "t", false},
        {"tables = orders", "shop", "orders", true},
        {"tables = orders", "orders", "t", false},
        {"tables = orders", "shop", "Orders", false},
        {"tables = a, t?", "s", "té", true},
        {"tables = t?", "s", "t", false},
        {"tables = t[12]", "s", "t1", false},
        {"exclude = *_old", "s", "t_old", false},
        {"tables = s.t\nexclude = s.*", "s", "t", false},
    };

    foreach (example, examples) {
        g_autoptr(selection_t) selection = selection_of(example->config);

        if (selection_has(selection, example->namespace, example->name) != example->is_chosen)
            fail_msg("\"%s\" misjudges %s.%s", example->config, example->namespace, example->name);
    }
}

/* The flags make it treat line ends as PostgreSQL does. */
static GRegex *regex_of(const struct selection *selection, bool excluded)
{
    g_autofree char *pattern = selection_as_regex(selection, excluded);
    GRegex *regex = g_regex_new(pattern, G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY, 0, NULL);

    assert_non_null(regex);
    return regex;
}

TEST(the_regex_agrees_with_the_globs)
{
    enum {
        SELECTIONS = 400,
        TABLES = 40
    };
    unsigned chosen = 0;

    for (int i = 0; i < SELECTIONS; i++) {
        g_autofree char *tables = random_text("aaé..***??,$(\\|[+", 6);
        g_autofree char *exclude = random_text("aé.*?,^){", 4);
        g_autofree char *text = g_strdup_printf("tables = ,%s\nexclude = ,%s", tables, exclude);
        g_autoptr(selection_t) selection = selection_of(text);
        g_autoptr(GRegex) included = regex_of(selection, false);
        g_autoptr(GRegex) excluded = regex_of(selection, true);

        for (int j = 0; j < TABLES; j++) {
            g_autofree char *namespace = random_text("aaé.", 2);
            g_autofree char *name = random_text("aaaaéé.\n$(\\|[+", 3);
            g_autofree char *label = g_strconcat(namespace, ".", name, NULL);
            bool matches =
                g_regex_match(included, label, 0, NULL) && !g_regex_match(excluded, label, 0, NULL);

            if (matches != selection_has(selection, namespace, name))
                fail_msg("they differ on \"%s\" with %s", label, text);
            chosen += matches;
        }
    }
    assert_in_range(chosen, SELECTIONS, SELECTIONS * (TABLES - 1));
}

TEST(only_an_item_that_looks_like_a_mistake_is_refused)
{
    static const struct {
        const char *config, *hint;
    } examples[] = {
        {"tables = orders, public.it?ms", NULL},
        {"tables = later.*", NULL},
        {"exclude = public.gone", NULL},
        {"tables = public.ordres", "mean \"public.orders\""},
        {"tables = Public.*", "letter case"},
        {"exclude = ORDERS", "letter case"},
        {"tables = \"public.*\"", "no quotes"},
        {"tables = public.* other.*", "commas"},
        {"exclude = orders # too large", "comments"},
        {"exclude = public.orders public.items", "did you mean"},
    };
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    struct error error;

    g_ptr_array_add(labels, "public.orders");
    g_ptr_array_add(labels, "public.items");
    foreach (example, examples) {
        g_autoptr(selection_t) selection = selection_of(example->config);

        assert_int_equal(selection_check(selection, labels, true, &error), example->hint ? -1 : 0);
        if (example->hint != NULL)
            assert_contains(error.hint, example->hint);
    }

    g_autoptr(selection_t) awaited = selection_of("tables = public.later");
    assert_ok(selection_check(awaited, labels, false, &error) == 0, &error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globs_choose_and_exclude),
        cmocka_unit_test(the_regex_agrees_with_the_globs),
        cmocka_unit_test(only_an_item_that_looks_like_a_mistake_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
