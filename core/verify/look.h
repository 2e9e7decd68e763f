/* One look at a table: its rows on the source and on the target, as they were at the same point. */
#pragma once

#include "core/apply/worker.h"
#include "core/verify/balance.h"

/* Looks that follow each other quickly share a snapshot, and a hold on the applier. Either costs
 * more than reading a small table does. */
struct sitting {
    struct worker *worker;
    struct apply_job *running; /* the applier's, to be held; or NULL */

    struct snapshot *snapshot;
    char point[POSITION_SIZE]; /* that the applier has been brought to */
    int64_t ends_at;           /* 0 until the first table is open */
};

/* Lets the applier go on. The next look is at a new point. */
void sitting_end(struct sitting *sitting);

struct look {
    struct sitting *sitting;
    bool is_last; /* of the sitting */
    struct applied_table *table;

    /* Gets each row in the form of the projection, with a weight that counts it once. */
    int (*take)(void *data, struct weight weight, struct slice row, struct error *error);
    void *data;
};

/* Returns 1 and leaves the table bound; 0 if the source no longer has it; or -1. That is
 * ERROR_CONFLICT if the two cannot be compared, and ERROR_RETRY if the running applier has ended or
 * begun to copy. A table that the target lacks has no rows there. */
int look_at(const struct look *look, const struct schema *name, struct error *error);
