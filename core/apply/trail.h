/* Where a change has been. An applier marks what it writes with the places before, and its source;
 * a channel on its target logs that mark, and no applier takes a change to a place in its trail. */
#pragma once

#include "core/apply/worker.h"

/* The trail of what begins at the table's source, such as a copy. It lasts as long as the worker.
 */
const char *trail_start(struct worker *worker, const struct applied_table *table);

/* Whether the table's `trail` and `is_echo` are for this event. */
static inline bool trail_is_current(const struct applied_table *table, const struct event *event)
{
    return table->trail_before != NULL && strcmp(table->trail_before, event->trail) == 0;
}

/* Makes them so. None of the table's changes may be in the batch. */
int trail_take(struct worker *worker, struct applied_table *table, const struct event *event,
               struct error *error);
