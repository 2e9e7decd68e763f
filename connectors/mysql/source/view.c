#include "connectors/mysql/source/view.h"

#include "connectors/mysql/grants.h"
#include "connectors/mysql/source/free_view.h"
#include "connectors/mysql/source/server.h"

/* A round takes about a second for each way that it tries. */
enum {
    FIRST_RUDE_ROUND = 4, /* if there is another way */
    RUDE_EVERY = 4,
    FIRST_FLUSH_ROUND = 12,
    REST_MS = 1000,
    LONGEST_WAIT_US = 600 * G_USEC_PER_SEC,
};

static char *list_tables(const GArray *tables, const char *suffix)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < tables->len; i++) {
        const struct table_name *table = &g_array_index(tables, struct table_name, i);
        client_put_table(g_string_append(list, i > 0 ? ", " : ""), table->database, table->name);
        g_string_append(list, suffix);
    }
    return g_string_free(list, FALSE);
}

static int open_locker(struct view *view, struct error *error)
{
    if (view->locker != NULL)
        return 0;
    view->locker = client_open(view->reader->task, view->connection, CLIENT_BRIEF, error);
    if (view->locker == NULL)
        return -1;
    /* Without autocommit InnoDB takes a lock too, which waits for XA transactions on MariaDB. */
    return client_run(view->locker, error,
                      "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, autocommit = 0");
}

/* The attempts give up after a second. They return 1 or 0, or -1. */

static int try_to_lock(struct view *view, const GArray *tables, struct error *error)
{
    g_autofree char *locks = list_tables(tables, " READ");
    g_autoptr(GString) database = g_string_new(NULL);

    if (tables->len == 0 || client_run(view->locker, error, "LOCK TABLES %s", locks) == 0)
        return 1;
    if (error->code != EACCES)
        return error->class == ERROR_RETRY ? 0 : -1;
    client_put_name(database, g_array_index(tables, struct table_name, 0).database);
    return error_hint(error, "on the source: GRANT SELECT, LOCK TABLES ON %s.* TO %s;",
                      database->str, view->locker->account);
}

/* On MySQL, LOCK TABLES lets later writers go first, and may never get its turn at a busy table.
 * Flushing just these tables does get one. But it would make every user of them wait for any long
 * query, even after it has given up, so it must be seen that there is none. */
static int try_to_flush(struct view *view, const GArray *tables, struct error *error)
{
    g_autofree char *names = list_tables(tables, "");
    int sees_all = grants_allow(view->locker, "PROCESS", "", "", error);

    if (sees_all <= 0)
        return sees_all;

    g_autofree char *long_queries =
        server_value(view->locker,
                     "count(*) FROM information_schema.processlist WHERE info IS NOT NULL"
                     " AND time > 0 AND command IN ('Query', 'Execute')",
                     error);
    if (long_queries == NULL || strcmp(long_queries, "0") != 0)
        return long_queries != NULL ? 0 : -1;
    if (client_run(view->locker, error, "FLUSH LOCAL TABLES %s WITH READ LOCK", names) == 0)
        return 1;
    return error->code == EACCES || error->class == ERROR_RETRY ? 0 : -1;
}

/* Whoever has written to the tables has finished its commit once they are locked, so the binlog's
 * end is right for them, whatever is still under way elsewhere. */
static int try_locked(struct view *view, const GArray *tables, bool flushes, struct error *error)
{
    char earliest[POSITION_SIZE];

    if (client_run(view->reader, error, "ROLLBACK") != 0 || open_locker(view, error) != 0)
        return -1;

    int is_locked = flushes ? try_to_flush(view, tables, error) : 0;
    is_locked = is_locked != 0 ? is_locked : try_to_lock(view, tables, error);
    if (is_locked <= 0)
        return is_locked;
    if (client_run(view->reader, error, VIEW_BEGIN_SQL) != 0 ||
        server_binlog_end(view->locker, &view->place, error) != 0)
        return -1;
    if (coordinates_compare(&view->place, &view->earliest) >= 0)
        return 1;
    error_set(error, ESTALE, "%s does not have what the channel has read, up to %s",
              view->reader->server, coordinates_format(&view->earliest, earliest));
    return error_hint(error, "see the channel's status; this is tried again by itself");
}

/* Only MySQL's lock on one table harms nobody while it waits. MariaDB's holds up writers, and one
 * on several tables can deadlock with them. */
static int try_round(struct view *view, const GArray *tables, bool needs_lock, int round,
                     struct error *error)
{
    bool is_mariadb = view->reader->is_mariadb;
    bool is_harmless = !is_mariadb && tables->len <= 1;
    bool is_rude = round % RUDE_EVERY == 0 && (needs_lock || round >= FIRST_RUDE_ROUND);
    int is_open =
        is_harmless || is_rude
            ? try_locked(view, tables, !is_mariadb && is_rude && round >= FIRST_FLUSH_ROUND, error)
            : 0;

    if (is_open != 0)
        return is_open;
    if (needs_lock)
        return is_harmless ? 0 : MIN(task_wait(view->reader->task, -1, 0, REST_MS, error), 0);
    is_open = free_view_open(view, error);
    view->is_free = is_open > 0;
    return is_open;
}

static char *name_tables(const GArray *tables)
{
    const struct table_name *first = (const struct table_name *)(void *)tables->data;

    if (tables->len == 0)
        return g_strdup("the source");
    return g_strconcat(first->database, ".", first->name,
                       tables->len > 1 ? " and other tables" : "", NULL);
}

int view_open(struct view *view, const GArray *tables, bool needs_lock, struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + LONGEST_WAIT_US;
    g_autofree char *names = name_tables(tables);
    struct client *reader = view->reader;
    int is_open = client_run(reader, error,
                             "ROLLBACK; SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");

    view->is_free = false;
    for (int round = 0; is_open == 0 && g_get_monotonic_time() < deadline; round++) {
        if (round > 0)
            task_set_waiting_on(
                reader->task, "the writers of %s to pause or end their transactions%s", names,
                reader->is_mariadb ? ""
                                   : " (with the privileges FLUSH_TABLES and "
                                     "PROCESS, a copy gets its turn at a busy table)");
        is_open = try_round(view, tables, needs_lock, round, error);
    }
    task_clear_waiting_on(reader->task);
    if (is_open != 0)
        return MIN(is_open, 0);
    error_set(error, ETIMEDOUT, "%s cannot be locked for the moment that a copy needs", names);
    return error_hint(error, "end the transactions that are open or prepared there");
}

int view_unlock(struct view *view, struct error *error)
{
    return client_run(view->locker, error, "UNLOCK TABLES; ROLLBACK");
}
