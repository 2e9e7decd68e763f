/* Takes a table's rows from a snapshot to the target. */
#pragma once

#include "core/apply/worker.h"
#include "core/engine/snapshot.h"

/* Inside the target's transaction, into the table as it is bound. With `merges` a row replaces one
 * that has its key. */
int load_table(struct worker *worker, struct snapshot *snapshot, struct applied_table *table,
               bool merges, struct error *error);
