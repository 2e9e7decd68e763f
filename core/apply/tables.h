/* The tables that an applier's worker knows, and how far each has been copied. */
#pragma once

#include "core/apply/worker.h"

void tables_init(struct worker *worker);
void tables_forget_all(struct worker *worker);
void tables_clear(struct worker *worker);

struct applied_table *tables_get(struct worker *worker, const struct schema *schema);
struct applied_table *tables_get_named(struct worker *worker, const char *namespace,
                                       const char *name);

/* Takes the copy states that the target has. It leaves in `states` those of tables that are no
 * longer chosen, or now go elsewhere. */
void tables_take_states(struct worker *worker, GArray *states);
/* Deletes such states from the target, since their tables will miss changes. */
int tables_drop_states(struct worker *worker, const GArray *states, struct error *error);

/* Whether the target's rows came from this log. */
bool table_is_ours(const struct worker *worker, const struct applied_table *table);
/* Whether, besides, they are not waiting for a new copy. */
bool table_is_followed(const struct worker *worker, const struct applied_table *table);
/* Whether this applier has created it for a first copy that has not ended. */
bool table_is_unfilled(const struct applied_table *table);

/* Notes that the target has this state now. The table keeps its own names. */
void table_take_state(struct applied_table *table, const struct copy_state *state);
/* The state in which it waits for a new copy. It borrows from the table. */
struct copy_state table_pending_state(const struct worker *worker,
                                      const struct applied_table *table);
/* The rest of these have a transaction of their own. With NULL the state is deleted. */
int table_store_state(struct worker *worker, struct applied_table *table,
                      const struct copy_state *state, bool empties, struct error *error);
int table_make_pending(struct worker *worker, struct applied_table *table, struct error *error);

/* A table whose copy holds the event's transaction, or NULL. */
const struct applied_table *tables_find_holder(struct worker *worker, const struct event *event);

bool table_copy_holds(const struct worker *worker, struct applied_table *table,
                      const struct event *event);
/* A schema without columns that has its name on the source. */
struct schema *table_source_name(const struct applied_table *table, const char *dialect);
/* Sets `latest`. */
void table_note_schema(struct applied_table *table, const struct schema *schema);
void tables_forget_wishes(struct worker *worker);
void table_want_copy(struct worker *worker, struct applied_table *table,
                     const struct schema *schema);
/* Its events count again; or if it is still pending, it wants a copy. */
void table_end_aside(struct worker *worker, struct applied_table *table);

/* Makes `projection` anew, and leaves the table unbound. */
int table_project(struct worker *worker, struct applied_table *table, const struct schema *schema,
                  struct error *error);
/* Makes `projection` and `bound` match the source's schema. */
int table_bind(struct worker *worker, struct applied_table *table, const struct schema *schema,
               struct error *error);
bool table_is_bound_to(const struct applied_table *table, const struct schema *schema);
/* Fails with ERROR_CONFLICT, naming row and column, if the target would not hold a projected row.
 */
int table_check_values(const struct applied_table *table, struct slice row, struct error *error);
void table_unbind(struct worker *worker, struct applied_table *table);

/* If tables were copied at different points, they agree only from the latest on. Else NULL. */
const char *tables_agreeing_point(const struct worker *worker);
