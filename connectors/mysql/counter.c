#include "connectors/mysql/counter.h"

#include "connectors/mysql/source/estimate.h"
#include "connectors/mysql/target/target.h"

#include <mysqld_error.h>

/* Takes the literals of a database and a table. */
#define NEXT_SQL                                                                                   \
    "(SELECT max(auto_increment) FROM information_schema.tables"                                   \
    " WHERE table_schema = %s AND table_name = %s)"

static int list_one(struct client *client, const struct schema *table, GPtrArray *counters,
                    struct error *error)
{
    g_autofree char *name = client_table_name(table->namespace, table->name);
    g_autoptr(MYSQL_RES) found = client_query(
        client, error, "SHOW COLUMNS FROM %s WHERE extra LIKE '%%auto_increment%%'", name);

    if (found == NULL)
        return client->failure == ER_NO_SUCH_TABLE ? 0 : -1;

    MYSQL_ROW row = mysql_fetch_row(found);
    for (guint i = 0; row != NULL && i < table->columns->len; i++) {
        if (g_ascii_strcasecmp(schema_column(table, i)->name, row[0]) == 0)
            counters_add(counters, table, schema_column(table, i));
    }
    return 0;
}

static int list(struct task *task, const struct config *connection, const GPtrArray *tables,
                GPtrArray *counters, struct error *error)
{
    g_autoptr(client_t) client = client_open(task, connection, CLIENT_BRIEF, error);

    for (guint i = 0; client != NULL && i < tables->len; i++) {
        if (list_one(client, tables->pdata[i], counters, error) != 0)
            return -1;
    }
    return client != NULL ? 0 : -1;
}

static char *next_sql(const struct schema *table)
{
    g_autofree char *database = client_literal(table->namespace);
    g_autofree char *name = client_literal(table->name);

    return g_strdup_printf(NEXT_SQL, database, name);
}

static int read_last(struct task *task, const struct config *connection, const GPtrArray *counters,
                     struct error *error)
{
    g_autoptr(client_t) client = server_open_for_statistics(task, connection, CLIENT_BRIEF, error);

    for (guint i = 0; client != NULL && i < counters->len; i++) {
        struct counter *counter = counters->pdata[i];
        g_autofree char *next = next_sql(counter->table);
        g_autoptr(MYSQL_RES) last =
            client_query(client, error, "SELECT cast(%s AS decimal(30)) - 1", next);
        if (last == NULL)
            return -1;
        counter->last = g_strdup(mysql_fetch_row(last)[0]);
    }
    return client != NULL ? 0 : -1;
}

/* ALTER TABLE would also move a counter back. */
static int advance_one(struct client *client, const struct counter *counter, struct error *error)
{
    const struct schema *table = counter->table;
    g_autofree char *name = client_table_name(table->namespace, table->name);
    g_autofree char *last = client_literal(counter->last != NULL ? counter->last : "0");
    g_autofree char *next = next_sql(table);
    g_autoptr(GString) column = g_string_new(NULL);

    client_put_name(column, counter->column->name);

    g_autoptr(MYSQL_RES) due =
        client_query(client, error,
                     "SELECT wanted FROM (SELECT 1 + greatest(cast(%s AS decimal(30)),"
                     " cast(coalesce(max(%s), 0) AS decimal(30))) AS wanted FROM %s) t"
                     " WHERE wanted > coalesce(%s, 1)",
                     last, column->str, name, next);
    MYSQL_ROW wanted = due != NULL ? mysql_fetch_row(due) : NULL;
    if (wanted == NULL)
        return due != NULL ? 0 : -1;
    if (grants_require(client, table->namespace, table->name, "ALTER", error) != 0)
        return -1;
    if (client_run(client, error, "ALTER TABLE %s AUTO_INCREMENT = %s", name, wanted[0]) == 0)
        return 0;
    if (client->failure == ER_LOCK_WAIT_TIMEOUT)
        error_hint(error, "end the transactions that have the table open, and try again");
    return error_wrap(error, "%s", table->label);
}

/* The lock keeps two appliers from undoing each other's move. A waiting ALTER TABLE keeps all
 * others from the table, and so must not wait long. */
static int advance(struct task *task, const struct config *connection, const GPtrArray *counters,
                   struct error *error)
{
    g_autoptr(client_t) client =
        server_open_for_statistics(task, connection, CLIENT_PATIENT, error);

    if (client == NULL ||
        client_run(client, error,
                   "DO get_lock('cdcfs counters', 31536000); SET lock_wait_timeout = 10") != 0)
        return -1;
    for (guint i = 0; i < counters->len; i++) {
        if (advance_one(client, counters->pdata[i], error) != 0)
            return -1;
    }
    return 0;
}

const struct counter_ops server_counter_ops = {list, read_last, advance};
