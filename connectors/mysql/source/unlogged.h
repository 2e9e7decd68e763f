/* Writes that the binlog has as statements, and not as rows. */
#pragma once

#include "connectors/mysql/source/register.h"

/* Also a CREATE TABLE may be one, through the functions and views that its query uses. */
static inline bool unlogged_may_be_in(const struct statement *statement)
{
    return statement->kind == STATEMENT_WRITE || statement->calls->len > 0 ||
           statement->calls_other_names || statement->reads->len > 0;
}

/* If the statement may change a captured table, `obstacle` says so; else its code is 0. */
int unlogged_examine(struct table_register *tables, const struct statement *write,
                     struct error *obstacle, struct error *error);

/* Sets `obstacle` if the DDL shows that an earlier statement may have, after all. */
void unlogged_examine_ddl(struct table_register *tables, const struct statement_text *ddl,
                          struct error *obstacle);

/* Logs a gap for each table that the statement may change. */
int unlogged_log(struct table_register *tables, const struct statement *write, struct error *error);
