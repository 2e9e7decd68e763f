/* Finds a partition that was truncated in the transaction which made its storage, by creating it or
 * truncating its root. The server empties that in place, so the catalog shows nothing, and a
 * partition's TRUNCATE is not published.
 *
 * The first row that such a transaction inserts into such a partition is its witness. At the commit
 * the source must still have it, or the root gets a gap. If the source's row is another
 * transaction's, the stream is watched up to that moment for an insert that has brought it back. */
#pragma once

#include "connectors/postgres/tracker.h"

struct witnesses {
    struct tracker *tracker;
    GHashTable *roots; /* oid -> struct watch; empty nearly always */
    GString *before;
    GString *after;
};

void witnesses_init(struct witnesses *witnesses, struct tracker *tracker);
void witnesses_clear(struct witnesses *witnesses);

/* At the start of the transaction that commits there. */
void witnesses_begin(struct witnesses *witnesses, uint64_t commit);
void witnesses_take_truncation(struct witnesses *witnesses, uint32_t root);

/* `leaf` is the partition that has the change if the stream has just announced that, or else zeros.
 */
void witnesses_take_change(struct witnesses *witnesses, uint32_t root, struct partition leaf,
                           const struct change *change);

/* Before the transaction ends in the log. */
int witnesses_check(struct witnesses *witnesses, struct error *error);
