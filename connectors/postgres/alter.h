/* Altering a table on PostgreSQL, as `alter` in struct target_ops. */
#pragma once

#include "core/engine/target.h"

int postgres_alter(struct target *target, const struct alteration *alteration, struct error *error);
