/* The type that a created table has for a source's column. */
#include "connectors/mysql/target/target.h"

#include <inttypes.h>
#include <mysqld_error.h>

enum {
    MOST_DIGITS = 65,
    MYSQL_MOST_SCALE = 30,
    MARIADB_MOST_SCALE = 38,
    WIDEST_VARCHAR = 16383,
};

const char *exact_collation(const struct client *client)
{
    return client->is_mariadb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
}

/* Returns 1 or 0, or -1. information_schema does not list every name that a server knows. */
static int has_collation(struct target *target, const char *name, struct error *error)
{
    g_autofree char *charset = g_strndup(name, strcspn(name, "_"));
    g_autoptr(GString) sql = g_string_new("DO CONVERT('' USING ");
    void *known = NULL;

    if (g_hash_table_lookup_extended(target->collations, name, NULL, &known))
        return known != NULL;
    client_put_name(sql, charset);
    g_string_append(sql, ") COLLATE ");
    client_put_name(sql, name);

    bool has_it = client_run(target->client, error, "%s", sql->str) == 0;
    if (!has_it && target->client->failure != ER_UNKNOWN_COLLATION &&
        target->client->failure != ER_UNKNOWN_CHARACTER_SET)
        return -1;
    g_hash_table_insert(target->collations, g_strdup(name), has_it ? target : NULL);
    return has_it;
}

static int choose_collation(struct target *target, const char *wanted, struct column_type *type,
                            struct error *error)
{
    g_autofree char *binary = g_strdup_printf("%.*s_nopad_bin", (int)strcspn(wanted, "_"), wanted);
    const char *const candidates[] = {wanted, binary};

    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        int has_it = has_collation(target, candidates[i], error);
        if (has_it != 0) {
            type->collation = g_strdup(candidates[i]);
            return has_it < 0 ? -1 : 0;
        }
    }
    type->collation = g_strdup(exact_collation(target->client));
    return 0;
}

static int most_scale(const struct client *client)
{
    return client->is_mariadb ? MARIADB_MOST_SCALE : MYSQL_MOST_SCALE;
}

/* MariaDB's json is only a longtext with a check, which refuses deep documents. */
static bool has_type(const struct client *client, enum field_type type, const struct extent *extent)
{
    switch (type) {
    case FIELD_DECIMAL:
        return extent->scale <= most_scale(client);
    case FIELD_JSON:
        return !client->is_mariadb;
    case FIELD_VECTOR:
        return client->version >= (client->is_mariadb ? 110700 : 90000);
    case FIELD_UUID:
        return client->is_mariadb && client->version >= 100700;
    case FIELD_INET4:
        return client->is_mariadb && client->version >= 101000;
    case FIELD_INET6:
        return client->is_mariadb;
    default:
        return true;
    }
}

/* A ? that the source shows in a label may stand for an emoji. */
static bool has_doubtful_labels(const struct column *column)
{
    g_autofree char *shown = field_type_as_shown(column->type_name);

    return strchr(shown, '?') != NULL && !(column->extent.lacks & LACKS_ASTRAL_CHARACTERS);
}

static int keep_type(struct target *target, const struct column *column, enum field_type native,
                     struct column_type *type, struct error *error)
{
    type->name = g_strdup(column->type_name);
    type->is_string = native >= FIELD_CHAR && native <= FIELD_LONGBLOB;
    if (native == FIELD_CHAR || native == FIELD_VARCHAR)
        type->width = MAX(column->extent.characters, 1);
    if (native == FIELD_BINARY || native == FIELD_VARBINARY)
        type->width = MAX(column->extent.bytes, 1);
    if (column->type != TYPE_TEXT || native >= FIELD_UUID)
        return 0;
    return choose_collation(
        target, column->collation != NULL ? column->collation : exact_collation(target->client),
        type, error);
}

static char *integer_name(const struct extent *extent)
{
    static const char *const by_bytes[] = {"tinyint", "smallint", "mediumint", "int", "bigint"};

    if (extent->bits == 0)
        return NULL;
    return g_strconcat(by_bytes[MIN((extent->bits - 1) / 8, G_N_ELEMENTS(by_bytes) - 1)],
                       extent->is_unsigned ? " unsigned" : "", NULL);
}

/* PostgreSQL's scale may be negative, or greater than the number of digits. */
static char *decimal_name(const struct client *client, const struct extent *extent)
{
    int scale = MAX(extent->scale, 0);
    int digits = MAX((int)extent->digits - extent->scale, 0) + scale;

    if (extent->digits == 0 || !extent->has_scale || digits > MOST_DIGITS ||
        scale > most_scale(client))
        return NULL;
    return g_strdup_printf("decimal(%d,%d)", digits, scale);
}

/* NULL where only a string holds every value. */
static char *name_by_extent(const struct client *client, const struct extent *extent)
{
    switch (extent->type) {
    case TYPE_BOOLEAN:
        return g_strdup("tinyint(1)");
    case TYPE_INTEGER:
        return integer_name(extent);
    case TYPE_FLOAT:
        return g_strdup(extent->bits == 32 ? "float" : "double");
    case TYPE_DECIMAL:
        return decimal_name(client, extent);
    case TYPE_DATE:
        return g_strdup("date");
    case TYPE_TIME:
        return g_strdup("time(6)");
    case TYPE_DATETIME:
    case TYPE_INSTANT:
        return g_strdup("datetime(6)");
    default:
        return NULL;
    }
}

static void choose_string(const struct client *client, const struct extent *extent,
                          struct column_type *type)
{
    bool is_binary = extent->type == TYPE_BINARY;
    uint64_t width = extent->characters > 0 ? extent->characters : extent->bytes;

    type->is_string = true;
    type->collation = is_binary ? NULL : g_strdup(exact_collation(client));
    if (width == 0 || width > WIDEST_VARCHAR || (!is_binary && extent->type != TYPE_TEXT)) {
        column_type_lengthen(type);
        return;
    }
    type->width = width;
    type->name = g_strdup_printf("%s(%" PRIu64 ")", is_binary ? "varbinary" : "varchar", width);
}

int column_type_choose(struct target *target, const struct column *column, struct column_type *type,
                       struct error *error)
{
    struct slice name = {column->type_name, strcspn(column->type_name, "( ")};
    enum field_type native;

    *type = (struct column_type){0};
    if (column->is_native && field_type_by_name(name, &native) &&
        has_type(target->client, native, &column->extent) && !has_doubtful_labels(column))
        return keep_type(target, column, native, type, error);
    type->name = name_by_extent(target->client, &column->extent);
    if (type->name == NULL)
        choose_string(target->client, &column->extent, type);
    return 0;
}

void column_type_lengthen(struct column_type *type)
{
    g_free(type->name);
    type->name = g_strdup(type->collation != NULL ? "longtext" : "longblob");
    type->width = 0;
}

void column_type_put(const struct column_type *type, GString *sql)
{
    g_string_append(sql, type->name);
    if (type->collation == NULL)
        return;
    g_string_append(sql, " COLLATE ");
    client_put_name(sql, type->collation);
}

void column_type_clear(void *data)
{
    struct column_type *type = data;

    g_free(type->name);
    g_free(type->collation);
}
