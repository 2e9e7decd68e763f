/* The rows of a bound table that are an applier's own: with a tag, only those that have it. */
#pragma once

#include "core/apply/worker.h"

/* Appends `lead` and the condition for those rows, if there is a tag. `lead` may end in an alias.
 */
void table_put_scope(struct worker *worker, const struct applied_table *table, const char *lead,
                     GString *sql);
/* Appends, in parentheses, a condition for the rows that have one of the keys. A key is a row with
 * a value for each of the columns at `places`, which are size_t. A null in it matches nothing. */
void table_put_keys(struct worker *worker, const struct applied_table *table, const GArray *places,
                    const struct slice *keys, size_t count, GString *sql);
/* Returns 1 or 0, or -1. */
int table_has_own_rows(struct worker *worker, struct applied_table *table, struct error *error);
/* The same for rows that lack its tag. */
int table_has_others_rows(struct worker *worker, struct applied_table *table, struct error *error);
/* Deletes those that have the value in the column at that place. */
int table_erase_own(struct worker *worker, struct applied_table *table, size_t place,
                    struct slice value, struct error *error);
/* Fails with ERROR_CONFLICT where that would erase another source's. */
int table_empty_own(struct worker *worker, struct applied_table *table, const char *trail,
                    struct error *error);
