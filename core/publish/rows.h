/* Publishes a table's existing rows. A copy is one transaction unless it would time out. Then the
 * table is committed as pending meanwhile, and one that is interrupted starts anew. */
#pragma once

#include "core/publish/publication.h"

/* As `struct delivery` has them. */
int rows_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct precheck *precheck, struct error *error);
int rows_copy_table(struct copier *copier, struct applied_table *table, struct error *error);
