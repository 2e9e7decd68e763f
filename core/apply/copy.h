/* Copies existing rows straight from the source to the target. */
#pragma once

#include "core/apply/worker.h"

/* Fails now for a table whose copy, or whose changes, the target would refuse later. */
int copy_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct error *error);

/* Copies the tables in `to_copy`. Each is committed with its state, in a transaction of its own.
 * With `copy = no` a table is only created. */
int copy_tables(struct worker *worker, struct error *error);

/* On a worker of its own: replaces the rows of a table whose state is `pending`, and leaves that
 * as it is. Returns 1 and the state that the rows have, whose schema the caller unrefs; 0 if the
 * table needs more than new rows; or -1. */
int copy_aside(struct worker *worker, const struct schema *name, const struct copy_state *pending,
               struct copy_state *copied, struct error *error);
