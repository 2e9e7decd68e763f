/* A write that is logged as a statement passes if the server has no trigger or view under its
 * names. That answer is of the present, so it is in doubt until the channel has read as far as the
 * binlog went then, without meeting DDL that may have taken one away. From there on it holds for
 * later statements too, until DDL gives the name to something else.
 *
 * The verdicts are entries of the catalog. The progress says until where any is in doubt, so that
 * all names are if the entries have been lost, or come from another server. */
#pragma once

#include "connectors/mysql/source/register.h"

/* Once the register is open. */
void verdicts_open(struct table_register *tables);

/* For a statement that the server's answers have just let pass. */
int verdicts_note(struct table_register *tables, const struct statement *write,
                  struct error *error);

/* If the DDL overturns a verdict that is in doubt, returns what that was about, for a message.
 * Otherwise NULL. The caller frees it. */
char *verdicts_find_overturned(struct table_register *tables, const struct statement_text *ddl);

/* Follows DDL as it is logged. If it overturns a verdict, every table gets a gap. */
int verdicts_take_ddl(struct table_register *tables, const struct statement_text *ddl,
                      struct error *error);
