/* Copies existing rows straight from the source to the target. */
#pragma once

#include "core/apply/copier.h"
#include "core/base/spool.h"

/* Fails now for a table whose copy, or whose changes, the target would refuse later. */
int copy_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct error *error);

/* Copies the tables in `to_copy`. Each is committed with its state, in a transaction of its own.
 * With `copy = no` a table is only created. */
int copy_tables(struct worker *worker, struct error *error);

/* Whether its copy reads the source's rows, and whether the target may have some already. */
bool copy_takes_rows(const struct worker *worker, const struct applied_table *table);
bool copy_may_find_rows(const struct worker *worker, const struct applied_table *table);

/* Copies one of `to_copy` into an SQL table. */
int copy_table(struct copier *copier, struct applied_table *table, struct error *error);

/* Puts `to_copy` in the order in which its tables should be read. */
void copy_sort(struct worker *worker);

/* The new rows of a pending table. Their owner unrefs the state's schema and frees the spool. */
struct new_rows {
    bool are_read;
    bool needs_reshaping;    /* the target's table, for the state's schema, before they can be */
    struct copy_state state; /* that they have */
    struct spool *spool;     /* holds them, unless they are on the target */
};

/* What has become of them. */
enum landing_result {
    LANDING_DONE,     /* the table is in step with the others */
    LANDING_GOES_ON,  /* after the stream has had a turn */
    LANDING_OUTDATED, /* it needs another copy, which may go aside too */
    LANDING_REFUSED,  /* it must be copied in the usual way */
};

/* On a worker of its own: replaces the rows of a table whose state is `pending`, and leaves that
 * as it is. They go to a spool instead if `spools`, if they would fire triggers, or if the table
 * has to be created. */
int copy_aside(struct worker *worker, const struct schema *name, const struct copy_state *pending,
               bool spools, struct new_rows *rows, struct error *error);
/* On the applier's worker: does the rest for rows in a spool. Returns 1; 0 if the table must be
 * copied in the usual way; or -1. */
int copy_from_spool(struct worker *worker, struct applied_table *table, const struct new_rows *rows,
                    struct error *error);
