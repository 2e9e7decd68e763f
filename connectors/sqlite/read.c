#include "connectors/sqlite/read.h"

#include "connectors/sqlite/target.h"
#include "core/rules/normal.h"

/* The query is what takes the snapshot. */
int lite_start_reading(struct target *target, struct error *error)
{
    return lite_run(target->lite, "BEGIN; SELECT 1 FROM sqlite_master LIMIT 1", NULL, error);
}

static struct value text_of(struct stored stored, GString *text)
{
    struct datum value = lite_datum(stored, text);

    return (struct value){value.data != NULL ? VALUE_TEXT : VALUE_NULL, datum_text(&value)};
}

static sqlite3_stmt *prepare(struct target *target, const struct schema *schema,
                             const char *condition, struct error *error)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");

    for (guint i = 0; i < schema->columns->len; i++)
        lite_put_name(schema_column(schema, i)->name, g_string_append(sql, i > 0 ? ", " : ""));
    lite_put_name(schema->name, g_string_append(sql, " FROM "));
    if (condition != NULL)
        g_string_append(g_string_append(sql, " WHERE "), condition);
    return lite_prepare(target->lite, sql->str, error);
}

/* A transaction that writes has locked the whole file. */
int lite_read_rows(struct target *target, struct target_table *table, const char *condition,
                   bool locks G_GNUC_UNUSED,
                   int (*take)(void *data, struct slice row, struct error *error), void *data,
                   struct error *error)
{
    const struct schema *schema = table->schema;
    g_autoptr(sqlite3_stmt) statement = prepare(target, schema, condition, error);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) row = g_string_new(NULL);
    int more = -1;

    while (statement != NULL && (more = lite_step(target->lite, statement, error)) > 0) {
        g_string_truncate(row, 0);
        for (guint i = 0; i < schema->columns->len; i++)
            normal_put_canonical(
                schema_column(schema, i),
                text_of(lite_stored_in(statement, (int)i), g_string_truncate(text, 0)), row);
        if (take(data, slice_of(row), error) != 0) {
            error->class = ERROR_FATAL;
            return -1;
        }
    }
    return more;
}
