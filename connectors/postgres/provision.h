/* What a channel makes on its source, and whether the source can still go on where the log ends. */
#pragma once

#include "connectors/postgres/resume.h"
#include "connectors/postgres/slot.h"
#include "connectors/postgres/tracker.h"

/* Finds the place to read from, making the publication and the slot if this is a first start or a
 * skipped gap. Fails with ESOURCEGAP. */
int provision(struct link *replication, struct tracker *tracker, const struct checkpoint *from,
              struct resume *resume, uint64_t *slot_position, struct error *error);

/* Waits until the slot is free, and fails with ESOURCEGAP unless it can go on where the
 * log ends. */
int provision_check_slot(struct link *sql, const struct source_setup *setup,
                         const struct resume *resume, struct slot_state *slot, struct error *error);

int provision_release(struct task *task, const struct source_setup *setup, struct error *error);
