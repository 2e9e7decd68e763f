/* Altering a table on SQLite, as `alter` in struct target_ops. */
#pragma once

#include "core/engine/target.h"

int lite_alter(struct target *target, const struct alteration *alteration, struct error *error);
