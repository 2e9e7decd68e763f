#include "connectors/postgres/measure.h"

enum {
    LONGEST_LABEL = 63,
    LACKS_IN_ASCII = LACKS_NUL_CHARACTER | LACKS_ASTRAL_CHARACTERS,
    LACKS_IN_EXACT = LACKS_NAN | LACKS_INFINITY,
};

static const struct {
    const char *name;
    struct extent extent;
    bool has_own_syntax;
} built_in[] = {
    {"boolean", .extent = {.type = TYPE_BOOLEAN}},
    {"smallint", .extent = {TYPE_INTEGER, .bits = 16}},
    {"integer", .extent = {TYPE_INTEGER, .bits = 32}},
    {"bigint", .extent = {TYPE_INTEGER, .bits = 64}},
    {"oid", .extent = {TYPE_INTEGER, .bits = 32, .is_unsigned = true}},
    {"real", .extent = {TYPE_FLOAT, .bits = 32}},
    {"double precision", .extent = {TYPE_FLOAT, .bits = 64}},
    {"numeric", .extent = {.type = TYPE_DECIMAL}},
    {"money", .extent = {TYPE_MONEY, LACKS_IN_EXACT, .has_scale = true, .scale = 2, .digits = 19}},
    {"bytea", .extent = {.type = TYPE_BINARY}},
    {"json", .extent = {.type = TYPE_JSON}},
    {"jsonb", .extent = {TYPE_JSON, .lacks = LACKS_NUL_CHARACTER | LACKS_REPEATED_JSON_KEYS}},
    {"date", .extent = {TYPE_DATE, .lacks = LACKS_ZERO_DATES}},
    {"time without time zone", .extent = {TYPE_TIME, LACKS_LONG_TIMES, .has_scale = true}},
    {"time with time zone", .extent = {TYPE_TIME_TZ, LACKS_LONG_TIMES, .has_scale = true}},
    {"timestamp without time zone", .extent = {TYPE_DATETIME, LACKS_ZERO_DATES, .has_scale = true}},
    {"timestamp with time zone", .extent = {TYPE_INSTANT, LACKS_ZERO_DATES, .has_scale = true}},
    {"text", .extent = {.lacks = LACKS_NUL_CHARACTER}},
    {"character varying", .extent = {.lacks = LACKS_NUL_CHARACTER}},
    {"character", .extent = {.lacks = LACKS_NUL_CHARACTER | LACKS_SHORT_VALUES}},
    {"bpchar", .extent = {.lacks = LACKS_NUL_CHARACTER}},
    {"name", .extent = {.lacks = LACKS_NUL_CHARACTER, .bytes = LONGEST_LABEL}},
    {"bit", .extent = {.lacks = LACKS_IN_ASCII | LACKS_SHORT_VALUES}, .has_own_syntax = true},
    {"bit varying", .extent = {.lacks = LACKS_IN_ASCII}, .has_own_syntax = true},
    {"uuid", .extent = {.lacks = LACKS_IN_ASCII | LACKS_ALL_BUT_UUIDS, .characters = 36}},
    {"inet", .extent = {.lacks = LACKS_IN_ASCII, .characters = 49}, .has_own_syntax = true},
    {"cidr", .extent = {.lacks = LACKS_IN_ASCII, .characters = 49}, .has_own_syntax = true},
    {"macaddr", .extent = {.lacks = LACKS_IN_ASCII, .characters = 17}, .has_own_syntax = true},
    {"macaddr8", .extent = {.lacks = LACKS_IN_ASCII, .characters = 23}, .has_own_syntax = true},
};

/* `modifier` is what follows the opening bracket. */
static void apply_modifier(const char *modifier, struct extent *extent)
{
    char *rest;
    unsigned first = (unsigned)strtoul(modifier, &rest, 10);

    if (extent->type == TYPE_TEXT) {
        extent->characters = first;
    } else if (extent->type == TYPE_DECIMAL) {
        extent->lacks |= LACKS_INFINITY;
        extent->digits = first;
        extent->has_scale = true;
        extent->scale = *rest == ',' ? (int)strtol(rest + 1, NULL, 10) : 0;
    } else {
        extent->scale = (int)first;
    }
}

char *measure_without_modifier(const char *type_name)
{
    const char *open = strchr(type_name, '(');
    const char *close = open != NULL ? strchr(open, ')') : NULL;
    GString *plain = g_string_new(type_name);

    if (close != NULL)
        g_string_erase(plain, open - type_name, close + 1 - open);
    return g_string_free(plain, FALSE);
}

bool measure_postgres_type(const char *type_name, struct extent *extent)
{
    const char *open = strchr(type_name, '(');
    g_autofree char *plain = measure_without_modifier(type_name);

    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
        if (strcmp(built_in[i].name, plain) != 0)
            continue;
        *extent = built_in[i].extent;
        if (extent->has_scale && extent->type != TYPE_MONEY)
            extent->scale = MICROSECONDS;
        if (open != NULL)
            apply_modifier(open + 1, extent);
        return !built_in[i].has_own_syntax;
    }
    *extent = (struct extent){.lacks = LACKS_NUL_CHARACTER};
    return false;
}

/* What follows `CREATE <kind> <name> AS ` in the type's definition, or NULL. */
static const char *defined_as(const struct schema *schema, const char *kind, const char *type_name)
{
    g_autofree char *start = g_strdup_printf("CREATE %s %s AS ", kind, type_name);

    for (guint i = 0; i < schema->custom_types->len; i++) {
        const char *text = g_array_index(schema->custom_types, struct custom_type, i).definition;
        if (g_str_has_prefix(text, start))
            return text + strlen(start);
    }
    return NULL;
}

char *measure_base_name(const struct schema *schema, const char *type_name)
{
    g_autoptr(GString) name = g_string_new(NULL);
    bool is_array = false;

    for (guint depth = 0; type_name != NULL && depth <= schema->custom_types->len; depth++) {
        g_string_assign(name, type_name);
        if (!is_array && g_str_has_suffix(name->str, "[]")) {
            is_array = true;
            g_string_truncate(name, name->len - strlen("[]"));
        }
        type_name = defined_as(schema, "DOMAIN", name->str);
    }
    return g_strdup(name->str);
}

void measure_postgres_column(const struct schema *schema, const struct column *column,
                             struct extent *extent)
{
    g_autofree char *name = measure_base_name(schema, column->type_name);
    const char *definition = defined_as(schema, "TYPE", name);

    measure_postgres_type(name, extent);
    if (extent->type != column->type)
        *extent = (struct extent){.type = column->type};
    if (definition != NULL && g_str_has_prefix(definition, "ENUM "))
        extent->characters = LONGEST_LABEL;

    /* No other engine has the like of numeric(5,-2) or numeric(3,5). */
    if (extent->digits > 0 && extent->scale < 0) {
        extent->digits += (unsigned)-extent->scale;
        extent->scale = 0;
    } else if (extent->digits > 0) {
        extent->digits = MAX(extent->digits, (unsigned)extent->scale);
    }
    if (column->not_null)
        extent->lacks |= LACKS_NULL;
}
