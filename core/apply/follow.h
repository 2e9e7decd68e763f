/* Keeps a target's table in the shape of the source's. Before rows of a new shape come, the table
 * is widened to take both; once they are committed, it loses what is left over. Neither happens
 * inside a transaction, and each step is safe to repeat. */
#pragma once

#include "core/apply/worker.h"

/* Whether `ddl` lets the applier alter tables. */
bool follow_alters(const struct worker *worker);

/* Whether the table must be widened, or copied anew, before it takes rows of this schema. */
bool follow_is_due(struct worker *worker, struct applied_table *table, const struct schema *schema);
/* Rows only add columns. All else takes a ddl event, so that nothing is guessed. */
int follow_widen(struct worker *worker, struct applied_table *table, const struct schema *schema,
                 bool is_ddl, struct error *error);

/* After a conflict: gives the table's enums the labels that the source has now. `table` may be
 * NULL. */
int follow_labels(struct worker *worker, const struct applied_table *table, struct error *error);

/* Lifts the NOT NULLs that a later ddl event with this schema will. */
int follow_relax(struct worker *worker, struct applied_table *table, const struct schema *schema,
                 struct error *error);

/* Whether the log will yet bring the table to the channel's present schema. */
bool follow_will_come(struct worker *worker, const struct applied_table *table,
                      const struct schema *schema);

/* A round notes its ddl events. After its commit their tables are narrowed or dropped, and their
 * shapes stored; if it is undone they are forgotten. */
void follow_note(struct worker *worker, struct applied_table *table, const struct change *ddl,
                 bool is_left_alone);
/* Fails with ERROR_CONFLICT if a drop that has been noted would erase another source's rows. */
int follow_check_drop(struct worker *worker, const struct applied_table *table,
                      struct error *error);
/* Just before the commit: stores what is left to do after it. */
int follow_record(struct worker *worker, struct error *error);
int follow_settle(struct worker *worker, struct error *error);
void follow_forget(struct worker *worker);

/* Before a new copy: gives the table this shape, emptying it if need be. */
int follow_reshape(struct worker *worker, struct applied_table *table, const struct schema *schema,
                   struct error *error);
/* For a table that a copy has found to be gone. */
int follow_drop(struct worker *worker, struct applied_table *table, struct error *error);
