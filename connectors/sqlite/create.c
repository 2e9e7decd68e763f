/* Creating missing tables. SQLite cannot add a key later, so a table has it from the start. */
#include "connectors/sqlite/target.h"

int lite_create_position_tables(struct target *target, struct error *error)
{
    return lite_run(
        target->lite,
        "CREATE TABLE IF NOT EXISTS \"" POSITION_TABLE "\" (thread_id INTEGER NOT NULL,"
        " source_id TEXT NOT NULL PRIMARY KEY, trx_id INTEGER NOT NULL, internal_id TEXT);"
        "CREATE TABLE IF NOT EXISTS \"" COPY_STATE_TABLE "\" (source_id TEXT NOT NULL,"
        " table_schema TEXT NOT NULL, table_name TEXT NOT NULL, log_id TEXT NOT NULL,"
        " trx_id INTEGER NOT NULL, internal_id TEXT NOT NULL,"
        " PRIMARY KEY (table_schema, table_name, source_id))",
        NULL, error);
}

int lite_check_creatable(struct target *target G_GNUC_UNUSED, const struct schema *schema,
                         const char *trail G_GNUC_UNUSED, struct error *error)
{
    if (schema->columns->len == 0) {
        error_set(error, EINVAL, "%s has no columns, which SQLite does not allow", schema->label);
        error_hint(error, "exclude the table in the applier's config");
    } else if (g_ascii_strncasecmp(schema->name, "sqlite_", strlen("sqlite_")) == 0) {
        error_set(error, EINVAL, "%s has a name that SQLite keeps for itself", schema->label);
        error_hint(error, "give it another with a `rename` rule in the applier's config");
    } else {
        return 0;
    }
    return error_as_conflict(error);
}

void lite_put_key(const struct schema *schema, GString *sql)
{
    const char *separator = ", PRIMARY KEY (";

    for (guint rank = 1, found = 1; found > 0; rank++) {
        found = 0;
        for (guint i = 0; i < schema->columns->len; i++) {
            found += schema_column(schema, i)->key_rank > rank;
            if (schema_column(schema, i)->key_rank != rank)
                continue;
            lite_put_name(schema_column(schema, i)->name, g_string_append(sql, separator));
            separator = ", ";
        }
    }
    g_string_append_c(sql, ')');
}

int lite_create_table(struct target *target, const struct schema *schema, struct error *error)
{
    g_autoptr(GString) sql = g_string_new("CREATE TABLE ");

    lite_put_name(schema->name, sql);
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        const char *type = lite_type_to_create(column);
        lite_put_name(column->name, g_string_append(sql, i == 0 ? " (" : ", "));
        g_string_append_printf(sql, "%s%s%s", *type != '\0' ? " " : "", type,
                               column->not_null || column->key_rank > 0 ? " NOT NULL" : "");
    }
    if (schema->has_key)
        lite_put_key(schema, sql);
    if (lite_run(target->lite, g_string_append_c(sql, ')')->str, NULL, error) != 0)
        return error_wrap(error, "cannot create it on the target");
    return 0;
}

/* Indexes share their names with tables, and keep them when a table is renamed. */
int lite_create_indexes(struct target *target, const struct schema *schema, struct error *error)
{
    for (guint i = 0; i < schema->columns->len; i++) {
        const struct column *column = schema_column(schema, i);
        if (!column->wants_index)
            continue;
        g_autoptr(GPtrArray) none =
            lite_query(target->lite, error, "CREATE INDEX \"cdcfs_%w_%w_%08x\" ON \"%w\" (\"%w\")",
                       schema->name, column->name, g_random_int(), schema->name, column->name);
        if (none == NULL)
            return -1;
    }
    return 0;
}
