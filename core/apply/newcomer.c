#include "core/apply/newcomer.h"

#include "core/apply/tables.h"
#include "core/engine/catalog.h"

int newcomers_load(struct worker *worker, struct error *error)
{
    if (!worker->job->has_until)
        return 0;

    g_autoptr(catalog_t) catalog = catalog_load(worker->job->channel_directory, error);
    if (catalog == NULL)
        return -1;
    g_clear_pointer(&worker->arrivals, g_hash_table_unref);
    worker->arrivals = g_hash_table_ref(catalog->arrivals);
    return 0;
}

uint64_t newcomer_arrival(const struct worker *worker, const struct applied_table *table)
{
    if (worker->arrivals == NULL)
        return 0;

    g_autofree char *identity =
        schema_identity(table->state.source_namespace, table->state.source_name);
    const uint64_t *trx = g_hash_table_lookup(worker->arrivals, identity);
    return trx != NULL && *trx >= worker->first_trx ? *trx : 0;
}

/* A name that has been dropped comes back with a gap, which asks for the copy. */
bool newcomer_is_awaited(const struct worker *worker, const struct applied_table *table)
{
    bool was_dropped = table->state.log_id == log_id(worker->job->log);

    return worker->job->has_until && !table_is_ours(worker, table) &&
           (was_dropped || newcomer_arrival(worker, table) > worker->report.position.trx);
}

bool newcomer_comes_with(const struct worker *worker, const struct applied_table *table,
                         const struct event *ddl)
{
    uint64_t arrival = newcomer_arrival(worker, table);

    return ddl->change.schema->columns->len > 0 && (arrival == ddl->trx || arrival == ddl->trx + 1);
}
