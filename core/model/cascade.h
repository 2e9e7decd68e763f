/* Which changes set off a foreign key's action. */
#pragma once

#include "core/model/event.h"

static inline bool cascade_leads_from(const struct cascade *cascade, const struct schema *table)
{
    return cascade_end_is(&cascade->parent, table->namespace, table->name);
}

static inline bool cascade_leads_to(const struct cascade *cascade, const struct schema *table)
{
    return cascade_end_is(&cascade->child, table->namespace, table->name);
}

/* How many of its cascades lead to other tables. */
int schema_count_cascades_onward(const struct schema *schema);

/* Whether a row of the table that cannot be found after a parent's delete has gone with it. Without
 * a key, one that has only been set to null would look the same. */
bool schema_goes_with_parent(const struct schema *schema);

/* Null if there is no such column. */
struct value row_value_named(const struct schema *schema, struct slice row, const char *column);

/* For an update with a whole old row. */
bool change_alters(const struct change *change, const char *column);

bool change_sets_off_cascade(const struct change *change);
