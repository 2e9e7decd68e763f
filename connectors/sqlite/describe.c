/* A table's columns as they are now. */
#include "connectors/sqlite/target.h"

static const char columns_sql[] =
    "SELECT t.name, c.name, c.type, c.\"notnull\", c.pk FROM pragma_table_list(%Q) t,"
    " pragma_table_xinfo(t.name) c WHERE t.schema = %Q AND c.hidden = 0 ORDER BY c.cid";

enum {
    TABLE_NAME,
    NAME,
    TYPE_NAME,
    NOT_NULL,
    KEY_RANK
};

/* TYPE_COUNT if the declaration leaves it to each value. */
static enum value_type type_declared_by(const char *declared)
{
    enum affinity affinity = lite_affinity(declared, false);

    if (affinity == AFFINITY_TEXT || affinity == AFFINITY_REAL)
        return affinity == AFFINITY_TEXT ? TYPE_TEXT : TYPE_FLOAT;
    if (strcasestr(declared, "INT") != NULL)
        return TYPE_INTEGER;
    if (strcasestr(declared, "DEC") != NULL || strcasestr(declared, "NUM") != NULL)
        return TYPE_DECIMAL;
    return TYPE_COUNT;
}

int lite_describe_table(struct target *target, const char *namespace, const char *name,
                        struct schema **described, struct error *error)
{
    g_autoptr(GPtrArray) rows = lite_query(target->lite, error, columns_sql, name, namespace);

    *described = NULL;
    if (rows == NULL || rows->len == 0)
        return rows != NULL ? 0 : -1;

    struct schema *schema = schema_new("sqlite", namespace, ((GStrv)rows->pdata[0])[TABLE_NAME]);
    for (guint i = 0; i < rows->len; i++) {
        GStrv row = rows->pdata[i];
        enum value_type type = type_declared_by(row[TYPE_NAME]);
        struct column column = {
            g_strdup(row[NAME]), g_strdup(type != TYPE_COUNT ? row[TYPE_NAME] : ""),
            type != TYPE_COUNT ? type : TYPE_TEXT, .not_null = *row[NOT_NULL] == '1',
            .key_rank = (unsigned)strtoul(row[KEY_RANK], NULL, 10)};
        g_array_append_val(schema->columns, column);
    }
    *described = schema_seal(schema);
    return 0;
}
