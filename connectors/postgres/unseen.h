/* Tells from a table's shapes whether its rows have changed without a trace in the stream. */
#pragma once

#include "connectors/postgres/tracker.h"

/* Returns 1 if the captured table's rows are not what the log has made of them; 0; or -1. */
int unseen_changes(struct tracker *tracker, const struct sighting *sighting,
                   const struct shape *shape, struct error *error);

/* Whether the stream shows columns under other names, which they have given back since. */
bool unseen_renames(const struct schema *before, const struct schema *shown,
                    const struct schema *sighted);

/* For a shape from later than the stream: whether it brings a partition that has been emptied by
 * then, and whose rows may still come. `entry` may be NULL. */
bool unseen_truncations(const struct catalog_entry *entry, const struct shape *shape);
