#include "core/apply/newcomer.h"

#include "core/apply/tables.h"
#include "core/engine/catalog.h"

static struct catalog *load(struct worker *worker, struct error *error)
{
    struct catalog *catalog = catalog_load(worker->job->channel_directory, error);

    if (catalog == NULL)
        return NULL;
    g_clear_pointer(&worker->arrivals, g_hash_table_unref);
    worker->arrivals = g_hash_table_ref(catalog->arrivals);
    return catalog;
}

int newcomers_load(struct worker *worker, struct error *error)
{
    if (!worker->job->has_until && worker->publication == NULL)
        return 0;

    g_autoptr(catalog_t) catalog = load(worker, error);
    return catalog != NULL ? 0 : -1;
}

/* The catalog is saved just after the log, so a table that it does not know is new. */
int newcomer_is_one(struct worker *worker, const struct schema *schema, struct error *error)
{
    g_autoptr(catalog_t) catalog = load(worker, error);

    if (catalog == NULL)
        return -1;
    return !g_hash_table_contains(catalog->once_captured, schema->identity) ||
           newcomer_arrival(worker, tables_get(worker, schema)) != 0;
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

    return worker->arrivals != NULL && !table_is_ours(worker, table) &&
           (was_dropped || newcomer_arrival(worker, table) > worker->report.position.trx);
}

bool newcomer_comes_with(const struct worker *worker, const struct applied_table *table,
                         const struct event *ddl)
{
    uint64_t arrival = newcomer_arrival(worker, table);

    return ddl->change.schema->columns->len > 0 && (arrival == ddl->trx || arrival == ddl->trx + 1);
}
