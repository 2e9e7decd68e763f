/* MySQL does not log what its foreign keys do to children, so no record holds that. */
#pragma once

#include "core/publish/publication.h"

/* The published tables whose rows the event's cascades may change. The caller frees the array. */
GPtrArray *cascades_find_children(struct worker *worker, const struct event *event);

/* Appends the CASCADE_HEADER for an event that takes this route, if it has such children. */
int cascades_put_header(struct publication *publication, const struct route *route,
                        const struct event *event, GString *out, struct error *error);

/* The topics whose records tell of cascades into the route's table, with commas between. Its own is
 * among them only if the table is its own parent. */
struct slice cascades_name_parents(struct publication *publication, const struct route *route);
