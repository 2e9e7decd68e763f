/* Types that have one name on source and target, and two definitions. */
#pragma once

#include "connectors/postgres/target.h"
#include "core/engine/alteration.h"

/* Maps the name of each of the schema's types that is or holds a namesake to the struct custom_type
 * of that namesake. The caller frees the table. */
GHashTable *namesakes_of(struct target *target, const struct schema *schema, struct error *error);
/* The namesake in a column of this type, or NULL. */
const struct custom_type *namesakes_find(GHashTable *namesakes, const char *type_name);

/* Returns 1 if the target has a type of that name; 0; or -1. A namesake that nothing uses, as after
 * the source has made it anew, does not count, and gets its DROP appended. */
int namesakes_plan_drop(struct target *target, const struct custom_type *type, GString *statements,
                        struct error *error);

/* Carries out ALTER_REDEFINE in the open transaction, for the table with this oid. */
int namesakes_redefine(struct target *target, const struct alteration *alteration, const char *oid,
                       struct error *error);
