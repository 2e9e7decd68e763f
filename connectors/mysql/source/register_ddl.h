/* What the binlog's DDL statements do to the register, and which of them need a gap. */
#pragma once

#include "connectors/mysql/source/register.h"

int register_take_ddl(struct table_register *tables, const struct query *query,
                      const struct coordinates *place, struct error *error);
/* A session that logs statements has made a temporary table. If that hides a known one, no later
 * statement on the name says which of the two it is about, and each gives a gap. */
void register_temporary(struct table_register *tables, const struct table_name *table);
int register_truncate(struct table_register *tables, const struct table_name *table,
                      struct error *error);
