#include "connectors/postgres/read.h"

#include "connectors/postgres/target.h"

enum {
    CHUNK_SIZE = 64 << 10
};

/* The query is what takes the snapshot. */
int postgres_start_reading(struct target *target, struct error *error)
{
    return link_run(target->link, error, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT");
}

/* A real is printed with too few digits for a double, and an interval not as a time. */
static void put_expression(const struct column *source, const struct target_column *column,
                           GString *sql)
{
    const char *name = column->name;

    if (source->extent.bits != 32 && strcmp(column->cast, "real") == 0)
        g_string_append_printf(sql, "%s::float8", name);
    else if (source->type == TYPE_TIME && strcmp(column->cast, "interval") == 0)
        g_string_append_printf(sql,
                               "CASE WHEN %s < '0' THEN '-' ELSE '' END || to_char(abs(extract("
                               "epoch FROM %s)) * interval '1 second', 'HH24:MI:SS.US')",
                               name, name);
    else
        g_string_append(sql, name);
}

static int start_copy(struct link *link, const struct postgres_table *table, const char *condition,
                      bool locks, struct error *error)
{
    const struct schema *schema = table->table.schema;
    g_autoptr(GString) columns = g_string_new(NULL);

    for (guint i = 0; i < schema->columns->len; i++)
        put_expression(schema_column(schema, i), target_column(table, i),
                       g_string_append(columns, i > 0 ? ", " : ""));
    return link_run(link, error, "COPY (SELECT %s FROM %s%s WHERE %s%s) TO STDOUT", columns->str,
                    table->only, table->name, condition != NULL ? condition : "true",
                    locks ? " FOR UPDATE" : "");
}

/* Returns 1 if there may be more, 0 at the end, or -1. */
static int read_chunk(struct link *link, GString *lines, struct error *error)
{
    while (lines->len < CHUNK_SIZE) {
        char *line;
        int length = PQgetCopyData(link->connection, &line, true);
        if (length == -1) {
            g_autoptr(PGresult) end = link_collect(link, error);
            return end != NULL ? 0 : -1;
        }
        if (length > 0) {
            bytes_put(lines, line, (size_t)length);
            PQfreemem(line);
        } else if ((length == 0 ? link_await_input(link, error) : link_fail(link, NULL, error)) <
                   0) {
            error->class = ERROR_FATAL;
            return -1;
        }
    }
    return 1;
}

int postgres_read_rows(struct target *target, struct target_table *table, const char *condition,
                       bool locks, int (*take)(void *data, struct slice row, struct error *error),
                       void *data, struct error *error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    int more =
        start_copy(target->link, postgres_table(table), condition, locks, error) == 0 ? 1 : -1;

    while (more > 0) {
        more = read_chunk(target->link, g_string_truncate(lines, 0), error);
        if (more >= 0 && target_pass_lines(table->schema, slice_of(lines), take, data, error) != 0)
            return -1;
    }
    return more;
}

bool postgres_holds_json(const struct target_table *table, size_t column)
{
    return target_column((const struct postgres_table *)table, (guint)column)->spelling ==
           TYPE_JSON;
}
