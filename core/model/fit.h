/* Whether a target's column holds a source's values exactly. Servers round, cut and pad without a
 * word, so this is decided here. */
#pragma once

#include "core/base/error.h"
#include "core/model/event.h"

/* Whether values of the one type mean the same in a column of the other, where they fit. */
bool fit_is_possible(const struct extent *source, const struct extent *target);

/* Whether they all fit, so that none needs checking. */
bool fit_is_certain(const struct extent *source, const struct extent *target);

/* Checks a row of `schema`, whose columns have their extents, against one extent for each. Fails
 * with ERROR_CONFLICT, naming the row and the column. The hint has a `set` rule that would mend it,
 * for the table `origin` of the source. */
int fit_check_row(const struct schema *schema, const struct extent *targets, struct slice row,
                  const char *origin, struct error *error);
