/* What an account may do. */
#pragma once

#include "connectors/mysql/client.h"

/* Whether it has the privilege, spelled without blanks, on the table; with the name "", on all of
 * the database. Returns 1 or 0, or -1. */
int grants_allow(struct client *client, const char *privilege, const char *database,
                 const char *name, struct error *error);

/* For a target. Fails with EACCES and the GRANT statement, unless the account has all of
 * `privileges`, as in "SELECT, INSERT", on the table. */
int grants_require(struct client *client, const char *database, const char *name,
                   const char *privileges, struct error *error);
