/* Changes on their way to the target. Each row's changes are netted, and go as a few sets a table.
 * What cannot be netted goes afterwards, singly and in order. */
#pragma once

#include "core/apply/worker.h"

/* Where a flush failed. */
struct batch_failure {
    struct applied_table *table;
    uint64_t trx; /* 0 if it was a set that failed */
};

struct batch *batch_new(void);
void batch_free(struct batch *batch);
void batch_clear(struct batch *batch);

/* About the memory that it takes. */
size_t batch_size(const struct batch *batch);

/* Copies an insert, update or delete. The table must stay bound as it is until the flush. */
void batch_add(struct batch *batch, struct applied_table *table, const struct event *event,
               bool in_order);

/* Writes the netted changes of the tables that `is_due` picks, and keeps the others. Where one of
 * theirs must keep its order, it is batch_flush. */
int batch_flush_some(struct batch *batch, struct worker *worker,
                     bool (*is_due)(void *data, const struct applied_table *table), void *data,
                     struct batch_failure *failure, struct error *error);

/* Writes the changes inside the target's open transaction, and clears the batch. */
int batch_flush(struct batch *batch, struct worker *worker, struct batch_failure *failure,
                struct error *error);
