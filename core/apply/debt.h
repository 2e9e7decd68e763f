/* What a table is still to lose once a round is committed. It is stored with the table's state in
 * that same commit, so that it outlasts a crash. */
#pragma once

#include "core/apply/worker.h"

/* Inside the round's transaction. The table is to end up with the shape `last`. */
int debt_record(struct worker *worker, struct applied_table *table, const struct schema *last,
                struct error *error);
/* Makes each table that was loaded with a debt unsettled, as it was then. */
int debt_recall_all(struct worker *worker, struct error *error);
/* For a table that has been settled. */
int debt_clear(struct worker *worker, struct applied_table *table, struct error *error);
