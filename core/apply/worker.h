/* A connection to an applier's target, with its rules and its tables. An applier runs on one, and
 * a check, a verification or a copy beside it opens another. */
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

    /* See aside.h. */
    bool is_aside;        /* its events are passed over */
    uint64_t owed_from;   /* unless 0, those from this trx on are to be made up for */
    uint64_t outdated_at; /* the latest trx that has meanwhile called for a new copy of it */
    unsigned tries_aside;

    /* For the schema of its latest event. */
    struct projection *projection;
    struct target_table *bound;

    /* The schemas, besides the state's, that the target's table has been widened for; or NULL. */
    GPtrArray *shapes;
    uint64_t fitting; /* the fingerprint of the latest one found to need no widening */
    /* What its latest ddl event in this round says, or NULL. It has no columns after a drop. */
    struct schema *newest;
    bool has_statement; /* that event has */
    bool is_left_alone; /* it is an echo, or has been skipped */

    /* The places that its changes in the batch have been, before and with the source. */
    char *trail_before;
    const char *trail;
    bool is_echo; /* the target is among them */

    bool keeps_order;                /* a set of its changes has failed before */
    struct net_changes *net_changes; /* the batch's */

    uint64_t round;      /* the latest that has had a change of it */
    uint64_t judged_trx; /* the latest transaction that was compared with the state */
    bool is_in_copy;     /* and the outcome */
};

static inline bool table_is_owed(const struct applied_table *table, uint64_t trx)
{
    return table->owed_from != 0 && trx >= table->owed_from;
}

struct worker {
    struct apply_job *job;
    struct task *task;
    const struct connector *source;
    const struct delivery *delivery;
    /* These three are NULL if it publishes, and the fourth is if it does not. */
    const struct target_ops *ops;
    struct target *target;
    struct ledger *ledger;
    struct publication *publication;
    struct selection *selection;
    struct rules *rules;
    unsigned applied_ops; /* a bit for each */
    struct apply_report report;
    /* If set, gets the report in place of the job. */
    void (*take_report)(void *data, const struct apply_report *report);
    void *report_data;

    GHashTable *tables;       /* identity on the source -> struct applied_table */
    GHashTable *destinations; /* identity on the target -> the first selected one that goes there */
    GPtrArray *to_copy;       /* struct applied_table */
    GPtrArray *unsettled;     /* the same */
    GHashTable *trails;       /* holds their texts */
    bool has_triggers;
    bool awaits_aside; /* the next transaction needs the rows of a table that is aside */
    GPtrArray *to_lag; /* struct applied_table; see laggards.h */
    GArray *laggards;
    bool has_acting_keys;       /* the target's foreign keys stand in for the source's */
    GPtrArray *target_cascades; /* NULL until they are needed; see sql_words */

    GHashTable *arrivals;  /* the channel's catalog's; NULL unless newcomers are left to the log */
    uint64_t first_trx;    /* the replay has seen every event from this one on */
    uint64_t next_arrival; /* of an awaited table; 0 if there is none */

    struct cursor *cursor;
    uint64_t rounds; /* that have had a change */
    bool has_replayed;
    bool is_positioned; /* the cursor stands after the target's position */
    uint64_t row_by_row_until;
    uint64_t resolves_until;
    uint64_t suspect_trx; /* it has failed, and is to be looked at by itself */
    uint64_t cut_before;  /* a transaction that must be the first of its round */
    uint64_t until_trx;   /* the first beyond `until`, once that is known */
    struct hold hold;
    struct batch *batch;
    struct resolver *resolver;
};

/* Connects to the target. Close the worker whatever the result. */
int worker_open(struct worker *worker, struct task *task, struct apply_job *job,
                struct error *error);
void worker_close(struct worker *worker);

typedef struct worker worker_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(worker_t, worker_close)

/* Publishes `report`. */
void worker_report(struct worker *worker);

static inline bool worker_has_aside(const struct worker *worker)
{
    return worker->report.needed_trx != 0;
}

/* Whether the target may act on a change, or refuse it, by what other tables hold. */
static inline bool worker_fires_triggers(const struct worker *worker)
{
    return worker->has_triggers || config_is(worker->job->config, "triggers", "fire");
}

/* It has got on. That proves nothing while a copy beside the stream may yet fail again. */
static inline void worker_note_health(struct worker *worker)
{
    worker->report.is_healthy |= !worker_has_aside(worker);
}

/* Whether a new copy would erase rows that `ops` has kept on the target. */
static inline bool worker_keeps_rows(const struct worker *worker)
{
    const unsigned removals = 1 << OP_DELETE | 1 << OP_TRUNCATE;

    return (worker->applied_ops & removals) != removals &&
           !config_is(worker->job->config, "copy", "merge");
}

/* Whether the source's present rows can be read. If not, see retelling.h. */
static inline bool worker_has_snapshots(const struct worker *worker)
{
    return worker->source->snapshot != NULL;
}

/* Whether existing rows are copied from the source. */
static inline bool worker_copies(const struct worker *worker)
{
    return worker_has_snapshots(worker) && !config_is(worker->job->config, "copy", "no");
}

/* Whether they are to come from the log instead. */
static inline bool worker_copies_from_log(const struct worker *worker)
{
    return !worker_has_snapshots(worker) && !config_is(worker->job->config, "copy", "no");
}

/* Whether it may copy a table anew without being told to. */
static inline bool worker_copies_again(const struct worker *worker)
{
    return worker_copies(worker) && !worker->report.is_in_ring && !worker_keeps_rows(worker);
}
