/* The snapshot that a copy reads, and its place in the log. */
#pragma once

#include "core/apply/worker.h"

struct copier {
    struct worker *worker;
    struct snapshot *snapshot;
    uint64_t trx; /* the log's last when the snapshot was opened */
};

/* Opens a snapshot if need be. `found` is NULL if the source has no such table. */
int copier_open_table(struct copier *copier, const struct schema *name, bool may_be_native,
                      struct schema **found, struct error *error);
/* The table's state once it has the snapshot's rows, or is only followed. It borrows its texts. */
struct copy_state copier_state_after(const struct copier *copier, const struct applied_table *table,
                                     const struct schema *schema, bool has_rows);
