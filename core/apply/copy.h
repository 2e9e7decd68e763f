/* Copies existing rows straight from the source to the target. */
#pragma once

#include "core/apply/worker.h"

/* Fails now for a table whose copy, or whose changes, the target would refuse later. */
int copy_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct error *error);

/* Copies the tables in `to_copy`. Each is committed with its state, in a transaction of its own.
 * With `copy = no` a table is only created. */
int copy_tables(struct worker *worker, struct error *error);
