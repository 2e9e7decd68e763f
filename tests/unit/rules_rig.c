#include "tests/unit/rules_rig.h"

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

struct error rules_error;

int register_engines(void **state G_GNUC_UNUSED)
{
    connector_register(&engine);
    connector_register(&other);
    return 0;
}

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

struct schema *open_table(const char *columns)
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

struct rules *rules_for(const char *target, const char *text)
{
    static const struct config_key keys[] = {RULE_KEYS, {.name = "tag"}, {.name = "url"}, {0}};
    g_autofree char *url = g_strdup_printf("url = %s://", target);
    g_autoptr(config_ref_t) applier = config_parse(text, keys, &rules_error);
    g_autoptr(config_ref_t) from = config_parse("url = like://", keys, &rules_error);
    g_autoptr(config_ref_t) to = config_parse(url, keys, &rules_error);

    assert_ok(applier != NULL, &rules_error);
    return rules_new(applier, from, to, &rules_error);
}

struct projection *try_on(const char *target, struct schema *schema, const char *text)
{
    g_autoptr(GPtrArray) schemas = g_ptr_array_new_with_free_func(schema_unref);
    struct rules *rules = rules_for(target, text);
    struct projection *projection = NULL;

    g_ptr_array_add(schemas, schema_seal(schema));
    if (rules != NULL && rules_check_tables(rules, schemas, &rules_error) == 0)
        projection = projection_new(rules, schema, &rules_error);
    rules_free(rules);
    return projection;
}

struct projection *project_to(const char *target, const char *columns, const char *text)
{
    struct projection *projection = try_on(target, open_table(columns), text);

    assert_ok(projection != NULL, &rules_error);
    return projection;
}

struct projection *project(const char *columns, const char *text)
{
    return project_to("like", columns, text);
}

const char *error_text(void)
{
    static char text[sizeof rules_error.message + sizeof rules_error.hint + 16];

    assert_string_not_equal(rules_error.hint, "");
    g_snprintf(text, sizeof text, "error: %s; %s", rules_error.message, rules_error.hint);
    return text;
}

struct slice parse_row(const char *text, GString *row)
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

const char *pass(struct projection *projection, enum op op, const char *before, const char *after)
{
    static char text[4096];
    g_autoptr(GString) old_row = g_string_new(NULL);
    g_autoptr(GString) new_row = g_string_new(NULL);
    struct change change = {op, projection->from, parse_row(before, old_row),
                            before != NULL && strchr(before, '?') == NULL,
                            .after = parse_row(after, new_row)};
    struct change projected;
    int result = projection_change(projection, &change, &projected, &rules_error);

    assert_true(result >= 0 || rules_error.class == ERROR_CONFLICT);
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

const char *insert(struct projection *projection, const char *row)
{
    const char *outcome = pass(projection, OP_INSERT, NULL, row);

    return g_str_has_prefix(outcome, "insert ") ? outcome + strlen("insert ") : outcome;
}
