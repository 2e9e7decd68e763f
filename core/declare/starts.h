/* The starts that declared objects are owed. Each is tried until it succeeds, or the object is
 * stopped; meanwhile the object is abnormal. */
#pragma once

#include "core/tree/object.h"

/* For the root, which empties it before it closes. */
GHashTable *starts_new(void);

bool starts_are_for(const struct kind *kind);
void starts_add(struct object *object);
/* Returns whether one was owed. */
bool starts_cancel(struct object *object);

void starts_run_due(struct object *root);

/* Someone has written the verb to the object. */
void starts_note_verb(struct object *object, const char *verb);

/* Records why the object is not as declared, or with NULL that it is. */
void starts_set_unmet(struct object *object, const struct error *error);
