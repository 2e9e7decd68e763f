#include "core/model/decimal.h"
#include "core/rules/projection.h"
#include "tests/unit/support.h"

#include <inttypes.h>

#define DROPPED "dropped"

/* Columns are `name type`, with a * after the name for one of the key. */
#define ORDERS "id* integer, status text, total decimal, note text"

static void measure(const struct schema *schema G_GNUC_UNUSED, const struct column *column,
                    struct extent *extent)
{
    extent->is_unsigned = strcmp(column->type_name, "unsigned") == 0;
    extent->bits = strcmp(column->type_name, "real") == 0 ? 32 : 64;
    extent->has_scale = strcmp(column->type_name, "cents") == 0;
    extent->scale = extent->has_scale ? 2 : 0;
}

static char *name_main(const struct config *connection G_GNUC_UNUSED)
{
    return g_strdup("main");
}

static const struct connector engine = {(const char *const[]){"like", NULL},
                                        .measure_column = measure};
static const struct connector other = {(const char *const[]){"unlike", NULL},
                                       .sole_namespace = name_main};

static struct error error;

static enum value_type type_named(const char *name)
{
    static const char *const names[TYPE_COUNT] = {"text",       "boolean",       "integer unsigned",
                                                  "float real", "decimal cents", "money",
                                                  "binary",     "json",          "date",
                                                  "time",       "timetz",        "datetime",
                                                  "instant"};
    g_autofree char *element = g_strndup(name, strcspn(name, "["));

    for (enum value_type type = 0; type < TYPE_COUNT; type++) {
        g_auto(GStrv) words = g_strsplit(names[type], " ", -1);
        if (g_strv_contains((const char *const *)words, element))
            return type;
    }
    g_assert_not_reached();
}

static struct schema *open_table(const char *columns)
{
    struct schema *schema = schema_new("like", "public", "t");
    g_auto(GStrv) each = g_strsplit(columns, ", ", -1);
    unsigned rank = 0;

    for (char **text = each; *text != NULL; text++) {
        const char *type = strrchr(*text, ' ') + 1;
        bool is_key = type[-2] == '*';
        struct column column = {g_strndup(*text, (gsize)(type - *text) - 1 - is_key),
                                g_strdup(type),
                                type_named(type),
                                .array_delimiter = strchr(type, '[') != NULL ? ',' : 0,
                                .not_null = true,
                                .key_rank = is_key ? ++rank : 0};
        g_array_append_val(schema->columns, column);
    }
    return schema;
}

static struct rules *rules_for(const char *target, const char *text)
{
    static const struct config_key keys[] = {RULE_KEYS, {.name = "tag"}, {.name = "url"}, {0}};
    g_autofree char *url = g_strdup_printf("url = %s://", target);
    g_autoptr(config_ref_t) applier = config_parse(text, keys, &error);
    g_autoptr(config_ref_t) from = config_parse("url = like://", keys, &error);
    g_autoptr(config_ref_t) to = config_parse(url, keys, &error);

    assert_ok(applier != NULL, &error);
    return rules_new(applier, from, to, &error);
}

typedef struct projection projection_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(projection_t, projection_free)

/* As at an applier's start. Takes over the schema, and seals it. */
static struct projection *try_on(const char *target, struct schema *schema, const char *text)
{
    g_autoptr(GPtrArray) schemas = g_ptr_array_new_with_free_func(schema_unref);
    struct rules *rules = rules_for(target, text);
    struct projection *projection = NULL;

    g_ptr_array_add(schemas, schema_seal(schema));
    if (rules != NULL && rules_check_tables(rules, schemas, &error) == 0)
        projection = projection_new(rules, schema, &error);
    rules_free(rules);
    return projection;
}

static struct projection *project_to(const char *target, const char *columns, const char *text)
{
    struct projection *projection = try_on(target, open_table(columns), text);

    assert_ok(projection != NULL, &error);
    return projection;
}

static struct projection *project(const char *columns, const char *text)
{
    return project_to("like", columns, text);
}

static const char *error_text(void)
{
    static char text[sizeof error.message + sizeof error.hint + 16];

    assert_string_not_equal(error.hint, "");
    g_snprintf(text, sizeof text, "error: %s; %s", error.message, error.hint);
    return text;
}

/* Values are separated by |. ~ is null, ? absent, and ^ a NUL character. */
static struct slice parse_row(const char *text, GString *row)
{
    if (text == NULL)
        return (struct slice){0};
    for (bool has_more = true; has_more; text += has_more) {
        size_t length = strcspn(text, "|");
        g_autofree char *value = g_strndup(text, length);
        enum value_kind kind = strcmp(value, "~") == 0   ? VALUE_NULL
                               : strcmp(value, "?") == 0 ? VALUE_ABSENT
                                                         : VALUE_TEXT;
        for (size_t i = 0; i < length; i++)
            value[i] = (char)(value[i] == '^' ? '\0' : value[i]);
        row_put(row, (struct value){kind, {value, kind == VALUE_TEXT ? length : 0}});
        text += length;
        has_more = *text == '|';
    }
    return slice_of(row);
}

static void show_row(struct slice row, GString *out)
{
    const char *separator = " ";

    for (struct reader values = reader_of(row); reader_has_more(&values); separator = "|") {
        struct value value = row_next(&values);
        g_string_append(out, separator);
        g_string_append(out, value.kind == VALUE_TEXT ? "" : value.kind == VALUE_NULL ? "~" : "?");
        for (size_t i = 0; i < value.text.length; i++)
            bytes_put_byte(out, value.text.data[i] != '\0' ? value.text.data[i] : '^');
    }
}

/* `op before after`, DROPPED or the error, until the next call. */
static const char *pass(struct projection *projection, enum op op, const char *before,
                        const char *after)
{
    static char text[4096];
    g_autoptr(GString) old_row = g_string_new(NULL);
    g_autoptr(GString) new_row = g_string_new(NULL);
    struct change change = {op, projection->from, parse_row(before, old_row),
                            before != NULL && strchr(before, '?') == NULL,
                            .after = parse_row(after, new_row)};
    struct change projected;
    int result = projection_change(projection, &change, &projected, &error);

    assert_true(result >= 0 || error.class == ERROR_CONFLICT);
    if (result <= 0)
        return result == 0 ? DROPPED : error_text();
    assert_ptr_equal(projected.schema, projection->to);

    g_autoptr(GString) out = g_string_new(result == PASSES_TENTATIVELY ? "perhaps " : "");
    g_string_append(out, op_name(projected.op));
    show_row(projected.before, out);
    show_row(projected.after, out);
    g_strlcpy(text, out->str, sizeof text);
    return text;
}

static const char *insert(struct projection *projection, const char *row)
{
    const char *outcome = pass(projection, OP_INSERT, NULL, row);

    return g_str_has_prefix(outcome, "insert ") ? outcome + strlen("insert ") : outcome;
}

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
    assert_int_equal(projection_row(projection, slice_of(row), &projected, &error), 1);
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
        assert_ok(rules != NULL, &error);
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
            assert_contains(error.hint, (*each)[3] + strlen("error: "));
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
        cmocka_unit_test(like_engines_copy_nothing),
        cmocka_unit_test(unlike_engines_get_portable_values),
        cmocka_unit_test(cascades_ask_for_an_index_unless_the_key_serves),
        cmocka_unit_test(tables_are_renamed),
        cmocka_unit_test(columns_are_renamed_omitted_and_added),
        cmocka_unit_test(computed_columns_and_custom_types_follow_the_rules),
        cmocka_unit_test(mistakes_show_before_any_row),
        cmocka_unit_test(conditions_mean_what_they_say),
        cmocka_unit_test(exact_numbers_of_every_form_compare_by_value),
        cmocka_unit_test(results_become_canonical_text_or_fail),
        cmocka_unit_test(rules_for_one_column_follow_each_other),
        cmocka_unit_test(the_clock_is_read_for_each_row),
        cmocka_unit_test(updates_cross_the_boundary_of_where),
        cmocka_unit_test(absent_values_fail_unless_the_outcome_is_certain),
        cmocka_unit_test(a_tag_is_the_last_column_and_leads_the_key),
        cmocka_unit_test(old_keys_are_mapped_too),
        cmocka_unit_test(decimals_compare_and_round_as_integers_do),
        cmocka_unit_test(any_rule_works_or_fails_with_a_hint),
    };

    connector_register(&engine);
    connector_register(&other);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
