/* The last step of a request. All is written before anything is committed, and the sinks of one
 * connection share a transaction. */
#include "core/service/run.h"

static int write_sink(struct run *run, size_t place, struct error *error)
{
    const struct stage *stage = run->job->sinks->pdata[place];
    const struct view *view = &run->views[stage->from->place];
    const GArray *fields = stage->from->fields;
    g_autofree struct datum *rows = g_new(struct datum, (size_t)view->count * fields->len);
    struct datum *at = rows;
    size_t count = 0;

    for (uint32_t i = 0; i < view->count; i++) {
        for (guint j = 0; j < fields->len && view_has(view, i); j++) {
            if (sessions_writes(heading_at(fields, j)))
                *at++ = rowset_row(view->rows, i)[j];
        }
        count += view_has(view, i);
    }
    return count > 0 ? sink_write(run->sessions.tables[place], rows, count, error) : 0;
}

static int write_all(struct run *run, struct error *error)
{
    const GPtrArray *sinks = run->job->sinks;

    /* A table cannot be opened inside a transaction. */
    for (guint i = 0; i < sinks->len; i++) {
        if (sessions_table(&run->sessions, i, error) == NULL)
            return error_wrap(error, "%s", ((struct stage *)sinks->pdata[i])->label);
    }
    for (guint i = 0; i < sinks->len; i++) {
        if (write_sink(run, i, error) != 0)
            return error_wrap(error, "%s", ((struct stage *)sinks->pdata[i])->label);
    }
    return 0;
}

static int commit_all(struct run *run, struct error *error)
{
    enum run_fate open = FATE_OPEN;
    const char *committed = NULL;

    if (!atomic_compare_exchange_strong(&run->fate, &open, FATE_COMMITS) && open != FATE_COMMITS)
        return error_set(error, ECANCELED, "the request was given up");
    for (guint i = 0; i < run->job->links->len; i++) {
        struct sink *writer = run->sessions.links[i].writer;
        const char *name = job_link(run->job, i)->name;
        if (writer != NULL && sink_commit(writer, error) != 0) {
            if (committed == NULL)
                return error_wrap(error, "the commit on connections/%s", name);
            error->class = ERROR_FATAL;
            return error_wrap(error,
                              "the rows are committed up to connections/%s, but on connections/%s",
                              committed, name);
        }
        committed = writer != NULL ? name : committed;
    }
    return 0;
}

static void undo_all(struct run *run, bool is_still_good)
{
    for (guint i = 0; i < run->job->links->len; i++) {
        struct sink *writer = run->sessions.links[i].writer;
        if (writer != NULL && (!is_still_good || sink_rollback(writer, &(struct error){0}) != 0))
            sessions_close(&run->sessions, (int)i);
    }
}

int run_sinks(struct run *run, struct error *error)
{
    enum {
        MOST_TRIES = 3
    };

    for (int tries = 1; write_all(run, error) != 0 || commit_all(run, error) != 0; tries++) {
        undo_all(run, error->class == ERROR_CONFLICT);
        if (error->class != ERROR_RETRY || tries == MOST_TRIES)
            return -1;
    }
    return 0;
}
