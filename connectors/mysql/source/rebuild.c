#include "connectors/mysql/source/rebuild.h"

enum {
    MARIADB_STATEMENT_TIMEOUT = 1969
};

/* The channel waits meanwhile, so the server gets five seconds. Returns 1 unless it finds that
 * there is none; 0; or -1. */
static int may_have_row(struct client *client, const struct table_name *table,
                        const char *condition, struct error *error)
{
    g_autofree char *name = client_table_name(table->database, table->name);
    struct error refusal = {0};
    g_autoptr(MYSQL_RES) rows =
        client_query(client, &refusal, "%s 1 FROM %s WHERE %s LIMIT 1",
                     client->is_mariadb ? "SET STATEMENT max_statement_time = 5 FOR SELECT"
                                        : "SELECT /*+ MAX_EXECUTION_TIME(5000) */",
                     name, condition);

    if (rows != NULL)
        return mysql_num_rows(rows) > 0;
    if (refusal.class != ERROR_FATAL || client->failure == MARIADB_STATEMENT_TIMEOUT)
        return 1;
    *error = refusal;
    return -1;
}

/* MySQL logs the zone only if the statement has used it, as a copy does. A date that became zero
 * is so still, or a later event sets it right. MySQL's OPTIMIZE is never strict. */
static int may_have_altered(struct client *client, const struct query *query,
                            const struct table_name *table, const GArray *fields,
                            struct error *error)
{
    bool zeroes_dates = query->text.zeroes_dates ||
                        (query->statement.kind == STATEMENT_OPTIMIZE && !client->is_mariadb);
    g_autoptr(GString) is_zero = g_string_new(NULL);

    for (guint i = 0; i < fields->len; i++) {
        const struct field *field = fields_at(fields, i);
        if (field->type == FIELD_TIMESTAMP && query->text.shifts_instants)
            return 1;
        if (zeroes_dates && (field->type == FIELD_DATE || field->type == FIELD_DATETIME)) {
            client_put_name(g_string_append(is_zero, is_zero->len > 0 ? " OR " : ""), field->name);
            g_string_append(is_zero, " = 0");
        }
    }
    return is_zero->len > 0 ? may_have_row(client, table, is_zero->str, error) : 0;
}

int rebuild_check(struct table_register *tables, const struct query *query,
                  const struct table_name *table, struct error *error)
{
    const struct known_table *known =
        dictionary_get(&tables->dictionary, table->database, table->name);

    if (known == NULL || query->statement.is_in_place ||
        !register_captures(tables, table->database, table->name))
        return 0;

    int found =
        may_have_altered(tables->dictionary.client, query, table, known->definition->fields, error);
    return found > 0 ? register_gap(tables, table->database, table->name, error) : found;
}
