/* Creating the tables in which a target holds the truth about its appliers' progress. */
#include "connectors/postgres/target.h"

#define POSITION_COLUMNS                                                                           \
    "(thread_id integer NOT NULL, source_id text PRIMARY KEY, trx_id bigint NOT NULL, "            \
    "internal_id text)"
#define COPY_COLUMNS                                                                               \
    "(source_id text, table_schema text, table_name text, log_id text NOT NULL, "                  \
    "trx_id bigint NOT NULL, internal_id text NOT NULL, "                                          \
    "PRIMARY KEY (table_schema, table_name, source_id))"

int position_set_up(struct target *target, const char *namespace, struct error *error)
{
    struct link *link = target->link;
    g_autofree char *schema = link_identifier(link, namespace);
    g_autofree char *literal = link_literal(link, namespace);
    g_autofree char *role = link_identifier(link, PQuser(link->connection));
    g_autofree char *position_table = link_table_name(link, namespace, POSITION_TABLE);
    g_autofree char *copy_table = link_table_name(link, namespace, COPY_STATE_TABLE);
    g_autoptr(GString) missing = g_string_new(NULL);
    g_autoptr(PGresult) found =
        link_query(link, error,
                   "SELECT count(n.oid) > 0, bool_or(relname = '" POSITION_TABLE "'),"
                   " bool_or(relname = '" COPY_STATE_TABLE "') FROM pg_namespace n"
                   " LEFT JOIN pg_class ON relnamespace = n.oid AND relname ~ '^[$]GRADELY_'"
                   " WHERE nspname = %s",
                   literal);

    if (found == NULL)
        return -1;
    if (!result_is_true(found, 0, 0))
        g_string_append_printf(missing, "CREATE SCHEMA IF NOT EXISTS %s; ", schema);
    if (!result_is_true(found, 0, 1))
        g_string_append_printf(missing, "CREATE TABLE IF NOT EXISTS %s " POSITION_COLUMNS "; ",
                               position_table);
    if (!result_is_true(found, 0, 2))
        g_string_append_printf(missing, "CREATE TABLE IF NOT EXISTS %s " COPY_COLUMNS "; ",
                               copy_table);
    if (missing->len == 0 || link_run(link, error, CREATION_LOCK_SQL "%s", missing->str) == 0)
        return 0;
    error_wrap(error, "cannot create the position table");
    return error_hint(
        error,
        "%sGRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT, INSERT, UPDATE, DELETE ON %s, "
        "%s TO %s;",
        missing->str, schema, role, position_table, copy_table, role);
}
