#include "core/apply/copy.h"

#include "core/apply/load.h"
#include "core/apply/tables.h"
#include "core/model/cascade.h"

enum {
    MOST_SNAPSHOTS_FOR_A_TABLE = 5
};

struct copier {
    struct worker *worker;
    struct snapshot *snapshot;
    uint64_t trx; /* the log's last when the snapshot was opened */
};

static bool may_replace(const struct worker *worker, const struct applied_table *table)
{
    return table_is_followed(worker, table) || config_is(worker->job->config, "copy", "replace");
}

static int refuse_rows(struct worker *worker, struct target_table *table, struct error *error)
{
    int has_rows = worker->ops->has_rows(worker->target, table, error);

    if (has_rows <= 0)
        return has_rows;
    error_set(error, ENOTEMPTY, "table %s already has rows on the target", table->schema->label);
    return error_hint(error, "set `copy = replace` to delete them first, or `copy = no` to keep "
                             "them and only follow changes; or exclude the table");
}

int copy_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct error *error)
{
    if (table_bind(worker, table, schema, error) != 0)
        return -1;
    if (!table->bound->exists) {
        table_want_copy(worker, table, schema);
        return worker->ops->prepare_to_create(worker->target, table->bound->schema, true, error);
    }
    return worker_copies(worker) && !may_replace(worker, table)
               ? refuse_rows(worker, table->bound, error)
               : 0;
}

static int create_and_fill(struct copier *copier, struct applied_table *table,
                           const struct schema *schema, struct error *error)
{
    struct worker *worker = copier->worker;
    const struct target_ops *ops = worker->ops;

    if ((ops->create_table != NULL &&
         ops->create_table(worker->target, table->bound->schema, error) != 0) ||
        ledger_forget_other_writers(worker->ledger, table->bound->schema, error) != 0)
        return -1;
    table_unbind(worker, table);
    if (table_bind(worker, table, schema, error) != 0 ||
        (worker_copies(worker) && load_table(worker, copier->snapshot, table, error) != 0))
        return -1;
    return ops->create_key != NULL ? ops->create_key(worker->target, table->bound->schema, error)
                                   : 0;
}

static int fill_table(struct copier *copier, struct applied_table *table,
                      const struct schema *schema, struct error *error)
{
    struct worker *worker = copier->worker;

    if (!table->bound->exists)
        return create_and_fill(copier, table, schema, error);
    if (!worker_copies(worker))
        return 0;
    if ((may_replace(worker, table) ? ledger_empty_table(worker->ledger, table->bound, error)
                                    : refuse_rows(worker, table->bound, error)) != 0)
        return -1;
    return load_table(worker, copier->snapshot, table, error);
}

/* `schema` is NULL for a table that the source no longer has; its events are then just skipped. */
static int write_table(struct copier *copier, struct applied_table *table,
                       const struct schema *schema, struct error *error)
{
    struct worker *worker = copier->worker;
    const struct target_ops *ops = worker->ops;
    const struct apply_position *position = &worker->report.position;
    struct copy_state state = table->state;
    bool is_stored = schema != NULL || table_is_followed(worker, table);

    state.log_id = log_id(worker->job->log);
    state.trx = copier->trx;
    g_strlcpy(state.point, copier->snapshot != NULL ? copier->snapshot->point : "",
              sizeof state.point);
    table_unbind(worker, table);
    if (schema != NULL &&
        (table_bind(worker, table, schema, error) != 0 ||
         (!table->bound->exists &&
          ops->prepare_to_create(worker->target, table->bound->schema, false, error) != 0)))
        return -1;
    if (ledger_begin(worker->ledger, position->trx, error) != 0 ||
        ((is_stored || table->is_stored) &&
         ledger_set_state(worker->ledger, table->is_stored ? &table->state : NULL,
                          is_stored ? &state : NULL, error) != 0) ||
        (schema != NULL && fill_table(copier, table, schema, error) != 0) ||
        ledger_commit(worker->ledger, position, error) != 0)
        return -1;
    table_unbind(worker, table);
    table->state = state;
    table->is_stored = is_stored;
    table->judged_trx = 0;
    return 0;
}

static int open_snapshot(struct copier *copier, struct error *error)
{
    const struct worker *worker = copier->worker;
    struct log_state log;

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
    worker->report.wants_channel_sync = false;
}

/* After a failover the log could not tell which of the new server's transactions a copy holds,
 * so the log must have got to the point on this one. */
static int await_log(struct copier *copier, struct error *error)
{
    struct worker *worker = copier->worker;

    if (worker->source->share_history == NULL)
        return 0;
    return snapshot_await_log(worker->task, worker->source, worker->job->log,
                              copier->snapshot->point, hurry_channel, worker, error);
}

static int copy_table(struct copier *copier, struct applied_table *table, struct error *error)
{
    const struct snapshot_ops *ops = copier->worker->source->snapshot;
    g_autoptr(schema_ref_t) schema = NULL;

    if (!worker_copies(copier->worker))
        return write_table(copier, table, table->to_copy, error);
    for (int snapshots = 0; snapshots < MOST_SNAPSHOTS_FOR_A_TABLE; snapshots++) {
        if (copier->snapshot == NULL && open_snapshot(copier, error) != 0)
            return -1;
        if (ops->open_table(copier->snapshot, table->to_copy, &schema, error) == 0 &&
            await_log(copier, error) == 0)
            return write_table(copier, table, schema, error);
        if (error->class != ERROR_RETRY)
            return -1;
        g_clear_pointer(&schema, schema_unref);
        g_clear_pointer(&copier->snapshot, ops->close);
    }
    error->class = ERROR_FATAL;
    return -1;
}

static int count_cascades_onward(const struct applied_table *table)
{
    const struct schema *schema = table->to_copy;
    int count = 0;

    for (guint i = 0; i < schema->cascades->len; i++)
        count +=
            !cascade_end_is(&schema_cascade(schema, i)->child, schema->namespace, schema->name);
    return count;
}

/* A cascade can pass through a table only if its point is no later than its children's. */
static int compare_parents_first(const void *a, const void *b)
{
    return count_cascades_onward(*(struct applied_table *const *)b) -
           count_cascades_onward(*(struct applied_table *const *)a);
}

int copy_tables(struct worker *worker, struct error *error)
{
    struct copier copier = {.worker = worker};
    int result = 0;

    g_ptr_array_sort(worker->to_copy, compare_parents_first);
    for (guint i = 0; result == 0 && i < worker->to_copy->len; i++) {
        struct applied_table *table = worker->to_copy->pdata[i];
        worker->report.tables_to_copy = worker->to_copy->len - i;
        worker->report.is_healthy |= i > 0;
        worker_report(worker);
        result = copy_table(&copier, table, error);
        if (result != 0)
            error_wrap(error, "cannot copy %s", table->to_copy->label);
        g_clear_pointer(&table->to_copy, schema_unref);
    }
    g_clear_pointer(&copier.snapshot, worker->source->snapshot->close);
    if (result != 0)
        return -1;
    worker->report.tables_to_copy = 0;
    g_ptr_array_set_size(worker->to_copy, 0);
    return 0;
}
