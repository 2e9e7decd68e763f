#include "connectors/mysql/source/free_view.h"

#include "connectors/mysql/source/server.h"

enum {
    XA_PAUSE_MS = 50,
    ORDERLY_XA_VERSION = 80030, /* from which XA COMMIT holds its GTID until its rows show */
};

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

/* Each attempt returns 1 if the view is sure; 0; or -1. */

static int try_mariadb(struct view *view, struct error *error)
{
    g_autoptr(GString) before = g_string_new(NULL);
    g_autoptr(GString) after = g_string_new(NULL);

    if (note_xa(view, before, error) != 0 || client_run(view->reader, error, VIEW_BEGIN_SQL) != 0 ||
        server_snapshot_place(view->reader, &view->place, error) != 0)
        return -1;

    bool has_prepared = strchr(before->str, '\n') != before->str + before->len - 1;
    if ((has_prepared && task_wait(view->reader->task, -1, 0, XA_PAUSE_MS, error) < 0) ||
        note_xa(view, after, error) != 0)
        return -1;
    return g_string_equal(before, after);
}

/* What MySQL says around the opening of a view. */
struct lull {
    struct coordinates ends[2]; /* of the binlog, before and after */
    size_t ends_seen;
    bool is_broken;
};

/* A status has more columns than the counts, each of which must be 0. */
static void note_lull(void *data, MYSQL *mysql G_GNUC_UNUSED, MYSQL_RES *found)
{
    g_autoptr(MYSQL_RES) rows = found;
    struct lull *lull = data;

    if (rows == NULL)
        return;

    MYSQL_ROW row = mysql_fetch_row(rows);
    unsigned columns = mysql_num_fields(rows);
    if (row == NULL || columns <= 2) {
        lull->is_broken |= row == NULL || g_strcmp0(row[columns - 1], "0") != 0;
    } else if (lull->ends_seen < G_N_ELEMENTS(lull->ends)) {
        struct coordinates *end = &lull->ends[lull->ends_seen++];
        g_strlcpy(end->file, row[0], sizeof end->file);
        end->offset = g_ascii_strtoull(row[1], NULL, 10);
    }
}

/* A transaction owns its GTID, or counts as an ongoing anonymous one, from before it is logged
 * until its rows show. If none does, and the binlog does not grow, the view has just what is
 * logged. */
static int try_mysql(struct view *view, bool has_gtids, struct error *error)
{
    struct lull lull = {.ends = {view->place, view->place}};
    const char *status = server_status_sql(view->reader);
    g_autofree char *sql = g_strdup_printf(
        "%s; %s SELECT length(@@global.gtid_owned); " VIEW_BEGIN_SQL "; %s; %s", status,
        has_gtids ? "" : "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count';", status,
        view->reader->version < ORDERLY_XA_VERSION ? "SHOW GLOBAL STATUS LIKE 'Com_xa_commit'"
                                                   : "DO 0");

    if (client_run_each(view->reader, slice_of_text(sql), note_lull, &lull, error) != 0)
        return -1;
    view->place = lull.ends[1];
    return !lull.is_broken && coordinates_compare(&lull.ends[0], &lull.ends[1]) == 0;
}

/* On MariaDB the channel may have read a transaction that still waits to be committed. */
int free_view_open(struct view *view, struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
    bool is_mariadb = view->reader->is_mariadb;
    int has_gtids = server_has_gtids(view->reader, error);

    while (has_gtids >= 0 && g_get_monotonic_time() < deadline) {
        int is_sure = is_mariadb ? try_mariadb(view, error) : try_mysql(view, has_gtids, error);
        if (is_sure < 0 || (is_sure && coordinates_compare(&view->place, &view->earliest) >= 0))
            return is_sure;
        if (task_wait(view->reader->task, -1, 0, is_mariadb ? XA_PAUSE_MS : 1, error) < 0)
            return -1;
    }
    return MIN(has_gtids, 0);
}
