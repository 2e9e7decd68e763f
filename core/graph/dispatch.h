/* Gives an applier's worker its job, and takes its reports. */
#pragma once

#include "core/tree/supervisor.h"

extern const struct runner applier_runner;

/* The key of its row in the position table. The caller frees it. */
char *applier_source_id(struct object *applier, const struct config *config, uint64_t log_id);

/* Returns a ticket that the worker reports as synced once it has applied what the log now holds. */
uint64_t applier_issue_ticket(struct object *applier);

/* The lowest trx of the channel that it still needs. */
uint64_t applier_needed_trx(const struct object *applier, const struct object *channel);
