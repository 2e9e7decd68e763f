/* A line of `conflicts`. */
#pragma once

#include "core/apply/policy.h"

/* `table` is the source's. `target` is a row of the change's schema, or has NULL data. */
void conflict_line_put(const struct schema *table, const struct event *event,
                       struct verdict verdict, struct slice target, GString *out);
