/* Making commits durable on a server whose settings do not.
 *
 * With a binary log InnoDB syncs its own log when it prepares a transaction, and not when it
 * commits it. Recovery rolls back a prepared transaction that the binary log lacks, so unless
 * sync_binlog is 1, which is not MariaDB's default, a power failure can undo the latest commits. */
#include "connectors/mysql/target/target.h"

#include <mysqld_error.h>

enum {
    POLL_MS = 20
};

/* The settings may change at any time. A server that is told never to sync is left alone. */
static const char settings_sql[] =
    "SELECT @@innodb_flush_log_at_trx_commit, @@log_bin AND @@sync_binlog <> 1,"
    " @@innodb_flush_method <=> 'nosync'";

enum {
    SYNC_MODE,
    HAS_UNSYNCED_BINLOG,
    NEVER_SYNCS
};

/* Returns 1, 0 if the account may not, or -1. */
static int try_to_flush(struct target *target, struct error *error)
{
    if (target->may_not_flush)
        return 0;
    if (client_run(target->client, error, "FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS") == 0)
        return 1;
    target->may_not_flush = target->client->failure == ER_SPECIFIC_ACCESS_DENIED_ERROR;
    return target->may_not_flush ? 0 : -1;
}

/* Preparing one more transaction, which leaves nothing behind, syncs all that came before. */
static int flush_by_writing(struct target *target, struct error *error)
{
    return client_run(
        target->client, error,
        "START TRANSACTION READ WRITE; INSERT INTO %1$s (source_id, table_schema, table_name,"
        " log_id, trx_id, internal_id) VALUES ('', '', CONNECTION_ID(), '', 0, '');"
        " DELETE FROM %1$s WHERE source_id = '' AND table_schema = ''"
        " AND table_name = CONCAT(CONNECTION_ID()); COMMIT",
        target->copy_state_table);
}

static int read_log_place(struct client *client, const char *variable, uint64_t *place,
                          struct error *error)
{
    g_autoptr(MYSQL_RES) status =
        client_query(client, error, "SHOW GLOBAL STATUS LIKE '%s'", variable);

    if (status == NULL)
        return -1;

    MYSQL_ROW row = mysql_fetch_row(status);
    if (row == NULL) {
        error_set(error, ENOTSUP, "%s does not tell when a commit is durable", client->server);
        return error_hint(error, "SET GLOBAL innodb_flush_log_at_trx_commit = 1;");
    }
    *place = g_ascii_strtoull(row[1], NULL, 10);
    return 0;
}

/* With these settings MariaDB syncs once a second, and nobody can make it hurry. */
static int wait_for_flush(struct client *client, struct error *error)
{
    uint64_t written = 0;
    uint64_t flushed = 0;

    if (read_log_place(client, "Innodb_lsn_current", &written, error) != 0)
        return -1;
    while (read_log_place(client, "Innodb_lsn_flushed", &flushed, error) == 0) {
        if (flushed >= written)
            return 0;
        if (client_run(client, error, "DO SLEEP(%d / 1000)", POLL_MS) != 0)
            break;
    }
    return -1;
}

int durable_flush(struct target *target, struct error *error)
{
    struct client *client = target->client;
    g_autoptr(MYSQL_RES) settings = client_query(client, error, "%s", settings_sql);

    if (settings == NULL)
        return -1;

    MYSQL_ROW row = mysql_fetch_row(settings);
    char mode = *row[SYNC_MODE];
    if (*row[NEVER_SYNCS] == '1' || mode == '3' ||
        (mode == '1' && *row[HAS_UNSYNCED_BINLOG] == '0'))
        return 0;
    if (mode != '1' && client->is_mariadb)
        return wait_for_flush(client, error);

    int has_flushed = try_to_flush(target, error);
    if (has_flushed != 0)
        return has_flushed < 0 ? -1 : 0;
    if (mode == '1')
        return flush_by_writing(target, error);
    error_set(error, EACCES,
              "innodb_flush_log_at_trx_commit is %c on %s, so a crash could undo commits, and the "
              "account may not flush them",
              mode, client->server);
    return error_hint(
        error, "SET GLOBAL innodb_flush_log_at_trx_commit = 1;  or GRANT RELOAD ON *.* TO %s;",
        client->account);
}
