#include "connectors/mysql/source/unlogged.h"

#include "connectors/mysql/grants.h"
#include "connectors/mysql/source/merge.h"
#include "connectors/mysql/source/server.h"
#include "connectors/mysql/source/verdicts.h"

#include <mysqld_error.h>

#define TABLES "SELECT table_schema db, table_name name FROM information_schema.tables"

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
struct detour {
    /* If these are set, it is only for want of this privilege that none can be ruled out. */
    const char *privilege;
    const struct table_name *table;
};

/* These return 1 if there may be a detour; 0; or -1. */

static int detour_unless_granted(struct client *client, const char *privilege,
                                 const struct table_name *table, struct detour *detour,
                                 struct error *error)
{
    int sees = grants_allow(client, privilege, table->database, table->name, error);

    if (sees == 0)
        *detour = (struct detour){privilege, table};
    return sees < 0 ? -1 : !sees;
}

/* An account sees triggers only with the privilege for them. */
static int detour_by_writing(struct client *client, const struct table_name *table,
                             struct detour *detour, struct error *error)
{
    if (server_owns_database(table->database) || server_table_is_ours(table->name))
        return 0;

    int found = is_listed(client,
                          "SELECT table_schema db, table_name name FROM information_schema.views"
                          " UNION ALL SELECT event_object_schema, event_object_table"
                          " FROM information_schema.triggers",
                          table, error);
    return found != 0 ? found : detour_unless_granted(client, "TRIGGER", table, detour, error);
}

/* A view may call a function. A name that the account would see, and does not, is no view's. */
static int detour_by_reading(struct client *client, const struct table_name *table,
                             struct detour *detour, struct error *error)
{
    if (server_owns_database(table->database))
        return 0;

    int found = is_listed(client, TABLES " WHERE table_type = 'VIEW'", table, error);
    if (found != 0)
        return found;
    found = is_listed(client, TABLES, table, error);
    if (found == 0)
        found = grants_allow(client, "TRIGGER", table->database, table->name, error);
    if (found != 0)
        return MIN(found, 0);
    return detour_unless_granted(client, "SELECT", table, detour, error);
}

/* The account may not see a stored function, so the server is asked whether the word is its own.
 * It then takes the call or faults its form. With no database selected, no stored one can run. */
static int detour_by_calling(struct client *client, const char *call, struct error *error)
{
    struct error refusal = {0};

    if (client_run(client, &refusal, "SELECT %s) LIMIT 0", call) == 0)
        return 0;
    switch (client->failure) {
    case ER_PARSE_ERROR:
    case ER_WRONG_PARAMCOUNT_TO_NATIVE_FCT:
    case ER_CANT_INITIALIZE_UDF:
        return 0;
    default:
        if (refusal.class == ERROR_CONFLICT)
            return 1;
        *error = refusal;
        return -1;
    }
}

static int find_detour(struct table_register *tables, const struct statement *write,
                       struct detour *detour, struct error *error)
{
    struct client *client = tables->dictionary.client;
    int found =
        write->calls_other_names || (write->kind == STATEMENT_WRITE && write->tables->len == 0);

    *detour = (struct detour){0};
    for (guint i = 0; found == 0 && i < write->calls->len; i++)
        found = detour_by_calling(client, write->calls->pdata[i], error);
    for (guint i = 0; found == 0 && i < write->tables->len; i++)
        found = detour_by_writing(client, name_at(write->tables, i), detour, error);
    for (guint i = 0; found == 0 && i < write->reads->len; i++)
        found = detour_by_reading(client, name_at(write->reads, i), detour, error);
    return found != 0 ? found : verdicts_note(tables, write, error);
}

/* Returns 1 or 0, or -1. A chosen name that no table has is that of a temporary one. */
static int is_captured(struct table_register *tables, const struct table_name *table,
                       struct error *error)
{
    if (!register_captures(tables, table->database, table->name))
        return 0;
    if (dictionary_get(&tables->dictionary, table->database, table->name) != NULL)
        return 1;
    return is_listed(tables->dictionary.client, TABLES " WHERE table_type <> 'VIEW'", table, error);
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
        if (captured == 0)
            captured = merge_may_reach_any(tables, table, error);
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
    struct detour detour;
    int found = find_detour(tables, write, &detour, error);
    if (found > 0)
        describe(obstacle,
                 "a write that may reach captured tables through a trigger, a view or a function");
    if (detour.table != NULL)
        error_hint(obstacle,
                   "if %s.%s is a plain table without triggers, granting %s on it to %s shows "
                   "that, and the channel goes on. Otherwise set binlog_format = ROW, for the "
                   "server and every session",
                   detour.table->database, detour.table->name, detour.privilege, client->account);
    return MIN(found, 0);
}

void unlogged_examine_ddl(struct table_register *tables, const struct statement_text *ddl,
                          struct error *obstacle)
{
    g_autofree char *name = verdicts_find_overturned(tables, ddl);

    if (name == NULL)
        return;

    g_autofree char *what =
        g_strdup_printf("an earlier write that uses %s, and may have reached captured tables "
                        "through a trigger or a view that this DDL removes,",
                        name);
    describe(obstacle, what);
}

int unlogged_log(struct table_register *tables, const struct statement *write, struct error *error)
{
    struct detour detour;
    int found = find_detour(tables, write, &detour, error);

    if (found < 0 || (found > 0 && register_gap_all(tables, error) != 0))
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
