/* What an account may do. */
#pragma once

#include "connectors/mysql/client.h"

/* Whether it has the privilege, spelled without blanks, on the table; with the name "", on all of
 * the database. Returns 1 or 0, or -1. */
int grants_allow(struct client *client, const char *privilege, const char *database,
                 const char *name, struct error *error);
