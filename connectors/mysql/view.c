#include "connectors/mysql/view.h"

#include "connectors/mysql/server.h"

enum {
    PAUSE_MS = 50,
    FREE_ATTEMPTS = 10,
    LONGEST_WAIT_US = 600 * G_USEC_PER_SEC,
    LONGEST_REST_MS = 8000,
};

/* Going back to the savepoint lets the application's DDL at a table that has been read. */
static int begin(struct view *view, struct error *error)
{
    return client_run(view->reader, error,
                      "ROLLBACK; SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ;"
                      " START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY; SAVEPOINT unlocked");
}

static void note_rows(void *text, MYSQL *mysql G_GNUC_UNUSED, MYSQL_RES *found)
{
    g_autoptr(MYSQL_RES) rows = found;

    for (MYSQL_ROW row; rows != NULL && (row = mysql_fetch_row(rows)) != NULL;) {
        unsigned last = mysql_num_fields(rows) - 1;
        bytes_put(text, row[last], mysql_fetch_lengths(rows)[last]);
        bytes_put_byte(text, '\n');
    }
}

/* An XA COMMIT is logged a moment before its rows show. None was under way if this is unchanged. */
static int note_xa(struct view *view, GString *state, struct error *error)
{
    static const char sql[] = "SHOW GLOBAL STATUS LIKE 'Com_xa_commit'; XA RECOVER";

    return client_run_each(view->reader, slice_of_text(sql), note_rows, state, error);
}

/* Returns 1 if the view is sure; 0; or -1. */
static int try_freely(struct view *view, struct error *error)
{
    g_autoptr(GString) before = g_string_new(NULL);
    g_autoptr(GString) after = g_string_new(NULL);

    if (note_xa(view, before, error) != 0 || begin(view, error) != 0 ||
        server_snapshot_place(view->reader, &view->place, error) != 0)
        return -1;

    bool has_prepared = strchr(before->str, '\n') != before->str + before->len - 1;
    if ((has_prepared && task_wait(view->reader->task, -1, 0, PAUSE_MS, error) < 0) ||
        note_xa(view, after, error) != 0)
        return -1;
    return g_string_equal(before, after);
}

static int fail_as_behind(const struct view *view, struct error *error)
{
    char earliest[POSITION_SIZE];

    error_set(error, ETIMEDOUT, "%s does not show what the channel has read, up to %s",
              view->reader->server, coordinates_format(&view->earliest, earliest));
    return error_hint(error, "see the channel's status, and whether a commit waits for a replica");
}

/* A replica's dump may have a transaction that waits to be committed. */
int view_open_freely(struct view *view, struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + 30 * G_TIME_SPAN_SECOND;

    for (int doubts = 0; doubts < FREE_ATTEMPTS;) {
        int is_sure = try_freely(view, error);
        if (is_sure < 0 || (is_sure && coordinates_compare(&view->place, &view->earliest) >= 0))
            return is_sure;
        if (g_get_monotonic_time() >= deadline)
            return fail_as_behind(view, error);
        doubts += !is_sure;
        if (is_sure && task_wait(view->reader->task, -1, 0, PAUSE_MS, error) < 0)
            return -1;
    }
    return 0;
}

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

static int refuse_lock(const struct view *view, const struct table_name *table, struct error *error)
{
    g_autoptr(GString) database = g_string_new(NULL);

    client_put_name(database, table->database);
    if (error->code == EACCES)
        error_hint(error, "on the source: GRANT SELECT, LOCK TABLES ON %s.* TO %s;", database->str,
                   view->locker->account);
    return -1;
}

/* Each attempt gives up after a second. On MySQL, LOCK TABLES lets later writers go first, and may
 * never get its turn at a busy table. Flushing just these tables does get one, but holds up their
 * writers while it waits, and so is tried ever more rarely. */
static int lock(struct view *view, const GArray *tables, struct error *error)
{
    const struct table_name *first = &g_array_index(tables, struct table_name, 0);
    int64_t deadline = g_get_monotonic_time() + LONGEST_WAIT_US;
    g_autofree char *locks = list_tables(tables, " READ");
    g_autofree char *names = list_tables(tables, "");
    struct client *locker = view->locker;
    bool may_flush = !locker->is_mariadb;
    int64_t next_rude = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
    int rest = PAUSE_MS * 20;

    while (g_get_monotonic_time() < deadline) {
        bool is_due = g_get_monotonic_time() >= next_rude;
        bool flushes = may_flush && is_due;
        if ((flushes ? client_run(locker, error, "FLUSH LOCAL TABLES %s WITH READ LOCK", names)
                     : client_run(locker, error, "LOCK TABLES %s", locks)) == 0)
            return 0;
        if (flushes && error->code == EACCES)
            may_flush = false;
        else if (error->class != ERROR_RETRY)
            return refuse_lock(view, first, error);
        task_set_waiting_on(
            locker->task, "the writers of %s.%s%s to pause or end their transactions%s",
            first->database, first->name, tables->len > 1 ? " and other tables" : "",
            may_flush || locker->is_mariadb ? ""
                                            : " (with the privilege FLUSH_TABLES, "
                                              "a copy gets its turn at a busy table)");
        if (!flushes && !locker->is_mariadb && tables->len == 1)
            continue;
        next_rude = g_get_monotonic_time() + rest * G_TIME_SPAN_MILLISECOND;
        if (!flushes && task_wait(locker->task, -1, 0, rest, error) < 0)
            return -1;
        rest = MIN(2 * rest, LONGEST_REST_MS);
    }
    error_set(error, ETIMEDOUT, "%s.%s cannot be locked for the moment that a copy needs",
              first->database, first->name);
    return error_hint(error, "end the transactions that are open or prepared there");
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

/* Whoever has written to the tables has finished its commit once they are locked, so the binlog's
 * end is right for them, whatever is still under way elsewhere. */
int view_open_locked(struct view *view, const GArray *tables, struct error *error)
{
    if (client_run(view->reader, error, "ROLLBACK") != 0 || open_locker(view, error) != 0)
        return -1;

    int result = tables->len > 0 ? lock(view, tables, error) : 0;
    task_clear_waiting_on(view->reader->task);
    if (result != 0 || begin(view, error) != 0 ||
        server_binlog_end(view->locker, &view->place, error) != 0)
        return -1;
    return coordinates_compare(&view->place, &view->earliest) >= 0 ? 0
                                                                   : fail_as_behind(view, error);
}

int view_unlock(struct view *view, struct error *error)
{
    return client_run(view->locker, error, "UNLOCK TABLES; ROLLBACK");
}
