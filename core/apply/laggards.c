#include "core/apply/laggards.h"

#include "core/apply/difference.h"
#include "core/apply/follow.h"
#include "core/apply/replay.h"
#include "core/apply/tables.h"

static struct applied_table *table_at(struct worker *worker, const struct cascade_end *end)
{
    return tables_get_named(worker, end->namespace, end->name);
}

/* The search for orphans compares the children with their parents. */
static GPtrArray *tables_involved(struct worker *worker, const GPtrArray *keys)
{
    GPtrArray *tables = g_ptr_array_new();

    for (guint i = 0; i < keys->len; i++) {
        const struct cascade *key = keys->pdata[i];
        struct applied_table *child = table_at(worker, &key->child);
        if (!child->is_selected)
            continue;
        g_ptr_array_add(tables, child);
        if (key->is_loose && (child->bound == NULL || !child->bound->keeps_collations))
            g_ptr_array_add(tables, table_at(worker, &key->parent));
    }
    return tables;
}

/* The copy after a crash must make up for all that the table has missed, deletes too. */
static bool may_lag(const struct worker *worker)
{
    return worker_copies_again(worker) && !config_is(worker->job->config, "copy", "merge");
}

static bool flows(const struct worker *worker, const struct applied_table *table)
{
    return table->is_selected && !table->is_aside && table_is_followed(worker, table);
}

bool laggards_put_off(struct worker *worker, const GPtrArray *keys)
{
    g_autoptr(GPtrArray) tables = tables_involved(worker, keys);
    bool is_put_off = false;

    for (guint i = 0; i < tables->len; i++)
        is_put_off |= ((struct applied_table *)tables->pdata[i])->is_aside;
    for (guint i = 0; is_put_off && i < tables->len; i++) {
        if (!flows(worker, tables->pdata[i]))
            continue;
        worker->awaits_aside = true;
        if (may_lag(worker))
            g_ptr_array_add(worker->to_lag, tables->pdata[i]);
    }
    return is_put_off;
}

bool laggards_are_owed(struct worker *worker, const GPtrArray *keys, uint64_t trx)
{
    for (guint i = 0; i < keys->len; i++) {
        if (table_is_owed(table_at(worker, &((struct cascade *)keys->pdata[i])->child), trx))
            return true;
    }
    return false;
}

int laggards_admit(struct worker *worker, struct error *error)
{
    while (worker->to_lag->len > 0) {
        struct applied_table *table = g_ptr_array_steal_index_fast(worker->to_lag, 0);
        struct laggard laggard = {table, table->state};
        worker->awaits_aside = false;
        if (!flows(worker, table))
            continue;
        if (table_make_pending(worker, table, error) != 0)
            return -1;
        table->is_aside = true;
        table->owed_from = worker->report.position.trx + 1;
        g_array_append_val(worker->laggards, laggard);
    }
    return 0;
}

/* The first one answers for a hindrance that is no laggard's own. */
static guint find_culprit(const GArray *laggards, const struct applied_table *table)
{
    for (guint i = 0; i < laggards->len; i++) {
        if (g_array_index(laggards, struct laggard, i).table == table)
            return i;
    }
    return 0;
}

/* Those whose columns have changed while they lagged. */
static GPtrArray *find_reshaped(const GArray *laggards)
{
    GPtrArray *reshaped = g_ptr_array_new();

    for (guint i = 0; i < laggards->len; i++) {
        const struct laggard *laggard = &g_array_index(laggards, struct laggard, i);
        const struct schema *latest = laggard->table->latest;
        if (latest != NULL && laggard->state.schema != NULL &&
            !difference_is_none(laggard->state.schema, latest))
            g_ptr_array_add(reshaped, laggard->table);
    }
    return reshaped;
}

/* Those that stand in the way are taken out, one by one, and added to `left`. Returns how it has
 * gone for the table that was copied, or -1. */
static int catch_up(struct worker *worker, const struct applied_table *copied, GPtrArray *left,
                    struct error *error)
{
    g_autoptr(GPtrArray) reshaped = find_reshaped(worker->laggards);
    int landing = LANDING_DONE;
    bool is_row_by_row = false;

    while (worker->laggards->len > 0) {
        struct hindrance hindrance;
        int is_done = replay_catch_up(worker, is_row_by_row, &hindrance, error);
        if (is_done != 0)
            return is_done < 0 ? -1 : landing;
        /* A cascade that precedes the table's own events finds it in its latest shape. */
        if (hindrance.is_conflict && reshaped->len > 0)
            hindrance = (struct hindrance){.table = reshaped->pdata[0]};
        if (hindrance.is_conflict && !is_row_by_row) {
            is_row_by_row = true;
            continue;
        }

        guint index = find_culprit(worker->laggards, hindrance.table);
        struct applied_table *culprit =
            g_array_index(worker->laggards, struct laggard, index).table;
        g_array_remove_index(worker->laggards, index);
        g_ptr_array_remove(reshaped, culprit);
        culprit->owed_from = 0;
        if (culprit == copied)
            landing = hindrance.is_conflict ? LANDING_REFUSED : LANDING_OUTDATED;
        else
            g_ptr_array_add(left, culprit);
    }
    return landing;
}

/* Returns what is to become of the table if the catching up succeeds, or -1. */
static int write_rows(struct worker *worker, struct applied_table *table,
                      const struct new_rows *rows, struct error *error)
{
    if (rows->needs_reshaping)
        return follow_reshape(worker, table, rows->state.schema, error) == 0 ? LANDING_OUTDATED
                                                                             : -1;
    if (!rows->are_read)
        return LANDING_REFUSED;

    int is_written = rows->spool != NULL ? copy_from_spool(worker, table, rows, error) : 1;
    return is_written < 0 ? -1 : is_written ? LANDING_DONE : LANDING_REFUSED;
}

int laggards_land(struct worker *worker, struct applied_table *table, struct new_rows *rows,
                  struct error *error)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    int written = write_rows(worker, table, rows, error);

    worker->awaits_aside = false;
    g_ptr_array_set_size(worker->to_lag, 0);
    table->owed_from = written == LANDING_DONE ? MAX(table->owed_from, rows->state.trx + 1) : 0;
    if (written == LANDING_DONE)
        g_array_prepend_vals(worker->laggards, &(struct laggard){table, rows->state}, 1);

    int landing = written >= 0 ? catch_up(worker, table, left, error) : -1;
    if (landing < 0)
        return -1;
    for (guint i = 0; i < worker->laggards->len; i++)
        table_end_aside(worker, g_array_index(worker->laggards, struct laggard, i).table);
    for (guint i = 0; i < left->len; i++)
        table_end_aside(worker, left->pdata[i]);
    g_array_set_size(worker->laggards, 0);
    return written == LANDING_DONE ? landing : written;
}
