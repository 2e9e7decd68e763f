/* Publishes a table's existing rows. A copy is one transaction unless it would time out. Then the
 * table is committed as pending meanwhile, and one that is interrupted starts anew. */
#pragma once

#include "core/publish/publication.h"

struct table_copy {
    struct publication *publication;
    struct route *route;
    struct event event; /* what its events share */
};

/* Makes the table pending, and has consumers forget its rows. `point` is borrowed. */
int table_copy_begin(struct table_copy *copy, struct publication *publication, struct route *route,
                     const struct schema *schema, const char *point, struct error *error);
/* Takes rows in the bulk format. */
int table_copy_add(struct table_copy *copy, struct slice chunk, struct error *error);

/* As `struct delivery` has them. */
int rows_check_table(struct worker *worker, struct applied_table *table,
                     const struct schema *schema, struct precheck *precheck, struct error *error);
int rows_copy_table(struct copier *copier, struct applied_table *table, struct error *error);
