/* The rings of appliers that one mount can see. Databases are told apart by their connections'
 * names. */
#pragma once

#include "core/tree/object.h"

/* Returns 1 if the applier, run with `config`, is part of a ring for some table; 0; or -1 with
 * ELOOP if that ring would echo, because one of its channels misses marks. */
int ring_examine(struct object *applier, const struct config *config, struct error *error);
