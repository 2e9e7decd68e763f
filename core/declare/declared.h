/* Keeps the tree as the config directory declares it. */
#pragma once

#include "core/tree/object.h"

/* Makes and rewrites what the directory declares, and stops what it no longer does. At mount all
 * that is declared starts; later, only what is new or has changed. */
void declared_take_up(struct object *root, bool is_at_mount);
