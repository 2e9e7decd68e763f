/* Altering a table on MySQL or MariaDB, as `alter` in struct target_ops. */
#pragma once

#include "core/engine/target.h"

int server_alter(struct target *target, const struct alteration *alteration, struct error *error);
