/* A cascade finds children by their text, while the source may have matched more under a collation.
 * Any such child is left without a parent on the target, and is found that way. */
#pragma once

#include "core/apply/worker.h"

struct orphans;

struct orphans *orphans_new(struct worker *worker);
void orphans_free(struct orphans *orphans);

/* Notes that these keys (see cascade_sql.h) have left the parent. Both tables are bound. */
void orphans_watch(struct orphans *orphans, const struct cascade *cascade,
                   struct applied_table *parent, struct applied_table *child,
                   const GPtrArray *keys);

/* Whether the change may give such a child a parent again, so that the search must come first. */
bool orphans_may_be_adopted(const struct orphans *orphans, const struct change *change);

/* Adds to `stale` each child table that may have one, and forgets the keys. */
int orphans_search(struct orphans *orphans, GPtrArray *stale, struct error *error);
