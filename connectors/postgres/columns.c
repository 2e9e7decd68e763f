#include "connectors/postgres/columns.h"

char *columns_list(const struct link *link, const struct schema *schema)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < schema->columns->len; i++) {
        g_autofree char *name = link_identifier(link, schema_column(schema, i)->name);
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", name);
    }
    return g_string_free(list, FALSE);
}

/* A type's name, taken apart: `timestamp(3) with time zone[]`. */
struct type_name {
    GString *plain;
    bool is_array;
    bool has_modifier;
    long digits_after_point;
};

static struct type_name take_apart(const char *name)
{
    struct type_name type = {g_string_new(name), g_str_has_suffix(name, "[]"), false, LONG_MAX};
    const char *open = strchr(name, '(');
    const char *close = open != NULL ? strchr(open, ')') : NULL;

    g_string_truncate(type.plain, type.plain->len - (type.is_array ? strlen("[]") : 0));
    if (close != NULL) {
        const char *comma = memchr(open, ',', (size_t)(close - open));
        type.has_modifier = true;
        type.digits_after_point = strtol((comma != NULL ? comma : open) + 1, NULL, 10);
        g_string_erase(type.plain, open - name, close + 1 - open);
    }
    return type;
}

static bool is_among(const char *name, const char *names)
{
    g_auto(GStrv) list = g_strsplit(names != NULL ? names : "", ",", -1);

    return g_strv_contains((const char *const *)list, name);
}

static bool keeps_digits(const struct type_name *target, const struct type_name *source,
                         enum value_type type)
{
    enum {
        MICROSECONDS = 6
    };
    long needed = type == TYPE_INTEGER ? 0 : source->digits_after_point;

    return target->digits_after_point >=
           (type == TYPE_DECIMAL ? needed : MIN(needed, MICROSECONDS));
}

unsigned column_length_limit(const struct target_column *target, const struct column *source)
{
    static const char varchar[] = "character varying(";

    if (!g_str_has_prefix(target->base_name, varchar) ||
        strcmp(target->type_name, source->type_name) == 0)
        return 0;

    unsigned long limit = strtoul(target->base_name + strlen(varchar), NULL, 10);
    bool is_wider = g_str_has_prefix(source->type_name, varchar) &&
                    strtoul(source->type_name + strlen(varchar), NULL, 10) <= limit;
    return is_wider ? 0 : (unsigned)limit;
}

bool column_holds(const struct target_column *target, const struct column *source)
{
    static const char *const exact_types[TYPE_COUNT] = {
        [TYPE_BOOLEAN] = "boolean",
        [TYPE_INTEGER] = "smallint,integer,bigint,numeric",
        [TYPE_FLOAT] = "double precision",
        [TYPE_DECIMAL] = "numeric",
        [TYPE_MONEY] = "money",
        [TYPE_BINARY] = "bytea",
        [TYPE_JSON] = "json",
        [TYPE_DATE] = "date",
        [TYPE_TIME] = "time without time zone",
        [TYPE_TIME_TZ] = "time with time zone",
        [TYPE_DATETIME] = "timestamp without time zone",
        [TYPE_INSTANT] = "timestamp with time zone",
    };
    struct type_name to = take_apart(target->base_name);
    struct type_name from = take_apart(source->type_name);
    g_autoptr(GString) to_plain = to.plain;
    g_autoptr(GString) from_plain = from.plain;

    if (strcmp(target->type_name, source->type_name) == 0 ||
        strcmp(target->base_name, source->type_name) == 0)
        return true;
    if (target->is_enum || is_among(to_plain->str, "text,character varying,bit varying"))
        return !to.is_array ||
               (source->array_delimiter == ',' && column_length_limit(target, source) == 0);
    if (to.is_array != (source->array_delimiter != 0))
        return false;
    if (is_among(to_plain->str, exact_types[source->type]))
        return keeps_digits(&to, &from, source->type);
    return g_string_equal(to_plain, from_plain) &&
           (!to.has_modifier || strcmp(to_plain->str, "character") == 0);
}
