#include "core/engine/query_text.h"
#include "tests/unit/support.h"

static const struct query_syntax postgres = {"$", true, "$", .has_dollar_quotes = true};
static const struct query_syntax mysql = {"?", false, "?", .has_backticks = true,
                                          .has_backslashes = true};
static const struct query_syntax sqlite = {"?", true, "?@$:#", .has_backticks = true,
                                           .has_bracketed_names = true};

/* `expected` is the statement and its parameters with bars between, or the error's message. */
static void becomes(const struct query_syntax *syntax, const char *sql, const char *expected)
{
    struct error error = {0};
    g_auto(GStrv) parameters = NULL;
    g_autofree char *text = query_translate(syntax, sql, &parameters, NULL, &error);
    g_autofree char *names = g_strjoinv("|", parameters);
    g_autofree char *all = g_strjoin("|", text, names, NULL);

    assert_string_equal(text != NULL ? all : error.message, expected);
}

static void has_no_parameter(const struct query_syntax *syntax, const char *sql)
{
    g_autofree char *expected = g_strconcat(sql, "|", NULL);

    becomes(syntax, sql, expected);
}

static void numbers_parameters(void **state G_GNUC_UNUSED)
{
    becomes(&postgres, "select :a::int,:2b,:a,:\"x \"\"y\"; -- end",
            "select  $1 ::int, $2 , $1 , $3 |a|2b|x \"y");
    becomes(&postgres, "(SELECT array[:größe], '\\',:b)",
            "(SELECT array[ $1 ], '\\', $2 )|größe|b");
    becomes(&mysql, "select 1--:a limit:b", "select 1-- ?  limit ? |a|b");
    becomes(&sqlite, "/* /* */ values (:a)", "/* /* */ values ( ?1 )|a");
}

static void leaves_other_colons(void **state G_GNUC_UNUSED)
{
    has_no_parameter(&postgres,
                     "select ':a'':b', \":c\", e'\\':d', 1::text, a[1:2], a[f(i):n] -- :e");
    has_no_parameter(&postgres, "select $$:a$$, $x$ $$ :b; $x$, a$1, j ? 'k' /* /* :c */ :d */");
    has_no_parameter(&mysql, "select '\\':a', \"\\\":b\", `:c\\`, @v:=1 # :d ?\n-- :e");
    has_no_parameter(&sqlite, "select [:a], `:b`, '$.c?'");
    has_no_parameter(&postgres, "select ':open");
    has_no_parameter(&postgres, "select 1 /* :open *");
}

static void refuses_what_is_no_query(void **state G_GNUC_UNUSED)
{
    becomes(&postgres, "", "a query may only read");
    becomes(&postgres, "/* select */ delete from t returning *", "a query may only read");
    becomes(&mysql, "select 1; select 2", "the query has more than one statement");
    becomes(&postgres, "select $1", "the query has a parameter without a :name");
    becomes(&mysql, "select ?", "the query has a parameter without a :name");
    becomes(&sqlite, "select @a", "the query has a parameter without a :name");
}

static void hides_values(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"invalid input syntax for type integer: \"a\nb\"",
         "invalid input syntax for type integer: ..."},
        {"value \"9\"9\" is out of range", "value ... is out of range"},
        {"can't take 'cut off", "can't take ..."},
        {"index -17 of int4 is 0xe2", "index ... of int4 is ..."},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error error;
        error_format(&error, EINVAL, "%s", cases[i][0]);
        query_hide_values(&error);
        assert_string_equal(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_parameters),
        cmocka_unit_test(leaves_other_colons),
        cmocka_unit_test(refuses_what_is_no_query),
        cmocka_unit_test(hides_values),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
