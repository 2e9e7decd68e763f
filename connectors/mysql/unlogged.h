/* Writes that the binlog has as statements, and not as rows. */
#pragma once

#include "connectors/mysql/register.h"

/* If the statement may change a captured table, `obstacle` says so; else its code is 0. */
int unlogged_examine(struct table_register *tables, const struct statement *write,
                     struct error *obstacle, struct error *error);

/* Logs a gap for each such table. */
int unlogged_log(struct table_register *tables, const struct statement *write, struct error *error);
