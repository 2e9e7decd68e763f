/* A channel's `tables/`: a directory for each captured table. */
#pragma once

#include "core/model/schema.h"
#include "core/tree/object.h"

const struct schema *table_schema(const struct object *table);

/* Makes the directories match the channel's tables. */
void tables_update(struct object *channel);

/* Wakes the readers of the tables in this set of schemas. */
void tables_take_news(struct object *channel, GHashTable *schemas);
