/* One look at a table: its rows on the source and on the target, as they were at the same point. */
#pragma once

#include "core/apply/worker.h"
#include "core/verify/balance.h"

struct look {
    struct worker *worker;
    struct apply_job *running; /* the applier's, to be held; or NULL */
    struct applied_table *table;

    /* Gets each row in the form of the projection, with a weight that counts it once. */
    int (*take)(void *data, struct weight weight, struct slice row, struct error *error);
    void *data;
};

/* Returns 1 and leaves the table bound; 0 if the source no longer has it; or -1. That is
 * ERROR_CONFLICT if the two cannot be compared, and ERROR_RETRY if the running applier has ended or
 * begun to copy. A table that the target lacks has no rows there. */
int look_at(const struct look *look, const struct schema *name, struct error *error);
