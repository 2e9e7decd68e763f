/* The tables in which the target holds its appliers' progress. */
#include "connectors/mysql/target/target.h"

/* The longest key takes 3,060 of the 3,072 bytes that InnoDB allows. */
static const struct {
    const char *name;
    const char *columns;
} own_tables[] = {
    {POSITION_TABLE, "thread_id int NOT NULL, source_id varchar(255) PRIMARY KEY, "
                     "trx_id bigint NOT NULL, internal_id text"},
    {COPY_STATE_TABLE, "source_id varchar(255), table_schema varchar(255), table_name "
                       "varchar(255), log_id text NOT NULL, trx_id bigint NOT NULL, internal_id "
                       "text NOT NULL, PRIMARY KEY (table_schema, table_name, source_id)"},
};

static char *statement_for(const struct client *client, const char *database, size_t which)
{
    g_autofree char *name = client_table_name(database, own_tables[which].name);

    return g_strdup_printf(
        "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE=InnoDB ROW_FORMAT=DYNAMIC COLLATE=%s", name,
        own_tables[which].columns, exact_collation(client));
}

static int explain_creation(const struct client *client, const char *database, struct error *error)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    g_autofree char *position = statement_for(client, database, 0);
    g_autofree char *copy_state = statement_for(client, database, 1);

    client_put_name(quoted, database);
    error_wrap(error, "cannot create the position table");
    return error_hint(
        error, "CREATE DATABASE IF NOT EXISTS %s; %s; %s; GRANT " ROW_PRIVILEGES " ON %s.* TO %s;",
        quoted->str, position, copy_state, quoted->str, client->account);
}

static int provide(struct client *client, const char *database, size_t which, struct error *error)
{
    const char *name = own_tables[which].name;
    g_autoptr(definition_t) found = NULL;

    if (definition_fetch(client, database, name, &found, error) != 0 && error->code != EACCES)
        return -1;
    if (found == NULL) {
        g_autofree char *sql = statement_for(client, database, which);
        if (creation_run(client, database, sql, error) != 0)
            return explain_creation(client, database, error);
    } else if (g_strcmp0(found->engine, "innodb") != 0) {
        g_autofree char *quoted = client_table_name(database, name);
        error_set(error, EINVAL, "%s is no InnoDB table, so it would not commit with the data",
                  quoted);
        return error_hint(error, "ALTER TABLE %s ENGINE=InnoDB;", quoted);
    }
    return grants_require(client, database, name, ROW_PRIVILEGES, error);
}

int ledger_tables_provide(struct target *target, const char *database, struct error *error)
{
    target->copy_state_table = client_table_name(database, COPY_STATE_TABLE);
    for (size_t i = 0; i < G_N_ELEMENTS(own_tables); i++) {
        if (provide(target->client, database, i, error) != 0)
            return -1;
    }
    return 0;
}
