#include "connectors/mysql/source/unlogged.h"

#include "connectors/mysql/grants.h"
#include "connectors/mysql/source/server.h"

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

/* How a write may get to any table. */
enum detour {
    DETOUR_NONE,
    DETOUR_SEEN,   /* a view, a trigger or a function */
    DETOUR_UNSEEN, /* an account sees triggers only with the privilege for them */
};

/* These return an enum detour, or -1. */

static int detour_from(struct client *client, const struct table_name *table, struct error *error)
{
    if (server_owns_database(table->database) || server_table_is_ours(table->name))
        return DETOUR_NONE;

    int found = is_listed(client,
                          "SELECT table_schema db, table_name name FROM information_schema.views"
                          " UNION ALL SELECT event_object_schema, event_object_table"
                          " FROM information_schema.triggers",
                          table, error);
    if (found != 0)
        return found < 0 ? -1 : DETOUR_SEEN;

    int sees = grants_allow(client, "TRIGGER", table->database, table->name, error);
    return sees < 0 ? -1 : sees ? DETOUR_NONE : DETOUR_UNSEEN;
}

static int find_detour(struct client *client, const struct statement *write, struct error *error)
{
    int detour =
        write->kind == STATEMENT_WRITE && write->tables->len == 0 ? DETOUR_SEEN : DETOUR_NONE;

    for (guint i = 0; detour == DETOUR_NONE && i < write->calls->len; i++) {
        int found = is_listed(
            client, "SELECT routine_schema db, routine_name name FROM information_schema.routines",
            name_at(write->calls, i), error);
        detour = found < 0 ? -1 : found ? DETOUR_SEEN : DETOUR_NONE;
    }
    for (guint i = 0; detour == DETOUR_NONE && i < write->tables->len; i++)
        detour = detour_from(client, name_at(write->tables, i), error);
    return detour;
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

    struct client *client = tables->dictionary.client;
    int detour = find_detour(client, write, error);
    if (detour > DETOUR_NONE)
        describe(obstacle,
                 "a write that may reach captured tables through a trigger, a view or a function");
    if (detour == DETOUR_UNSEEN)
        error_hint(obstacle,
                   "if the tables that it writes, such as %s.%s, have no triggers, granting "
                   "TRIGGER on them to %s shows that, and the channel goes on. Otherwise set "
                   "binlog_format = ROW, for the server and every session",
                   name_at(write->tables, 0)->database, name_at(write->tables, 0)->name,
                   client->account);
    return MIN(detour, 0);
}

int unlogged_log(struct table_register *tables, const struct statement *write, struct error *error)
{
    int detour = find_detour(tables->dictionary.client, write, error);

    if (detour < 0 || (detour != DETOUR_NONE && register_gap_all(tables, error) != 0))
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
