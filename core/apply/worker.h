/* The state that the parts of an applier's worker share. */
#pragma once

#include "core/apply/job.h"
#include "core/log/cursor.h"
#include "core/model/selection.h"
#include "core/rules/projection.h"

struct applied_table {
    bool is_selected;
    struct copy_state state; /* its events up to here are skipped */
    bool is_stored;          /* the state has a row on the target */
    struct schema *to_copy;  /* set while it waits for a copy */
    struct schema *latest;   /* the channel's, until the log has shown one */

    /* For the schema of its latest event. */
    struct projection *projection;
    struct target_table *bound;

    bool keeps_order;                /* a set of its changes has failed before */
    struct net_changes *net_changes; /* the batch's */

    uint64_t judged_trx; /* the latest transaction that was compared with the state */
    bool is_in_copy;     /* and the outcome */
};

struct worker {
    struct apply_job *job;
    struct task *task;
    const struct connector *source;
    const struct target_ops *ops;
    struct target *target;
    struct ledger *ledger;
    struct selection *selection;
    struct rules *rules;
    struct apply_report report;

    GHashTable *tables;       /* identity on the source -> struct applied_table */
    GHashTable *destinations; /* identity on the target -> the first selected one that goes there */
    GPtrArray *to_copy;       /* struct applied_table */
    bool has_triggers;

    struct cursor *cursor;
    bool is_positioned; /* the cursor stands after the target's position */
    uint64_t row_by_row_until;
    struct batch *batch;
};

/* Publishes `report`. */
void worker_report(struct worker *worker);

/* Whether existing rows are copied. */
static inline bool worker_copies(const struct worker *worker)
{
    return !config_is(worker->job->config, "copy", "no");
}
