#include "core/apply/copy.h"

#include "core/apply/delivery.h"
#include "core/apply/follow.h"
#include "core/apply/load.h"
#include "core/apply/newcomer.h"
#include "core/apply/resolver.h"
#include "core/apply/scope.h"
#include "core/apply/tables.h"
#include "core/apply/trail.h"
#include "core/model/cascade.h"

bool copy_takes_rows(const struct worker *worker, const struct applied_table *table)
{
    return worker_copies(worker) || (worker_has_snapshots(worker) && table->state.is_pending &&
                                     table_is_ours(worker, table));
}

static bool merges(const struct worker *worker)
{
    return config_is(worker->job->config, "copy", "merge");
}

bool copy_may_find_rows(const struct worker *worker, const struct applied_table *table)
{
    return table_is_ours(worker, table) || !config_is(worker->job->config, "copy", "yes");
}

static int refuse_rows(struct worker *worker, struct applied_table *table, struct error *error)
{
    int has_rows = table_has_own_rows(worker, table, error);

    if (has_rows <= 0)
        return has_rows;
    error_set(error, ENOTEMPTY, "table %s already has rows on the target",
              table->bound->schema->label);
    return error_hint(error,
                      "set `copy = replace` to delete them first, `copy = merge` to overwrite "
                      "them by key, or `copy = no` to keep them and only follow changes; or "
                      "exclude the table");
}

static int check_merge(const struct worker *worker, const struct applied_table *table,
                       struct error *error)
{
    if (!merges(worker) || table->bound->schema->has_key)
        return 0;
    error_set(error, EINVAL, "%s has no key to merge by", table->bound->schema->label);
    return error_hint(error, "give it one, exclude it, or use `copy = replace`");
}

int copy_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct error *error)
{
    if (table_bind(worker, table, schema, error) != 0)
        return table->projection != NULL && error->class == ERROR_CONFLICT &&
                       follow_will_come(worker, table, schema)
                   ? 0
                   : -1;
    if (!table->bound->exists) {
        if (table_is_followed(worker, table) && worker_has_snapshots(worker))
            table_want_copy(worker, table, schema);
        return worker->ops->prepare_to_create(worker->target, table->bound->schema, NULL, error);
    }
    if (!table_is_followed(worker, table) && check_merge(worker, table, error) != 0)
        return -1;
    return copy_may_find_rows(worker, table) ? 0 : refuse_rows(worker, table, error);
}

static int create(struct worker *worker, struct applied_table *table, const struct schema *schema,
                  struct error *error)
{
    const struct target_ops *ops = worker->ops;

    if (ops->create_table != NULL &&
        (ops->create_table(worker->target, table->bound->schema, error) != 0 ||
         ledger_forget_other_writers(worker->ledger, table->bound->schema, error) != 0))
        return -1;
    table_unbind(worker, table);
    return table_bind(worker, table, schema, error);
}

static int create_key(struct worker *worker, const struct applied_table *table, struct error *error)
{
    const struct target_ops *ops = worker->ops;

    return ops->create_key != NULL ? ops->create_key(worker->target, table->bound->schema, error)
                                   : 0;
}

/* Begins a turn, and looks at the table anew: another applier may have created it meanwhile. */
static int bind_in_turn(struct worker *worker, struct applied_table *table,
                        const struct schema *schema, struct error *error)
{
    table_unbind(worker, table);
    if (ledger_begin_turn(worker->ledger, error) != 0)
        return -1;
    return table_bind(worker, table, schema, error);
}

/* Several appliers may want a table with a tag at once, so they take turns, and do not keep each
 * other waiting for a whole copy. */
static int create_shared(struct worker *worker, struct applied_table *table,
                         const struct schema *schema, struct error *error)
{
    if (bind_in_turn(worker, table, schema, error) != 0)
        return -1;
    if (!table->bound->exists &&
        (ledger_mark(worker->ledger, trail_start(worker, table), error) != 0 ||
         create(worker, table, schema, error) != 0 || create_key(worker, table, error) != 0))
        return -1;
    table_unbind(worker, table);
    return ledger_commit_turn(worker->ledger, error) == 0 ? table_bind(worker, table, schema, error)
                                                          : -1;
}

static int prepare_to_create(struct worker *worker, const struct applied_table *table,
                             struct error *error)
{
    return worker->ops->prepare_to_create(worker->target, table->bound->schema,
                                          trail_start(worker, table), error);
}

/* Where creating commits by itself, it does not fail if another applier was quicker. So they take
 * turns, or the slower would take the other for a writer of some former table of that name. */
static int create_in_turn(struct worker *worker, struct applied_table *table,
                          const struct schema *schema, struct error *error)
{
    if (bind_in_turn(worker, table, schema, error) != 0)
        return -1;
    if (!table->bound->exists &&
        (ledger_forget_other_writers(worker->ledger, table->bound->schema, error) != 0 ||
         ledger_commit_within_turn(worker->ledger, error) != 0 ||
         prepare_to_create(worker, table, error) != 0))
        return -1;
    return ledger_commit_turn(worker->ledger, error);
}

static int prepare(struct worker *worker, struct applied_table *table, const struct schema *schema,
                   struct error *error)
{
    table_unbind(worker, table);
    if (table_bind(worker, table, schema, error) != 0)
        return -1;
    if (table->bound->exists)
        return 0;
    /* Where creating commits by itself, the new table must not pass for the one that was followed.
     */
    if ((table_is_followed(worker, table) && worker_copies(worker) &&
         table_make_pending(worker, table, error) != 0) ||
        (worker->ops->create_table == NULL ? create_in_turn(worker, table, schema, error)
                                           : prepare_to_create(worker, table, error)) != 0)
        return -1;
    return table->projection->has_tag ? create_shared(worker, table, schema, error) : 0;
}

/* `supply` is NULL if the table takes no rows. */
static int fill(struct worker *worker, const struct supply *supply, struct applied_table *table,
                const struct schema *schema, struct error *error)
{
    const char *trail = trail_start(worker, table);
    bool is_new = !table->bound->exists;

    if (ledger_mark(worker->ledger, trail, error) != 0 ||
        (is_new && create(worker, table, schema, error) != 0))
        return -1;
    if (supply != NULL && supply_is_native(supply) &&
        (!is_new || !table->projection->is_verbatim || table->bound->extents != NULL)) {
        error_set(error, EAGAIN, "it has changed while its copy began");
        error->class = ERROR_RETRY;
        return -1;
    }
    if ((supply != NULL || (worker_copies_from_log(worker) && !table_is_ours(worker, table))) &&
        !is_new &&
        (merges(worker)                      ? check_merge(worker, table, error)
         : copy_may_find_rows(worker, table) ? table_empty_own(worker, table, trail, error)
                                             : refuse_rows(worker, table, error)) != 0)
        return -1;
    table->trail = trail;
    g_clear_pointer(&table->trail_before, g_free);
    if (supply != NULL && load_table(worker, supply, table, merges(worker) && !is_new, error) != 0)
        return -1;
    return is_new ? create_key(worker, table, error) : 0;
}

/* Where creating commits by itself, the new table outlasts a copy that is cut short. The next one
 * must know its shape, since the source's may have changed by then. */
static int note_creation(struct worker *worker, struct applied_table *table,
                         const struct schema *schema, struct error *error)
{
    if (table->bound->exists || worker->ops->create_table != NULL)
        return 0;

    struct copy_state state = table_pending_state(worker, table);
    state.schema = (struct schema *)schema;
    state.is_pending = table_is_ours(worker, table);
    state.log_id = state.is_pending ? state.log_id : 0;
    return table_store_state(worker, table, &state, false, error);
}

/* Such a table may be reshaped only while it is as it was left. */
static int adopt_unfilled(struct worker *worker, struct applied_table *table,
                          const struct schema *schema, struct error *error)
{
    if (!table_is_unfilled(table) || !follow_will_come(worker, table, schema))
        return 0;
    if (table_bind(worker, table, table->state.schema, error) != 0)
        return error->class == ERROR_CONFLICT ? 0 : -1;

    int has_rows = table->bound->exists ? table_has_own_rows(worker, table, error) : 1;
    return has_rows == 0 ? table_make_pending(worker, table, error) : MIN(has_rows, 0);
}

static int write_table(struct copier *copier, struct applied_table *table,
                       const struct schema *schema, bool has_rows, struct error *error)
{
    struct worker *worker = copier->worker;
    const struct apply_position *position = &worker->report.position;

    if ((has_rows && (adopt_unfilled(worker, table, schema, error) != 0 ||
                      follow_reshape(worker, table, schema, error) != 0)) ||
        prepare(worker, table, schema, error) != 0 ||
        (has_rows && note_creation(worker, table, schema, error) != 0))
        return -1;

    struct copy_state state = copier_state_after(copier, table, schema, has_rows);
    if (ledger_begin(worker->ledger, position->trx, error) != 0 ||
        ledger_set_state(worker->ledger, table->is_stored ? &table->state : NULL, &state, error) !=
            0 ||
        fill(worker, has_rows ? &(struct supply){.snapshot = copier->snapshot} : NULL, table,
             schema, error) != 0 ||
        ledger_commit(worker->ledger, position, error) != 0)
        return -1;
    table_unbind(worker, table);
    table_take_state(table, &state);
    table_note_schema(table, schema);
    return 0;
}

/* The events of a table that the source no longer has are just skipped. */
static int note_absence(struct copier *copier, struct applied_table *table, struct error *error)
{
    struct worker *worker = copier->worker;
    struct copy_state state = copier_state_after(copier, table, NULL, true);
    bool is_ours = table_is_ours(worker, table);

    if (is_ours && follow_drop(worker, table, error) != 0)
        return -1;
    is_ours &= table->is_stored;
    if (table->is_stored &&
        table_store_state(worker, table, is_ours ? &state : NULL, false, error) != 0)
        return -1;
    table_take_state(table, &state);
    table->is_stored = is_ours;
    return 0;
}

/* Nothing is applied before the first copy is done. */
static bool is_past_first_copy(const struct worker *worker)
{
    g_autoptr(GList) tables = g_hash_table_get_values(worker->tables);
    bool is_past = worker->has_replayed;

    for (GList *each = tables; !is_past && each != NULL; each = each->next) {
        const struct applied_table *table = each->data;
        is_past =
            table_is_followed(worker, table) && table->state.trx < worker->report.position.trx;
    }
    return is_past;
}

/* Whether the table can be made without a copy. Returns 1 or 0, or -1. */
static int starts_empty(struct worker *worker, struct applied_table *table, struct error *error)
{
    if (table->state.log_id == log_id(worker->job->log) || newcomer_arrival(worker, table) == 0)
        return 0;
    if (table_bind(worker, table, table->to_copy, error) != 0)
        return -1;

    int has_rows = table->bound->exists ? table_has_own_rows(worker, table, error) : 0;
    return has_rows < 0 ? -1 : !has_rows;
}

/* In a ring, a later table that has rows on the target has come from there. Returns 1 or 0, or -1.
 */
static int has_come_from_target(struct worker *worker, struct applied_table *table,
                                struct error *error)
{
    bool is_ordered =
        worker->job->is_attended && !worker->has_replayed && copy_may_find_rows(worker, table);

    if (!worker->report.is_in_ring || table_is_ours(worker, table) || is_ordered ||
        !is_past_first_copy(worker))
        return 0;
    if (table_bind(worker, table, table->to_copy, error) != 0)
        return -1;
    return table->bound->exists ? table_has_own_rows(worker, table, error) : 0;
}

static bool may_be_native(struct worker *worker, struct applied_table *table)
{
    struct error shown_later;

    if (worker->source->target != worker->ops || worker->ops->start_load == NULL)
        return false;
    table_unbind(worker, table);
    return table_bind(worker, table, table->to_copy, &shown_later) == 0 && !table->bound->exists &&
           table->projection->is_verbatim;
}

/* For a table whose rows are all to come from the log. */
static int make_table(struct copier *copier, struct applied_table *table, struct error *error)
{
    struct worker *worker = copier->worker;

    if (table_is_followed(worker, table) && worker_copies_from_log(worker) &&
        table->bound != NULL && !table->bound->exists) {
        error_set(error, ENOENT, "it is gone from the target, and there is no source to read");
        return error_hint(error, "restore it, or set `copy = no` to go on with an empty one");
    }
    if (follow_reshape(worker, table, table->to_copy, error) != 0)
        return -1;
    return write_table(copier, table, table->to_copy, false, error);
}

int copy_table(struct copier *copier, struct applied_table *table, struct error *error)
{
    if (!worker_has_snapshots(copier->worker))
        return make_table(copier, table, error);

    g_autoptr(schema_ref_t) schema = NULL;
    int only_follows =
        copy_takes_rows(copier->worker, table) ? starts_empty(copier->worker, table, error) : 1;

    if (only_follows == 0)
        only_follows = has_come_from_target(copier->worker, table, error);
    if (only_follows != 0)
        return only_follows < 0 ? -1 : write_table(copier, table, table->to_copy, false, error);
    if (copier_open_table(copier, table->to_copy, may_be_native(copier->worker, table), &schema,
                          error) != 0)
        return -1;
    return schema != NULL ? write_table(copier, table, schema, true, error)
                          : note_absence(copier, table, error);
}

/* A cascade can pass through a table only if its point is no later than its children's. */
static int compare_parents_first(const void *a, const void *b)
{
    return schema_count_cascades_onward((*(struct applied_table *const *)b)->to_copy) -
           schema_count_cascades_onward((*(struct applied_table *const *)a)->to_copy);
}

void copy_sort(struct worker *worker)
{
    g_ptr_array_sort(worker->to_copy, compare_parents_first);
}

/* Without an estimate, `status` only lacks the time that is left. */
static void start_progress(struct worker *worker, struct applied_table **tables, size_t count)
{
    g_autoptr(GPtrArray) schemas = g_ptr_array_new();
    struct apply_report *report = &worker->report;
    struct error ignored;

    report->tables_copied = 0;
    report->rows_copied = report->rows_expected = 0;
    for (size_t i = 0; i < count; i++) {
        if (copy_takes_rows(worker, tables[i]))
            g_ptr_array_add(schemas, tables[i]->to_copy);
    }
    if (schemas->len > 0)
        worker->source->estimate_rows(worker->task, worker->job->source, schemas,
                                      &report->rows_expected, &ignored);
}

int copy_tables(struct worker *worker, struct error *error)
{
    struct copier copier = {.worker = worker};
    int result = 0;

    copy_sort(worker);
    start_progress(worker, (struct applied_table **)worker->to_copy->pdata, worker->to_copy->len);
    for (guint i = 0; result == 0 && i < worker->to_copy->len; i++) {
        struct applied_table *table = worker->to_copy->pdata[i];
        worker->report.tables_to_copy = worker->to_copy->len - i;
        worker->report.tables_copied = i;
        worker->report.is_healthy |= i > 0;
        worker_report(worker);
        result = worker->delivery->copy_table(&copier, table, error);
        if (result != 0)
            error_wrap(error, "cannot copy %s", table->to_copy->label);
        g_clear_pointer(&table->to_copy, schema_unref);
        table->tries_aside = 0;
    }
    g_clear_pointer(&copier.snapshot, worker->source->snapshot->close);
    if (result != 0)
        return -1;
    worker->report.tables_to_copy = 0;
    worker->report.tables_copied = worker->to_copy->len;
    g_ptr_array_set_size(worker->to_copy, 0);
    return 0;
}

/* Rewriting the pending state locks it against another applier's copy, and leaves the position
 * free. */
static int fill_pending(struct worker *worker, const struct supply *supply,
                        struct applied_table *table, const struct schema *schema,
                        struct error *error)
{
    if (ledger_begin_aside(worker->ledger, &table->state, error) != 0 ||
        fill(worker, supply, table, schema, error) != 0)
        return -1;
    return worker->ops->run(worker->target, "COMMIT", NULL, error);
}

/* Returns 1; 0 if the rows must be copied in the usual way, or after reshaping; or -1. */
static int read_aside(struct copier *copier, struct applied_table *table, bool spools,
                      struct new_rows *rows, struct error *error)
{
    struct worker *worker = copier->worker;
    const struct schema *schema = rows->state.schema;

    if (worker->target != NULL) {
        rows->needs_reshaping =
            follow_will_come(worker, table, schema) && table->state.schema != NULL;
        if (rows->needs_reshaping)
            return 0;
        if (table_bind(worker, table, schema, error) != 0)
            return error->class == ERROR_CONFLICT ? 0 : -1;
    }
    if (spools || !table->bound->exists || table->bound->runs_triggers) {
        rows->spool = spool_new(worker->job->directory);
        return load_spool(worker, copier->snapshot, rows->spool, error);
    }
    return fill_pending(worker, &(struct supply){.snapshot = copier->snapshot}, table, schema,
                        error) == 0
               ? 1
               : -1;
}

static int fill_aside(struct copier *copier, struct applied_table *table, bool spools,
                      struct new_rows *rows, struct error *error)
{
    struct copy_state *copied = &rows->state;

    if (copier_open_table(copier, table->to_copy, false, &copied->schema, error) != 0)
        return -1;

    int is_read = copied->schema != NULL ? read_aside(copier, table, spools, rows, error) : 0;
    if (is_read <= 0)
        return is_read;

    struct copy_state state = copier_state_after(copier, table, NULL, true);
    copied->log_id = state.log_id;
    copied->trx = state.trx;
    g_strlcpy(copied->point, state.point, sizeof copied->point);
    rows->are_read = true;
    return 0;
}

int copy_aside(struct worker *worker, const struct schema *name, const struct copy_state *pending,
               bool spools, struct new_rows *rows, struct error *error)
{
    struct applied_table *table = tables_get(worker, name);
    struct copier copier = {.worker = worker};

    rows->state = *pending;
    rows->state.schema = NULL;
    rows->state.is_pending = false;
    table_take_state(table, pending);
    table_want_copy(worker, table, name);
    start_progress(worker, &table, 1);

    int result = fill_aside(&copier, table, spools, rows, error);
    g_clear_pointer(&copier.snapshot, worker->source->snapshot->close);
    return result;
}

/* The other tables have moved on since the rows were read, so a trigger or a foreign key may refuse
 * them where it would take newer ones. */
int copy_from_spool(struct worker *worker, struct applied_table *table, const struct new_rows *rows,
                    struct error *error)
{
    const struct schema *schema = rows->state.schema;
    int result = 1;

    if (prepare(worker, table, schema, error) != 0 ||
        fill_pending(worker, &(struct supply){.spool = rows->spool}, table, schema, error) != 0)
        result = -1;
    if (result < 0 && error->class == ERROR_CONFLICT)
        result = worker->ops->rollback(worker->target, error);
    table_unbind(worker, table);
    return result;
}
