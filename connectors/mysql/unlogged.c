#include "connectors/mysql/unlogged.h"

#include "connectors/mysql/server.h"

static const struct table_name *name_at(const GArray *names, guint index)
{
    return &g_array_index(names, struct table_name, index);
}

/* Returns 1 if one of the views of information_schema has the name; 0; or -1. */
static int is_listed(struct client *client, const char *lists, const struct table_name *name,
                     struct error *error)
{
    g_autofree char *database = client_literal(name->database);
    g_autofree char *literal = client_literal(name->name);
    g_autoptr(MYSQL_RES) found =
        client_query(client, error, "SELECT 1 FROM (%s) listed WHERE db = %s AND name = %s", lists,
                     database, literal);

    return found != NULL ? mysql_num_rows(found) > 0 : -1;
}

static bool holds_captured(const struct table_register *tables, const char *database)
{
    g_autoptr(GPtrArray) captured = catalog_captured(tables->output.catalog);

    for (guint i = 0; i < captured->len; i++) {
        if (strcmp(((struct schema *)captured->pdata[i])->namespace, database) == 0)
            return true;
    }
    return false;
}

/* An account sees triggers only with the privilege for them. Without it, a table is taken to have
 * some if it shares its database with a captured one. */
static int leads_on(struct table_register *tables, const struct table_name *table,
                    struct error *error)
{
    struct client *client = tables->dictionary.client;

    if (server_owns_database(table->database))
        return 0;

    int found = is_listed(client,
                          "SELECT table_schema db, table_name name FROM information_schema.views"
                          " UNION ALL SELECT event_object_schema, event_object_table"
                          " FROM information_schema.triggers",
                          table, error);
    if (found != 0 || !holds_captured(tables, table->database))
        return found;

    int sees_triggers = server_grants(client, "TRIGGER", table->database, error);
    return sees_triggers < 0 ? -1 : !sees_triggers;
}

/* Returns 1 if a view, a trigger or a function may carry the write to any table; 0; or -1. */
static int may_reach_all(struct table_register *tables, const struct statement *write,
                         struct error *error)
{
    int may = write->kind == STATEMENT_WRITE && write->tables->len == 0;

    for (guint i = 0; may == 0 && i < write->tables->len; i++)
        may = leads_on(tables, name_at(write->tables, i), error);
    for (guint i = 0; may == 0 && i < write->calls->len; i++)
        may = is_listed(
            tables->dictionary.client,
            "SELECT routine_schema db, routine_name name FROM information_schema.routines",
            name_at(write->calls, i), error);
    return may;
}

/* Returns 1 or 0, or -1. A chosen name that no table has is that of a temporary one. */
static int is_captured(struct table_register *tables, const struct table_name *table,
                       struct error *error)
{
    if (!register_captures(tables, table->database, table->name))
        return 0;
    if (dictionary_get(&tables->dictionary, table->database, table->name) != NULL)
        return 1;
    return is_listed(tables->dictionary.client,
                     "SELECT table_schema db, table_name name FROM information_schema.tables"
                     " WHERE table_type <> 'VIEW'",
                     table, error);
}

static void describe(struct error *obstacle, const char *what)
{
    error_set(obstacle, EINVAL, "%s was logged as a statement, without its rows", what);
    error_hint(obstacle, "set binlog_format = ROW, for the server and every session");
}

int unlogged_examine(struct table_register *tables, const struct statement *write,
                     struct error *obstacle, struct error *error)
{
    obstacle->code = 0;
    for (guint i = 0; i < write->tables->len; i++) {
        const struct table_name *table = name_at(write->tables, i);
        int captured = is_captured(tables, table, error);
        if (captured < 0)
            return -1;
        if (captured ||
            dictionary_cascades_from(&tables->dictionary, table->database, table->name)) {
            g_autofree char *what =
                g_strdup_printf("a write to %s.%s", table->database, table->name);
            describe(obstacle, what);
            return 0;
        }
    }

    int may = may_reach_all(tables, write, error);
    if (may > 0)
        describe(obstacle,
                 "a write that may reach captured tables through a trigger, a view or a function");
    return MIN(may, 0);
}

int unlogged_log(struct table_register *tables, const struct statement *write, struct error *error)
{
    int may = may_reach_all(tables, write, error);

    if (may < 0 || (may > 0 && register_gap_all(tables, error) != 0))
        return -1;
    for (guint i = 0; i < write->tables->len; i++) {
        const struct table_name *table = name_at(write->tables, i);
        int captured = is_captured(tables, table, error);
        if (captured < 0 ||
            (captured && register_gap(tables, table->database, table->name, error) != 0) ||
            register_gap_below(tables, table->database, table->name, error) != 0)
            return -1;
    }
    return 0;
}
