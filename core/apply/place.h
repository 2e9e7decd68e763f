/* Finds out from the target where an applier goes on, and which tables it must copy. */
#pragma once

#include "core/apply/worker.h"

/* `schemas` are the channel's tables. Starts afresh, and the first time also makes an attended
 * start's checks and carries out the job's orders. */
int place_find(struct worker *worker, const GPtrArray *schemas, struct error *error);

/* For the channel's tables, once they have changed. */
void place_consider(struct worker *worker, const GPtrArray *schemas);
