/* Publishes the log's transactions: many in each of the target's while there are many, and at once
 * when there are few. */
#pragma once

#include "core/apply/worker.h"

/* As `struct delivery` has them. */
int flow_advance(struct worker *worker, struct error *error);
int flow_skip(struct worker *worker, struct error *error);
