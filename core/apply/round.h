/* One transaction on the target, made of whole transactions of the log. */
#pragma once

#include "core/apply/batch.h"

struct round {
    struct worker *worker;
    bool is_row_by_row;
    bool resolves;           /* its changes pass through the resolver */
    bool skips;              /* they are only noted */
    GPtrArray *skipped_gaps; /* then gets the tables that have one */
    bool catches_up; /* it takes only the events that are owed, and does not move the position */

    int64_t began_at; /* on the target; 0 until then */
    bool is_full;
    uint64_t events;
    uint64_t tables; /* that it changes */
    uint64_t trx;    /* the latest that was read, perhaps in part */
    struct apply_position reached;
    struct batch_failure failure;
    struct cascades *cascades; /* NULL until one is set off */
    /* The latest transaction that has deleted rows, and their table; NULL if they are of several.
     */
    uint64_t deleting_trx;
    const struct applied_table *deleted_from;

    /* If set, the round is void: the table must first be widened for this schema. */
    struct applied_table *to_widen;
    struct schema *wider;
    bool is_ddl;

    uint64_t table_id; /* of the latest event */
    struct applied_table *table;
};

void round_clear(struct round *round);

typedef struct round round_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(round_t, round_clear)

/* Whether something must be done outside a transaction before its events can be applied. */
static inline bool round_is_void(const struct round *round)
{
    return round->to_widen != NULL || round->worker->to_copy->len > 0 ||
           round->worker->awaits_aside;
}

/* Whether it has as much as it should hold in memory, or has taken long enough. */
bool round_is_nearly_full(const struct round *round);

/* Whether it has nothing to write but the position. */
bool round_is_empty(const struct round *round);

int round_take(struct round *round, const struct event *event, struct error *error);
/* Writes all that it holds. The round may be void afterwards. */
int round_finish(struct round *round, struct error *error);
int round_undo(struct round *round, struct error *error);
