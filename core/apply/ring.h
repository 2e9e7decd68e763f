/* Appliers that would bring a table's changes back to where they came from, for ever. */
#pragma once

#include "core/tree/object.h"

/* Fails with ELOOP if the applier, run with `config`, would close such a ring. Databases are told
 * apart by their connections' names. */
int ring_refuse(struct object *applier, const struct config *config, struct error *error);
