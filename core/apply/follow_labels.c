/* An enum gains a label without any table changing, so a row may have it before the log tells. */
#include "core/apply/follow.h"

#include "core/apply/trail.h"
#include "core/engine/snapshot.h"

static bool has_enums(const struct schema *schema)
{
    for (guint i = 0; i < schema->custom_types->len; i++) {
        if (custom_type_labels(&g_array_index(schema->custom_types, struct custom_type, i)).data)
            return true;
    }
    return false;
}

/* NULL if the source does not tell. */
static struct schema *ask_source(const struct worker *worker, const struct schema *name)
{
    const struct snapshot_ops *ops = worker->source->snapshot;
    struct schema *found = NULL;
    struct log_state log;
    struct error ignored;

    log_get_state(worker->job->log, &log);

    struct snapshot_setup setup = {worker->job->source, &log.checkpoint,
                                   .directory = log_directory(worker->job->log)};
    struct snapshot *snapshot = ops->open(worker->task, &setup, &ignored);
    if (snapshot != NULL && ops->open_table(snapshot, name, &found, &ignored) != 0)
        g_clear_pointer(&found, schema_unref);
    g_clear_pointer(&snapshot, ops->close);
    return found;
}

int follow_labels(struct worker *worker, const struct applied_table *table, struct error *error)
{
    struct error ignored;

    if (table == NULL || table->projection == NULL || !follow_alters(worker) ||
        !worker_has_snapshots(worker) || !has_enums(table->projection->to))
        return 0;

    g_autoptr(schema_ref_t) now = ask_source(worker, table->projection->from);
    struct projection *projection =
        now != NULL ? projection_new(worker->rules, now, &ignored) : NULL;
    if (projection == NULL)
        return 0;

    struct alteration alteration = {ALTER_TYPES, projection->to,
                                    .trail = trail_start(worker, table)};
    int result = worker->ops->alter(worker->target, &alteration, error);
    projection_free(projection);
    return result == 0 ? 0
                       : error_wrap(error, "cannot add the source's new labels for %s", now->label);
}
