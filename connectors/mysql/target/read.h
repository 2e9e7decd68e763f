/* Reading the rows of a MySQL or MariaDB target back. */
#pragma once

#include "core/engine/target.h"

int server_start_reading(struct target *target, struct error *error);
int server_read_rows(struct target *target, struct target_table *table, const char *condition,
                     bool locks, int (*take)(void *data, struct slice row, struct error *error),
                     void *data, struct error *error);
bool server_holds_json(const struct target_table *table, size_t column);
