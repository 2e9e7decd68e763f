#include "core/apply/retelling.h"

#include "core/apply/tables.h"
#include "core/engine/catalog.h"

enum {
    LOOK_AHEAD_EVENTS = 1000000
};

static struct history history_of(const struct worker *worker)
{
    struct log_state log;

    log_get_state(worker->job->log, &log);
    return worker->source->describe_history(&log.checkpoint);
}

/* Returns 1 if an event of the table lies before the applier's next transaction; 0; or -1. */
static int is_passed(struct worker *worker, const struct schema *schema, uint64_t arrival,
                     struct error *error)
{
    struct log_state log;
    struct event event;
    int found;

    log_get_state(worker->job->log, &log);
    if (arrival >= worker->first_trx || arrival < log.first.trx)
        return arrival < worker->first_trx;
    if (cursor_seek_trx(worker->cursor, arrival, error) != 0)
        return -1;
    while ((found = cursor_next(worker->cursor, &event, error)) > 0 &&
           event.trx < worker->first_trx) {
        if (event.change.schema->table_id == schema->table_id)
            return 1;
    }
    return MIN(found, 0);
}

static int check_table(struct worker *worker, const struct catalog *catalog,
                       const struct schema *schema, struct error *error)
{
    const struct applied_table *table = tables_get(worker, schema);
    const uint64_t *arrival = g_hash_table_lookup(catalog->arrivals, schema->identity);

    if (!table->is_selected || table_is_ours(worker, table))
        return 0;

    int is_late = is_passed(worker, schema, arrival != NULL ? *arrival : 1, error);
    if (is_late <= 0)
        return is_late;
    error_set(error, ERANGE,
              "the first rows of %s lie before the applier's place in the log, and there is no "
              "source to copy them from",
              schema->label);
    return error_hint(error,
                      "give the table an applier of its own, on a channel whose log has them "
                      "all; or set `copy = no` to follow changes from here on");
}

int retelling_check(struct worker *worker, const GPtrArray *schemas, struct error *error)
{
    if (!worker_copies_from_log(worker))
        return 0;
    if (worker->first_trx == 1 && history_of(worker).lacks_start) {
        error_set(
            error, ERANGE,
            "the channel has missed the first records of its source, so tables may lack rows");
        return error_hint(error, "load the target by other means, and set `copy = no`");
    }

    g_autoptr(catalog_t) catalog = catalog_load(worker->job->channel_directory, error);
    for (guint i = 0; catalog != NULL && i < schemas->len; i++) {
        if (check_table(worker, catalog, schemas->pdata[i], error) != 0)
            return -1;
    }
    return catalog != NULL ? 0 : -1;
}

const char *retelling_policy(const struct worker *worker)
{
    const struct config *config = worker->job->config;
    g_autofree char *chosen = config_peek(config_source(config), "on_conflict");

    if (chosen == NULL && !worker_has_snapshots(worker) &&
        (config_is(config, "copy", "merge") || history_of(worker).may_repeat))
        return "overwrite";
    return config_text(config, "on_conflict");
}

int retelling_let_keys_act(struct worker *worker, struct error *error)
{
    const char *sql = worker->ops->words.let_keys_act;

    if (worker_has_snapshots(worker) || !config_is(worker->job->config, "triggers", "fire") ||
        sql == NULL || !history_of(worker).may_repeat)
        return 0;
    worker->has_acting_keys = worker->has_triggers = true;
    return *sql != '\0' ? worker->ops->run(worker->target, sql, NULL, error) : 0;
}

static int refuse_cascade(const struct worker *worker, char **key, struct error *error)
{
    error_set(error, ENOTSUP,
              "the foreign key %s of %s.%s cascades, and records from MySQL lack what that does",
              key[2], key[0], key[1]);
    error_hint(error,
               "%scapture MySQL with cdcfs itself; or set `accept = cascades` on the channel if "
               "the source has no such key",
               worker->ops->words.let_keys_act == NULL ? ""
               : history_of(worker).is_scattered
                   ? "the target's keys can do it, with `triggers = fire`, only if all tables come "
                     "in one partition of one topic. Have the producer write them so; or "
                   : "set `triggers = fire`, so that the target's keys do it; or ");
    return error_as_conflict(error);
}

int retelling_check_cascades(struct worker *worker, struct error *error)
{
    struct history history =
        worker_has_snapshots(worker) ? (struct history){0} : history_of(worker);

    if (!history.hides_cascades || (worker->has_acting_keys && !history.is_scattered))
        return 0;
    if (worker->target_cascades == NULL) {
        g_autoptr(GPtrArray) rows = sql_rows_new();
        if (worker->ops->run(worker->target, worker->ops->words.list_cascades,
                             &(struct sql_result){.rows = rows}, error) != 0)
            return -1;
        worker->target_cascades = g_steal_pointer(&rows);
    }
    for (guint i = 0; i < worker->target_cascades->len; i++) {
        char **key = worker->target_cascades->pdata[i];
        g_autofree char *child = schema_identity(key[0], key[1]);
        if (g_hash_table_contains(worker->destinations, child))
            return refuse_cascade(worker, key, error);
    }
    return 0;
}

bool retelling_starts_anew(struct worker *worker, const struct applied_table *table)
{
    struct error ignored;
    struct event event;

    worker->is_positioned = false;
    if (worker_has_snapshots(worker) || !(worker->applied_ops >> OP_TRUNCATE & 1) ||
        cursor_seek_trx(worker->cursor, worker->report.position.trx + 1, &ignored) != 0)
        return false;
    for (int i = 0; i < LOOK_AHEAD_EVENTS && cursor_next(worker->cursor, &event, &ignored) > 0;
         i++) {
        if (event.change.op != OP_DDL && tables_get(worker, event.change.schema) == table)
            return event.change.op == OP_TRUNCATE;
    }
    return false;
}
