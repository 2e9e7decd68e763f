/* Copies existing rows straight from the source to the target. */
#pragma once

#include "core/apply/worker.h"
#include "core/base/spool.h"

/* Fails now for a table whose copy, or whose changes, the target would refuse later. */
int copy_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct error *error);

/* Copies the tables in `to_copy`. Each is committed with its state, in a transaction of its own.
 * With `copy = no` a table is only created. */
int copy_tables(struct worker *worker, struct error *error);

/* Puts `to_copy` in the order in which its tables should be read. */
void copy_sort(struct worker *worker);

/* The new rows of a pending table. Their owner unrefs the state's schema and frees the spool. */
struct new_rows {
    struct copy_state state; /* that they have */
    struct spool *spool;     /* holds them, unless they are on the target */
};

/* On a worker of its own: replaces the rows of a table whose state is `pending`, and leaves that
 * as it is. They go to a spool instead if `spools`, if they would fire triggers, or if the table
 * has to be created. Returns 1; 0 if it must be copied in the usual way; or -1. */
int copy_aside(struct worker *worker, const struct schema *name, const struct copy_state *pending,
               bool spools, struct new_rows *rows, struct error *error);
/* On the applier's worker: does the rest for rows in a spool. Returns the same. */
int copy_from_spool(struct worker *worker, struct applied_table *table, const struct new_rows *rows,
                    struct error *error);
