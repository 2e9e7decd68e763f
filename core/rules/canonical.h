/* From what an expression gives to a value of a column. */
#pragma once

#include "core/rules/expression.h"

/* Appends the canonical text of an outcome that is neither null nor unknown. The column needs its
 * extent. Fails with EINVAL, in words that do not hold the value. */
int canonical_put(struct evaluator *evaluator, const struct column *column,
                  const struct expression_outcome *outcome, GString *out, struct error *error);
