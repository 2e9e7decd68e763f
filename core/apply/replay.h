/* Applies the log to the target, a round at a time. */
#pragma once

#include "core/apply/worker.h"

/* Once the states are loaded: narrows and drops what the last commit has left to do. */
int replay_resume(struct worker *worker, struct error *error);

/* Applies some whole transactions, or finds that a table must be copied first.
 * Returns 1 if there may be more to do, 0 if there is nothing that it may apply now, or -1. */
int replay_advance(struct worker *worker, struct error *error);

/* Moves the position past the next transaction, and notes its rows as conflicts. */
int replay_skip(struct worker *worker, struct error *error);

struct hindrance {
    const struct applied_table *table; /* NULL if it is not known */
    bool is_conflict;                  /* else the table needs a new shape, or a new copy */
};

/* Applies what the laggards are owed, up to the position, and stores their states. Returns 1; 0 and
 * the hindrance if that cannot simply be done; or -1. */
int replay_catch_up(struct worker *worker, bool is_row_by_row, struct hindrance *hindrance,
                    struct error *error);

/* Notes that the applier is stuck on the transaction, and fails with the conflict as the cause. */
int replay_get_stuck(struct worker *worker, uint64_t trx, const struct error *conflict,
                     struct error *error);
