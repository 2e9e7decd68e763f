#include "core/apply/copy.h"

#include "core/apply/tables.h"
#include "core/engine/snapshot.h"
#include "core/model/bulk.h"

enum {
    CHUNK_SIZE = 128 << 10,
    MOST_SNAPSHOTS_FOR_A_TABLE = 5
};

struct copier {
    struct worker *worker;
    struct snapshot *snapshot;
    struct copy_state state; /* that a table gets from this snapshot, but for its name */
};

static bool copies(const struct worker *worker)
{
    return !config_is(worker->job->config, "copy", "no");
}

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
        return worker->ops->prepare_to_create(worker->target, schema, true, error);
    }
    return copies(worker) && !may_replace(worker, table) ? refuse_rows(worker, table->bound, error)
                                                         : 0;
}

static int check_lengths(const struct applied_table *table, const GString *chunk,
                         struct error *error)
{
    g_autoptr(GString) row = g_string_new(NULL);

    for (struct reader lines = reader_of(slice_of(chunk));
         table->bound->length_limits != NULL && reader_has_more(&lines);) {
        bulk_take_row(&lines, table->bound->schema->columns->len, g_string_truncate(row, 0));
        if (table_check_lengths(table, slice_of(row), error) != 0)
            return -1;
    }
    return 0;
}

static int load_rows(struct copier *copier, const struct applied_table *table, struct error *error)
{
    struct worker *worker = copier->worker;
    g_autoptr(GString) chunk = g_string_new(NULL);
    int count;

    if (worker->ops->start_load(worker->target, table->bound->schema, error) != 0)
        return -1;
    while ((count = worker->source->snapshot->read(copier->snapshot, chunk, CHUNK_SIZE, error)) >
           0) {
        if (check_lengths(table, chunk, error) != 0 ||
            worker->ops->load(worker->target, slice_of(chunk), error) != 0)
            return -1;
        bytes_reset(&chunk, CHUNK_SIZE);
        worker->report.rows += (uint64_t)count;
        worker_report(worker);
    }
    return count < 0 ? -1 : worker->ops->finish_load(worker->target, error);
}

static int fill_table(struct copier *copier, struct applied_table *table,
                      const struct schema *schema, struct error *error)
{
    struct worker *worker = copier->worker;
    const struct target_ops *ops = worker->ops;

    if (!table->bound->exists) {
        if (ops->create_table(worker->target, schema, error) != 0 ||
            (copies(worker) && load_rows(copier, table, error) != 0))
            return -1;
        return ops->create_key(worker->target, schema, error);
    }
    if (!copies(worker))
        return 0;
    if ((may_replace(worker, table) ? ops->empty_table(worker->target, table->bound, error)
                                    : refuse_rows(worker, table->bound, error)) != 0)
        return -1;
    return load_rows(copier, table, error);
}

/* `schema` is NULL for a table that the source no longer has; its events are then just skipped. */
static int write_table(struct copier *copier, struct applied_table *table,
                       const struct schema *schema, struct error *error)
{
    struct worker *worker = copier->worker;
    const struct target_ops *ops = worker->ops;
    const struct apply_position *position = &worker->report.position;
    struct copy_state state = copier->state;
    bool is_stored = schema != NULL || table_is_followed(worker, table);

    state.namespace = table->state.namespace;
    state.name = table->state.name;
    table_unbind(worker, table);
    if (schema != NULL && (table_bind(worker, table, schema, error) != 0 ||
                           (!table->bound->exists &&
                            ops->prepare_to_create(worker->target, schema, false, error) != 0)))
        return -1;
    if (ops->begin(worker->target, position->trx, error) != 0 ||
        ((is_stored || table->is_stored) &&
         ops->set_copy_state(worker->target, table->is_stored ? &table->state : NULL,
                             is_stored ? &state : NULL, error) != 0) ||
        (schema != NULL && fill_table(copier, table, schema, error) != 0) ||
        ops->commit(worker->target, position, error) != 0)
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
    copier->snapshot =
        worker->source->snapshot->open(worker->task, worker->job->source, &log.checkpoint, error);
    if (copier->snapshot == NULL)
        return -1;
    copier->state.trx = log.end.trx - 1;
    g_strlcpy(copier->state.point, copier->snapshot->point, sizeof copier->state.point);
    return 0;
}

static int copy_table(struct copier *copier, struct applied_table *table, struct error *error)
{
    const struct snapshot_ops *ops = copier->worker->source->snapshot;
    g_autoptr(schema_ref_t) schema = NULL;

    if (!copies(copier->worker))
        return write_table(copier, table, table->to_copy, error);
    for (int snapshots = 0; snapshots < MOST_SNAPSHOTS_FOR_A_TABLE; snapshots++) {
        if (copier->snapshot == NULL && open_snapshot(copier, error) != 0)
            return -1;
        if (ops->open_table(copier->snapshot, table->to_copy, &schema, error) == 0)
            return write_table(copier, table, schema, error);
        if (error->class != ERROR_RETRY)
            return -1;
        g_clear_pointer(&copier->snapshot, ops->close);
    }
    error->class = ERROR_FATAL;
    return -1;
}

int copy_tables(struct worker *worker, struct error *error)
{
    struct copier copier = {worker, .state.log_id = log_id(worker->job->log)};
    int result = 0;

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
