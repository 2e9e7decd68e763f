#include "core/model/standard.h"

#include "core/model/fit.h"

enum {
    LACKS_IN_ASCII = LACKS_NUL_CHARACTER | LACKS_ASTRAL_CHARACTERS
};

static const struct {
    const char *name;
    struct extent extent;
} kinds[] = {
    [STANDARD_UNKNOWN] = {"unknown", {.is_null = true}},
    [STANDARD_BOOLEAN] = {"boolean", {.type = TYPE_BOOLEAN}},
    [STANDARD_SMALLINT] = {"smallint", {TYPE_INTEGER, .bits = 16}},
    [STANDARD_INTEGER] = {"integer", {TYPE_INTEGER, .bits = 32}},
    [STANDARD_BIGINT] = {"bigint", {TYPE_INTEGER, .bits = 64}},
    [STANDARD_UNSIGNED] = {"bigint unsigned", {TYPE_INTEGER, .bits = 64, .is_unsigned = true}},
    [STANDARD_REAL] = {"real", {TYPE_FLOAT, .bits = 32}},
    [STANDARD_DOUBLE] = {"double precision", {TYPE_FLOAT, .bits = 64}},
    [STANDARD_NUMERIC] = {"numeric", {.type = TYPE_DECIMAL}},
    [STANDARD_TEXT] = {"text", {.type = TYPE_TEXT}},
    [STANDARD_VARCHAR] = {"character varying", {.type = TYPE_TEXT}},
    [STANDARD_UUID] = {"uuid", {.lacks = LACKS_IN_ASCII | LACKS_ALL_BUT_UUIDS, .characters = 36}},
    [STANDARD_INTERVAL] = {"interval", {.lacks = LACKS_IN_ASCII}},
    [STANDARD_BINARY] = {"bytea", {.type = TYPE_BINARY}},
    [STANDARD_JSON] = {"json", {.type = TYPE_JSON}},
    [STANDARD_DATE] = {"date", {.type = TYPE_DATE}},
    [STANDARD_TIME] = {"time without time zone", {TYPE_TIME, .lacks = LACKS_LONG_TIMES}},
    [STANDARD_DURATION] = {"duration", {.type = TYPE_TIME}},
    [STANDARD_TIME_TZ] = {"time with time zone", {TYPE_TIME_TZ, .lacks = LACKS_LONG_TIMES}},
    [STANDARD_DATETIME] = {"timestamp without time zone", {.type = TYPE_DATETIME}},
    [STANDARD_INSTANT] = {"timestamp with time zone", {.type = TYPE_INSTANT}},
};

void standard_describe(struct standard_type type, struct column *column)
{
    GString *name = g_string_new(kinds[type.kind].name);

    if (type.length > 0 && type.kind == STANDARD_NUMERIC)
        g_string_append_printf(name, "(%u,%u)", type.length, type.scale);
    else if (type.length > 0)
        g_string_append_printf(name, "(%u)", type.length);
    column->type_name = g_string_free(g_string_append(name, type.is_array ? "[]" : ""), FALSE);
    column->type = kinds[type.kind].extent.type;
    column->array_delimiter = type.is_array ? ',' : 0;
}

struct standard_type standard_type_of(const struct column *column)
{
    struct slice name = {column->type_name, strcspn(column->type_name, "([")};
    struct standard_type type = {STANDARD_TEXT,
                                 .is_array = g_str_has_suffix(column->type_name, "[]")};
    char *rest = column->type_name + name.length;

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (slice_equal(name, slice_of_text(kinds[i].name)))
            type.kind = (enum standard_kind)i;
    }
    if (*rest == '(')
        type.length = (unsigned)strtoul(rest + 1, &rest, 10);
    if (*rest == ',')
        type.scale = (unsigned)strtoul(rest + 1, NULL, 10);
    return type;
}

struct extent standard_extent(struct standard_type type)
{
    struct extent extent = kinds[type.kind].extent;

    if (type.kind == STANDARD_VARCHAR)
        extent.characters = type.length;
    if (type.kind == STANDARD_NUMERIC && type.length > 0)
        extent = (struct extent){TYPE_DECIMAL, LACKS_INFINITY, .has_scale = true,
                                 .scale = (int)type.scale, .digits = type.length};
    return extent;
}

static bool is_within(struct standard_type narrow, struct standard_type wide)
{
    struct extent values = standard_extent(narrow);
    struct extent room = standard_extent(wide);

    return narrow.kind == STANDARD_UNKNOWN ||
           (wide.kind != STANDARD_UNKNOWN && narrow.is_array == wide.is_array &&
            (values.type == room.type ||
             (values.type == TYPE_INTEGER && room.type == TYPE_DECIMAL)) &&
            fit_is_certain(&values, &room));
}

static bool is_exact_number(struct standard_type type)
{
    enum value_type values = kinds[type.kind].extent.type;

    return !type.is_array && (values == TYPE_INTEGER || values == TYPE_DECIMAL);
}

static bool can_be_inferred(struct standard_type type)
{
    return is_exact_number(type) ||
           (!type.is_array && (type.kind == STANDARD_BOOLEAN || type.kind == STANDARD_TEXT ||
                               type.kind == STANDARD_JSON));
}

struct standard_type standard_join(struct standard_type earlier, struct standard_type later,
                                   bool is_inferred)
{
    if (standard_equal(earlier, later) || is_within(later, earlier))
        return earlier;
    if (is_within(earlier, later))
        return later;
    if (is_exact_number(earlier) && is_exact_number(later))
        return (struct standard_type){.kind = STANDARD_NUMERIC};
    return is_inferred && can_be_inferred(earlier) ? (struct standard_type){.kind = STANDARD_TEXT}
                                                   : later;
}

/* Engines differ in the text of a boolean, and in the digits that a float gains. */
bool standard_is_wider(struct standard_type earlier, struct standard_type later)
{
    if (later.kind == STANDARD_TEXT && !later.is_array &&
        (is_exact_number(earlier) || (earlier.kind == STANDARD_JSON && !earlier.is_array)))
        return true;
    return earlier.kind != STANDARD_REAL && is_within(earlier, later);
}
