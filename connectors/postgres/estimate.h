/* Row counts from the planner's and the statistics' figures. No table is locked. */
#pragma once

#include "core/engine/connector.h"

int postgres_estimate_rows(struct task *task, const struct config *connection,
                           const GPtrArray *schemas, uint64_t *rows, struct error *error);
