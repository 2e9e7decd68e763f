#include "connectors/sqlite/read.h"

#include "connectors/sqlite/target.h"
#include "core/rules/canonical.h"
#include "core/rules/normal.h"

/* The query is what takes the snapshot. */
int lite_start_reading(struct target *target, struct error *error)
{
    return lite_run(target->lite, "BEGIN; SELECT 1 FROM sqlite_master LIMIT 1", NULL, error);
}

/* A column may hold a value of any class. Text that is not UTF-8 is taken for a blob. */
static struct value text_of(struct stored stored, GString *text)
{
    static const struct column as_text = {.type_name = "text", .type = TYPE_TEXT};
    static const struct column as_binary = {.type_name = "blob", .type = TYPE_BINARY};
    struct expression_outcome outcome = {OUTCOME_TEXT, .bytes = stored.bytes};
    struct error unfit;

    if (stored.class == SQLITE_NULL)
        return (struct value){.kind = VALUE_NULL};
    if (stored.class == SQLITE_INTEGER)
        outcome = (struct expression_outcome){OUTCOME_INTEGER, .integer = stored.integer};
    else if (stored.class == SQLITE_FLOAT)
        outcome = (struct expression_outcome){OUTCOME_FLOAT, .real = stored.real};
    else if (outcome.bytes.length == 0)
        outcome.bytes.data = "";
    if (stored.class == SQLITE_BLOB || canonical_put(NULL, &as_text, &outcome, text, &unfit) != 0) {
        outcome.kind = OUTCOME_BLOB;
        canonical_put(NULL, &as_binary, &outcome, g_string_truncate(text, 0), &unfit);
    }
    return (struct value){VALUE_TEXT, slice_of(text)};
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
