/* Which topic a table goes to, and as which schema. */
#pragma once

#include "core/publish/publication.h"

void routes_init(struct publication *publication);
void routes_clear(struct publication *publication);

/* The name of the topic of a table of the target's. The caller frees it. */
char *route_name_topic(const struct publication *publication, const struct copy_state *table);

struct outlet_topic *route_outlet_named(struct publication *publication, const char *name);

/* These fail with ERROR_CONFLICT if the table cannot go to its topic. */

/* Does not use the target. */
struct route *route_of(struct publication *publication, struct applied_table *table,
                       struct error *error);
/* Looks the topic up, and makes the projection match the source's schema. */
int route_bind(struct publication *publication, struct route *route, const struct schema *schema,
               struct error *error);
/* Also creates the topic, if need be. */
int route_open(struct publication *publication, struct route *route, const struct schema *schema,
               struct error *error);

static inline bool route_has_topic(const struct route *route)
{
    return route->outlet->topic->partitions > 0;
}
