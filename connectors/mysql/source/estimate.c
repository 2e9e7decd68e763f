#include "connectors/mysql/source/estimate.h"

struct client *server_open_for_statistics(struct task *task, const struct config *connection,
                                          enum client_patience patience, struct error *error)
{
    g_autoptr(client_t) client = client_open(task, connection, patience, error);

    if (client == NULL ||
        (!client->is_mariadb &&
         client_run(client, error, "SET information_schema_stats_expiry = 0") != 0))
        return NULL;
    return g_steal_pointer(&client);
}

static void free_list(void *list)
{
    g_string_free(list, TRUE);
}

/* Maps each database to a list of its tables' literals. */
static GHashTable *list_by_database(const GPtrArray *schemas)
{
    GHashTable *lists = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_list);

    for (guint i = 0; i < schemas->len; i++) {
        const struct schema *schema = schemas->pdata[i];
        GString *list = g_hash_table_lookup(lists, schema->namespace);
        if (list == NULL)
            g_hash_table_insert(lists, schema->namespace, list = g_string_new(NULL));
        else
            g_string_append_c(list, ',');
        client_put_text(list, slice_of_text(schema->name));
    }
    return lists;
}

/* MariaDB looks at every database unless it is given just one. */
int server_estimate_rows(struct task *task, const struct config *connection,
                         const GPtrArray *schemas, uint64_t *rows, struct error *error)
{
    g_autoptr(client_t) client = server_open_for_statistics(task, connection, CLIENT_BRIEF, error);
    g_autoptr(GHashTable) lists = list_by_database(schemas);
    GHashTableIter each;
    uint64_t total = 0;

    if (client == NULL)
        return -1;
    g_hash_table_iter_init(&each, lists);
    for (void *database, *list; g_hash_table_iter_next(&each, &database, &list);) {
        g_autofree char *literal = client_literal(database);
        g_autoptr(MYSQL_RES) sum =
            client_query(client, error,
                         "SELECT coalesce(sum(table_rows), 0) FROM information_schema.tables"
                         " WHERE table_schema = %s AND table_name IN (%s)",
                         literal, ((GString *)list)->str);
        if (sum == NULL)
            return -1;
        total += g_ascii_strtoull(mysql_fetch_row(sum)[0], NULL, 10);
    }
    *rows = total;
    return 0;
}
