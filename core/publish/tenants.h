/* The tables that other writers have put in a topic which is not one table's and one applier's. */
#pragma once

#include "core/publish/publication.h"

/* Whether another writer has records of the route's table there, with the same tag or likewise
 * without one. Reads the topic once. Returns 1 or 0, or -1. */
int tenants_have_table(struct publication *publication, const struct route *route,
                       struct error *error);
