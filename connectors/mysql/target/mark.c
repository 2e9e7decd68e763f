#include "connectors/mysql/target/mark.h"

#include "connectors/mysql/source/place.h"
#include "connectors/mysql/target/target.h"

/* The row's key is this connection's alone. */
int server_mark(struct target *target, const char *trail, struct error *error)
{
    g_autofree char *literal = client_literal(trail);
    unsigned long connection = mysql_thread_id(target->client->mysql);
    g_autofree char *sql = g_strdup_printf(
        "INSERT INTO %1$s (source_id, table_schema, table_name, log_id, trx_id, internal_id)"
        " VALUES ('', '', '%2$lu', '', 0, %3$s);"
        " DELETE FROM %1$s WHERE source_id = '' AND table_schema = '' AND table_name = '%2$lu'",
        target->copy_state_table, connection, literal);

    if (mysql_target_ops.run(target, sql, NULL, error) == 0)
        return 0;
    return error_wrap(error, "cannot mark where the changes came from");
}

static bool is_word_for(const struct client *client, const char *database, const char *place)
{
    g_autoptr(GString) word = g_string_new(NULL);

    server_put_place(client->identity, database, word);
    return strcmp(word->str, place) == 0;
}

int server_is_place(struct target *target, const char *namespace, const char *place,
                    struct error *error G_GNUC_UNUSED)
{
    const struct client *client = target->client;
    g_autofree char *folded = client->folds_names ? g_utf8_strdown(namespace, -1) : NULL;

    return is_word_for(client, namespace, place) ||
           (folded != NULL && is_word_for(client, folded, place));
}
