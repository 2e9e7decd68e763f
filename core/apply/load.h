/* Takes a table's rows from a snapshot to the target. */
#pragma once

#include "core/apply/worker.h"
#include "core/base/spool.h"
#include "core/engine/snapshot.h"

/* Where a table's rows come from: one of the two. */
struct supply {
    struct snapshot *snapshot;
    struct spool *spool;
};

static inline bool supply_is_native(const struct supply *supply)
{
    return supply->snapshot != NULL && supply->snapshot->is_native;
}

/* Reads the snapshot's open table into a spool, for load_table. Returns 1; 0 if the state
 * directory has no room for it; or -1. */
int load_spool(struct worker *worker, struct snapshot *snapshot, struct spool *spool,
               struct error *error);

/* Inside the target's transaction, into the table as it is bound. With `merges` a row replaces one
 * that has its key. */
int load_table(struct worker *worker, const struct supply *supply, struct applied_table *table,
               bool merges, struct error *error);
