/* Events at which an applier's config has it stop. Both fail with ERROR_CONFLICT. */
#pragma once

#include "core/apply/worker.h"

int refuse_gap(const struct worker *worker, const struct event *event, struct error *error);
int refuse_ddl(const struct event *event, struct error *error);
