/* The tables that an applier's worker knows, and how far each has been copied. */
#pragma once

#include "core/apply/worker.h"

GHashTable *tables_new(void);
void tables_forget_all(struct worker *worker);

struct applied_table *tables_get(struct worker *worker, const struct schema *schema);
void tables_take_state(void *worker, const struct copy_state *state);

/* Whether the target's rows came from this log. */
bool table_is_followed(const struct worker *worker, const struct applied_table *table);
bool table_copy_holds(const struct worker *worker, struct applied_table *table,
                      const struct event *event);
void table_want_copy(struct worker *worker, struct applied_table *table,
                     const struct schema *schema);

/* Makes `bound` match the schema. */
int table_bind(struct worker *worker, struct applied_table *table, const struct schema *schema,
               struct error *error);
/* Fails with ERROR_CONFLICT, naming the row, if the bound table would cut one of its values. */
int table_check_lengths(const struct applied_table *table, struct slice row, struct error *error);
void table_unbind(struct worker *worker, struct applied_table *table);

/* If tables were copied at different points, they agree only from the latest on. Else NULL. */
const char *tables_agreeing_point(const struct worker *worker);

/* Forgets the copies of tables that are no longer chosen, since they will miss changes. */
int tables_drop_unselected(struct worker *worker, struct error *error);
