#include "core/apply/copier.h"

#include "core/apply/newcomer.h"
#include "core/apply/until.h"
#include "core/engine/snapshot.h"

enum {
    MOST_SNAPSHOTS_FOR_A_TABLE = 5,
    BRIEF_WAIT_SECONDS = 3
};

static int open_snapshot(struct copier *copier, struct error *error)
{
    const struct worker *worker = copier->worker;
    struct log_state log;

    if (until_check_copy(worker->job, error) != 0)
        return -1;

    /* In this order, so that the snapshot holds all that the log does. */
    log_get_state(worker->job->log, &log);
    copier->trx = log.end.trx - 1;

    struct snapshot_setup setup = {worker->job->source, &log.checkpoint,
                                   .directory = log_directory(worker->job->log)};
    copier->snapshot = worker->source->snapshot->open(worker->task, &setup, error);
    return copier->snapshot != NULL ? 0 : -1;
}

static void hurry_channel(void *data)
{
    struct worker *worker = data;

    worker->report.wants_channel_sync = true;
    worker_report(worker);
}

/* After a failover the log could not tell which of the new server's transactions a copy holds, so
 * the log must have got to the point on this one. The source is not kept waiting for long. */
static int await_log(struct copier *copier, struct error *error)
{
    struct worker *worker = copier->worker;
    struct log_wait wait = {worker->task, worker->source, worker->job->log, hurry_channel, worker};
    char point[POSITION_SIZE];

    if (worker->source->share_history == NULL)
        return 0;
    g_strlcpy(point, copier->snapshot->point, sizeof point);

    int result = snapshot_await_log(&wait, point, BRIEF_WAIT_SECONDS, error);
    if (result != 0 && error->code == ETIMEDOUT) {
        g_clear_pointer(&copier->snapshot, worker->source->snapshot->close);
        if (snapshot_await_log(&wait, point, LONG_WAIT_SECONDS, error) == 0)
            error->class = ERROR_RETRY;
    }
    worker->report.wants_channel_sync = false;
    return result;
}

int copier_open_table(struct copier *copier, const struct schema *name, bool may_be_native,
                      struct schema **found, struct error *error)
{
    const struct snapshot_ops *ops = copier->worker->source->snapshot;

    for (int snapshots = 0; snapshots < MOST_SNAPSHOTS_FOR_A_TABLE; snapshots++) {
        if (copier->snapshot == NULL && open_snapshot(copier, error) != 0)
            return -1;
        copier->snapshot->is_native = may_be_native;
        if (ops->open_table(copier->snapshot, name, found, error) == 0 &&
            await_log(copier, error) == 0)
            return 0;
        if (error->class != ERROR_RETRY)
            return -1;
        g_clear_pointer(found, schema_unref);
        g_clear_pointer(&copier->snapshot, ops->close);
    }
    error->class = ERROR_FATAL;
    return -1;
}

struct copy_state copier_state_after(const struct copier *copier, const struct applied_table *table,
                                     const struct schema *schema, bool has_rows)
{
    struct copy_state state = table->state;
    struct log_state log;

    state.log_id = log_id(copier->worker->job->log);
    state.is_pending = false;
    state.schema = schema != NULL ? (struct schema *)schema : state.schema;
    log_get_state(copier->worker->job->log, &log);
    state.trx = has_rows ? copier->trx : log.end.trx - 1;
    if (!has_rows &&
        (newcomer_arrival(copier->worker, table) != 0 || !worker_has_snapshots(copier->worker)))
        state.trx = 0; /* its schema is the log's at this place */
    g_strlcpy(state.point, has_rows ? copier->snapshot->point : "", sizeof state.point);
    return state;
}
