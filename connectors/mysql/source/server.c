#include "connectors/mysql/source/server.h"

#include "core/engine/target.h"

enum {
    RENAMED_STATUS_VERSION = 80200,
    LOGGED_CASCADES_VERSION = 90600,
    ENCRYPTION_HEADER_SIZE = 512 /* MySQL counts it in sizes, and not in offsets */
};

static MYSQL_RES *ask_about_binlog(struct client *client, const char *sql, struct error *error)
{
    MYSQL_RES *result = client_query(client, error, "%s", sql);

    if (result == NULL && error->code == EACCES)
        error_hint(error, "GRANT REPLICATION CLIENT ON *.* TO %s;", client->account);
    if (result == NULL)
        error->class = ERROR_FATAL;
    return result;
}

static int take_place(const struct client *client, const char *file, const char *offset,
                      struct coordinates *place, struct error *error)
{
    if (file == NULL || *file == '\0' || offset == NULL) {
        error_set(error, ENOENT, "%s writes no binlog", client->server);
        return error_hint(error, "set log_bin in its configuration, and restart it");
    }
    g_strlcpy(place->file, file, sizeof place->file);
    place->offset = g_ascii_strtoull(offset, NULL, 10);
    return 0;
}

const char *server_status_sql(const struct client *client)
{
    bool is_renamed = !client->is_mariadb && client->version >= RENAMED_STATUS_VERSION;

    return is_renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS";
}

static MYSQL_RES *ask_status(struct client *client, struct error *error)
{
    return ask_about_binlog(client, server_status_sql(client), error);
}

int server_logs_database(struct client *client, const char *database, struct error *error)
{
    g_autoptr(MYSQL_RES) status = ask_status(client, error);
    MYSQL_ROW row = status != NULL ? mysql_fetch_row(status) : NULL;

    if (row == NULL)
        return status != NULL ? LOGGING_OFF : -1;

    bool has_list = *row[2] != '\0';
    g_auto(GStrv) listed = g_strsplit(has_list ? row[2] : row[3], ",", -1);
    if (g_strv_contains((const char *const *)listed, database) != has_list)
        return LOGGING_OFF;
    return *listed != NULL ? LOGGING_FILTERED : LOGGING_ON;
}

int server_binlog_end(struct client *client, struct coordinates *end, struct error *error)
{
    g_autoptr(MYSQL_RES) status = ask_status(client, error);

    if (status == NULL)
        return -1;

    MYSQL_ROW row = mysql_fetch_row(status);
    return take_place(client, row != NULL ? row[0] : NULL, row != NULL ? row[1] : NULL, end, error);
}

int server_snapshot_place(struct client *client, struct coordinates *place, struct error *error)
{
    g_autoptr(MYSQL_RES) status =
        ask_about_binlog(client, "SHOW STATUS LIKE 'binlog_snapshot_%'", error);
    const char *values[2] = {NULL, NULL};

    if (status == NULL)
        return -1;
    for (MYSQL_ROW row; (row = mysql_fetch_row(status)) != NULL;)
        values[g_ascii_strcasecmp(row[0], "binlog_snapshot_file") != 0] = row[1];
    return take_place(client, values[0], values[1], place, error);
}

GArray *server_binlog_files(struct client *client, unsigned epoch, struct error *error)
{
    g_autoptr(MYSQL_RES) list = ask_about_binlog(client, "SHOW BINARY LOGS", error);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct coordinates));

    if (list == NULL)
        return NULL;
    for (MYSQL_ROW row; (row = mysql_fetch_row(list)) != NULL;) {
        struct coordinates end = {.epoch = epoch};
        if (take_place(client, row[0], row[1], &end, error) != 0)
            return NULL;
        if (mysql_num_fields(list) > 2 && g_strcmp0(row[2], "Yes") == 0)
            end.offset -= ENCRYPTION_HEADER_SIZE;
        g_array_append_val(files, end);
    }
    return g_steal_pointer(&files);
}

char *server_value(struct client *client, const char *expression, struct error *error)
{
    g_autoptr(MYSQL_RES) result = client_query(client, error, "SELECT %s", expression);
    MYSQL_ROW row = result != NULL ? mysql_fetch_row(result) : NULL;

    return result == NULL ? NULL : g_strdup(row != NULL && row[0] != NULL ? row[0] : "");
}

int server_has_gtids(struct client *client, struct error *error)
{
    if (client->is_mariadb)
        return 1;

    g_autofree char *mode = server_value(client, "@@gtid_mode", error);
    return mode != NULL ? strcmp(mode, "ON") == 0 : -1;
}

/* The variable is deprecated, so it is asked for in a way that allows for its absence. */
int server_logs_cascades(struct client *client, struct error *error)
{
    if (client->is_mariadb || client->version < LOGGED_CASCADES_VERSION)
        return 0;

    g_autoptr(MYSQL_RES) native = client_query(
        client, error,
        "SHOW VARIABLES WHERE Variable_name = 'innodb_native_foreign_keys' AND Value = 'ON'");
    return native != NULL ? mysql_num_rows(native) == 0 : -1;
}

bool server_owns_database(const char *database)
{
    static const char *const own[] = {
        "mysql", "sys", "information_schema", "performance_schema", "mysql_innodb_cluster_metadata",
        NULL};

    return g_strv_contains(own, database);
}

/* The server may have folded the name to lower case. */
bool server_table_is_ours(const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);

    return g_pattern_match_simple(OWN_TABLES_GLOB, upper);
}

static bool is_for_users(const char *database, const char *name)
{
    return !server_owns_database(database) && !server_table_is_ours(name);
}

bool server_table_is_chosen(const struct selection *selection, const char *database,
                            const char *name)
{
    return is_for_users(database, name) && selection_has(selection, database, name);
}

GArray *server_tables(struct client *client, struct error *error)
{
    g_autoptr(MYSQL_RES) list =
        client_query(client, error,
                     "SELECT table_schema, table_name FROM information_schema.tables"
                     " WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND table_schema"
                     " NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')");

    if (list == NULL)
        return NULL;

    GArray *tables = table_names_new();
    for (MYSQL_ROW row; (row = mysql_fetch_row(list)) != NULL;) {
        if (is_for_users(row[0], row[1]))
            g_array_append_vals(tables, &(struct table_name){g_strdup(row[0]), g_strdup(row[1])},
                                1);
    }
    return tables;
}

/* A locking read also finds the rows of a commit that is logged and not yet visible. */
int server_table_is_empty(struct client *client, const char *database, const char *name,
                          struct error *error)
{
    g_autofree char *table = client_table_name(database, name);
    g_autoptr(MYSQL_RES) rows =
        client_query(client, error, "SELECT 1 FROM %s LIMIT 1 %s NOWAIT", table,
                     client->is_mariadb ? "LOCK IN SHARE MODE" : "FOR SHARE");

    if (rows == NULL)
        return error->class == ERROR_FATAL ? -1 : 0;
    return mysql_num_rows(rows) == 0;
}
