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

/* Takes over one extent for each of the schema's columns, and returns them as a target_table has
 * them: zeroed where the fit is certain, or NULL if it is everywhere. */
struct extent *fit_keep_uncertain(const struct schema *schema, struct extent *targets);

/* Whether fit_spell may change a value. */
bool fit_needs_spelling(enum value_type source, enum value_type target);
/* A value that fits, as the target's type writes it: t as 1, 19.00 as 19, an instant without its
 * zone. The result is a constant or a part of `text`. */
struct slice fit_spell(enum value_type source, enum value_type target, struct slice text);

/* False for the canonical date or timestamp that LACKS_ZERO_DATES excludes. */
bool fit_is_calendar_date(struct slice text);
