#include "connectors/postgres/columns.h"

#include "connectors/postgres/measure.h"
#include "core/model/fit.h"

#include <inttypes.h>

enum {
    LONGEST_VARCHAR = 10485760,
    MOST_DIGITS = 1000
};

char *columns_list(const struct link *link, const struct schema *schema)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < schema->columns->len; i++) {
        g_autofree char *name = link_identifier(link, schema_column(schema, i)->name);
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", name);
    }
    return g_string_free(list, FALSE);
}

static const char *integer_type(const struct extent *extent)
{
    unsigned bits = extent->bits + extent->is_unsigned;

    if (extent->bits == 0)
        return "numeric";
    if (bits > 64)
        return "numeric(20)";
    return bits > 32 ? "bigint" : bits > 16 ? "integer" : "smallint";
}

static char *time_type(const char *name, const struct extent *extent)
{
    return extent->has_scale && extent->scale < MICROSECONDS
               ? g_strdup_printf("%s(%d)", name, extent->scale)
               : g_strdup(name);
}

char *column_type_to_create(const struct column *column)
{
    const struct extent *extent = &column->extent;

    if (column->is_native)
        return g_strdup(column->type_name);
    switch (extent->type) {
    case TYPE_BOOLEAN:
        return g_strdup("boolean");
    case TYPE_INTEGER:
        return g_strdup(integer_type(extent));
    case TYPE_FLOAT:
        return g_strdup(extent->bits == 32 ? "real" : "double precision");
    case TYPE_DECIMAL:
        return extent->has_scale && extent->digits > 0 && extent->digits <= MOST_DIGITS
                   ? g_strdup_printf("numeric(%u,%d)", extent->digits, extent->scale)
                   : g_strdup("numeric");
    case TYPE_BINARY:
        return g_strdup("bytea");
    case TYPE_JSON:
        return g_strdup("json");
    case TYPE_DATE:
        return g_strdup("date");
    case TYPE_TIME:
        return time_type(extent->lacks & LACKS_LONG_TIMES ? "time" : "interval", extent);
    case TYPE_DATETIME:
        return time_type("timestamp", extent);
    case TYPE_INSTANT:
        return time_type("timestamptz", extent);
    default:
        if (extent->lacks & LACKS_ALL_BUT_UUIDS)
            return g_strdup("uuid");
        return extent->characters > 0 && extent->characters <= LONGEST_VARCHAR
                   ? g_strdup_printf("varchar(%" PRIu64 ")", extent->characters)
                   : g_strdup("text");
    }
}

char *column_collation_to_create(const struct column *column)
{
    return column->is_native && column->collation != NULL
               ? g_strconcat(" COLLATE ", column->collation, NULL)
               : g_strdup("");
}

static bool is_array(const char *type_name)
{
    return g_str_has_suffix(type_name, "[]");
}

/* For types that cdcfs does not understand. Without a modifier, none alters a value of its own. */
static bool is_same_but_wider(const char *target, const char *source)
{
    g_autofree char *plain = measure_without_modifier(source);

    return strcmp(target, plain) == 0 ||
           (g_str_has_prefix(target, "bit varying") && !is_array(target) &&
            (strcmp(plain, "bit") == 0 || strcmp(plain, "bit varying") == 0));
}

/* Measures the column, or its elements. False if its type is not understood. */
static bool measure(const struct target_column *target, const struct column *source,
                    struct extent *extent)
{
    const char *name = target->base_name;
    g_autofree char *element = g_strndup(name, strlen(name) - (is_array(name) ? strlen("[]") : 0));
    bool is_understood = measure_postgres_type(element, extent);

    extent->labels = target->labels;
    if (source->type == TYPE_TIME &&
        (strcmp(name, "interval") == 0 || g_str_has_prefix(name, "interval("))) {
        const char *modifier = strchr(name, '(');
        *extent = (struct extent){TYPE_TIME, .has_scale = modifier != NULL,
                                  .scale = modifier != NULL ? modifier[1] - '0' : 0};
        return true;
    }
    return is_understood || target->labels != NULL;
}

/* Elements are not checked, so they must all fit, or make the server fail. */
static bool holds_elements(const struct extent *elements, const struct column *source)
{
    return source->array_delimiter == ',' &&
           ((elements->type == TYPE_INTEGER && source->type == TYPE_INTEGER &&
             !elements->is_unsigned) ||
            (fit_is_certain(&source->extent, elements) &&
             !fit_needs_spelling(source->type, elements->type)));
}

bool column_match(struct target_column *target, const struct column *source)
{
    bool goes_by_name = source->is_native && !target->is_namesake;
    bool is_same = goes_by_name && (strcmp(target->type_name, source->type_name) == 0 ||
                                    strcmp(target->base_name, source->type_name) == 0);
    struct extent values = source->extent;
    struct extent room;

    target->spelling = source->type;
    if (is_same && !values.is_unsure)
        return true;

    bool is_understood = measure(target, source, &room);
    if (is_array(target->base_name) &&
        (is_same || (is_understood && holds_elements(&room, source))))
        return true;
    if (is_array(target->base_name) || !is_understood) {
        if (!is_same && !(goes_by_name && is_same_but_wider(target->base_name, source->type_name)))
            return false;
        room = (struct extent){.lacks = LACKS_NUL_CHARACTER};
    }
    /* Between like engines, text can hold whatever the server prints. */
    if (source->is_native &&
        (source->array_delimiter != 0 || (source->type == TYPE_BINARY && room.type == TYPE_TEXT)))
        values = (struct extent){.lacks = LACKS_NUL_CHARACTER | (values.lacks & LACKS_NULL)};
    if (!fit_is_possible(&values, &room) ||
        (source->array_delimiter != 0 && room.type != TYPE_TEXT))
        return false;
    room.lacks |= target->not_null ? LACKS_NULL : 0;
    target->spelling = room.type;
    target->needs_checks = !fit_is_certain(&values, &room);
    if (target->needs_checks)
        target->extent = room;
    return true;
}
