/* From a value of any type to one of a sink's column. */
#pragma once

#include "core/model/datum.h"
#include "core/rules/expression.h"

/* Appends the canonical text of a value that is not null. The column needs its extent. Returns
 * false if no value of its type is the same. */
bool sink_value_put(struct evaluator *evaluator, const struct column *column,
                    const struct datum *value, GString *out);
