#include "connectors/sqlite/counter.h"

#include "connectors/sqlite/database.h"

static bool counts(struct lite *lite, const struct schema *table, const struct column *column)
{
    int is_automatic = 0;

    return sqlite3_table_column_metadata(lite->handle, "main", table->name, column->name, NULL,
                                         NULL, NULL, NULL, &is_automatic) == SQLITE_OK &&
           is_automatic;
}

static int list(struct task *task, const struct config *connection, const GPtrArray *tables,
                GPtrArray *counters, struct error *error)
{
    struct lite *lite = lite_open(task, connection, false, error);

    if (lite == NULL)
        return -1;

    /* Reads the schema, so that a failure below means only that there is no such column. */
    int result = lite_run(lite, "BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1", NULL, error);
    for (guint i = 0; result == 0 && i < tables->len; i++) {
        const struct schema *table = tables->pdata[i];
        for (guint place = 0; place < table->columns->len; place++) {
            if (counts(lite, table, schema_column(table, place)))
                counters_add(counters, table, schema_column(table, place));
        }
    }
    lite_close(lite);
    return result;
}

/* SQLite itself goes past the table's rows. A table that never had one has no counter yet. */
static void put_advance(const struct counter *counter, GString *sql)
{
    const char *table = counter->table->name;
    char *statements = sqlite3_mprintf(
        "INSERT INTO sqlite_sequence SELECT name, 0 FROM sqlite_schema WHERE type = 'table'"
        " AND name = %Q COLLATE NOCASE AND name NOT IN (SELECT name FROM sqlite_sequence);"
        "UPDATE sqlite_sequence SET seq = max(seq, CAST(%Q AS INTEGER))"
        " WHERE name = %Q COLLATE NOCASE;",
        table, counter->last != NULL ? counter->last : "0", table);

    g_string_append(sql, statements);
    sqlite3_free(statements);
}

static int advance(struct task *task, const struct config *connection, const GPtrArray *counters,
                   struct error *error)
{
    g_autoptr(GString) sql = g_string_new("BEGIN IMMEDIATE;");
    struct lite *lite = lite_open(task, connection, false, error);

    if (lite == NULL)
        return -1;
    for (guint i = 0; i < counters->len; i++)
        put_advance(counters->pdata[i], sql);
    g_string_append(sql, "COMMIT");

    int result = lite_start_writing(lite, error) == 0 ? lite_run(lite, sql->str, NULL, error) : -1;
    lite_close(lite);
    return result;
}

const struct counter_ops lite_counter_ops = {.list = list, .advance = advance};
