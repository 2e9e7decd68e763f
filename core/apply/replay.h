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

/* Applies the table's events from its state's up to the position, and stores that state. Returns 1;
 * 0 if they cannot simply be applied; or -1. */
int replay_catch_up(struct worker *worker, struct applied_table *table,
                    const struct copy_state *state, struct error *error);

/* Notes that the applier is stuck on the transaction, and fails with the conflict as the cause. */
int replay_get_stuck(struct worker *worker, uint64_t trx, const struct error *conflict,
                     struct error *error);
