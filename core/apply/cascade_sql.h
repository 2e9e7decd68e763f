/* The statements of a cascade. Tables must be bound, and columns go by the source's names. A key is
 * a GBytes that holds a row of values, one for each column. */
#pragma once

#include "core/apply/worker.h"

/* Whether the target has these columns with the source's values. */
bool cascade_sql_can_name(const struct applied_table *table, char **columns);
/* Whether, besides, it gives their values back as canonical text. */
bool cascade_sql_can_read(const struct applied_table *table, char **columns);

/* The caller frees these. */

/* True of the rows that have one of the keys. */
char *cascade_sql_condition(struct worker *worker, const struct applied_table *table,
                            char **columns, GBytes **keys, size_t count);
/* True of the children that refer to no parent. */
char *cascade_sql_is_orphan(struct worker *worker, const struct cascade *cascade,
                            const struct applied_table *parent, const struct applied_table *child);

/* Adds the keys without nulls, up to `most`, of the rows that meet the condition. */
int cascade_sql_read_keys(struct worker *worker, const struct applied_table *table, char **columns,
                          const char *condition, unsigned most, GPtrArray *keys,
                          struct error *error);

/* Gives those rows the values in `assigned`, by column, a GBytes or NULL each; or deletes them. */
int cascade_sql_change(struct worker *worker, const struct applied_table *table,
                       GHashTable *assigned, const char *condition, struct error *error);
