/* With `until`, and for a publisher, a table that the channel first captured after the applier's
 * place is left to the log: it is made when the replay gets there, if it does, and needs no copy.
 */
#pragma once

#include "core/apply/worker.h"

/* Reads from the channel when each table came. */
int newcomers_load(struct worker *worker, struct error *error);

/* Reads that again, for a table that the log has just shown. Returns 1 or 0, or -1. */
int newcomer_is_one(struct worker *worker, const struct schema *schema, struct error *error);

/* The transaction with which a newcomer came; 0 for any other table. */
uint64_t newcomer_arrival(const struct worker *worker, const struct applied_table *table);
/* Whether the table is not on the target yet, or any more, and the log will bring it. */
bool newcomer_is_awaited(const struct worker *worker, const struct applied_table *table);
/* Whether this ddl event brings the table. A source may capture it only just afterwards. */
bool newcomer_comes_with(const struct worker *worker, const struct applied_table *table,
                         const struct event *ddl);
