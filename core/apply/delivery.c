/* Delivery to SQL tables. */
#include "core/apply/delivery.h"

#include "core/apply/laggards.h"
#include "core/apply/replay.h"
#include "core/apply/retelling.h"
#include "core/publish/publication.h"

static int open_target(struct worker *worker, struct error *error)
{
    const struct apply_job *job = worker->job;
    struct log_state log;

    log_get_state(job->log, &log);

    struct target_setup setup = {job->target, &log.checkpoint,
                                 .fires_triggers = config_is(job->config, "triggers", "fire")};
    worker->ops = connector_of(job->target)->target;
    worker->target = worker->ops->open(worker->task, &setup, error);
    if (worker->target == NULL)
        return -1;
    worker->ledger = ledger_new(worker->ops, worker->target,
                                config_text(job->target, "apply_position_schema"), job->source_id);
    return retelling_let_keys_act(worker, error);
}

static void close_target(struct worker *worker)
{
    g_clear_pointer(&worker->ledger, ledger_free);
    if (worker->target != NULL)
        worker->ops->close(g_steal_pointer(&worker->target));
}

static int rollback(struct worker *worker, struct error *error)
{
    return worker->ops->rollback(worker->target, error);
}

static int load(struct worker *worker, GArray *states, struct error *error)
{
    return ledger_load(worker->ledger, &worker->report.position, states, error);
}

static int create(struct worker *worker, struct error *error)
{
    return ledger_create(worker->ledger, &worker->report.position, error);
}

static int move(struct worker *worker, const struct apply_position *position, struct error *error)
{
    if (ledger_begin(worker->ledger, worker->report.position.trx, error) != 0)
        return -1;
    return ledger_commit(worker->ledger, position, error);
}

static int set_state(struct worker *worker, const struct copy_state *old,
                     const struct copy_state *state, struct error *error)
{
    if (ledger_begin(worker->ledger, worker->report.position.trx, error) != 0 ||
        ledger_set_state(worker->ledger, old, state, error) != 0)
        return -1;
    return ledger_commit(worker->ledger, &worker->report.position, error);
}

static int check_table(struct worker *worker, struct applied_table *table,
                       const struct schema *schema, struct precheck *precheck, struct error *error)
{
    if (copy_check_table(worker, table, schema, error) != 0)
        return -1;
    if (table->bound != NULL && table->bound->exists)
        return 1;
    precheck_note(precheck, "%s would be %s", table->projection->to->label,
                  table->bound == NULL ? "altered" : "created");
    return 0;
}

static const struct delivery to_tables = {
    .holder_noun = "table",
    .position_noun = "row in the position table",
    .open = open_target,
    .close = close_target,
    .rollback = rollback,
    .load = load,
    .create = create,
    .move = move,
    .set_state = set_state,
    .check_table = check_table,
    .copy_table = copy_table,
    .land = laggards_land,
    .advance = replay_advance,
    .skip = replay_skip,
};

const struct delivery *delivery_of(const struct config *target)
{
    return connector_of(target)->publisher != NULL ? &delivery_to_topics : &to_tables;
}
