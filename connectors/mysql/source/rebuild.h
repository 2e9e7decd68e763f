/* Any ALTER or OPTIMIZE may copy a table's rows, and so alter their times, for a reason that the
 * binlog does not show: old_alter_table, or a full-text index. */
#pragma once

#include "connectors/mysql/source/register.h"

/* After such a statement: logs a gap for the table if it is captured and shows signs of that. */
int rebuild_check(struct table_register *tables, const struct query *query,
                  const struct table_name *table, struct error *error);
