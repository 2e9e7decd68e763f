/* Applies the log, some whole source transactions to each target transaction. */
#pragma once

#include "core/apply/worker.h"

/* Does one round. Returns 0 if the log had nothing, 1 if there may be more to do, or -1.
 * A round that the target refuses is done again row by row, which applies all that comes before
 * the cause, and names it. A round may also end by adding to `to_copy`. */
int replay_advance(struct worker *worker, struct error *error);
