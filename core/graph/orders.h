/* The verbs that an applier's worker carries out as it starts. Each holds for the one attempt that
 * the verb starts. */
#pragma once

#include "core/apply/job.h"
#include "core/tree/supervisor.h"

void orders_restart_at(struct object *applier, const char *place, struct request *request);
void orders_skip(struct object *applier, const char *trx, struct request *request);
/* `table` is NULL for all. */
void orders_copy(struct object *applier, const char *table, struct request *request);

/* Puts the plan's order, if it has one, into its job. */
int orders_give(const struct plan *plan, struct apply_job *job, struct error *error);
