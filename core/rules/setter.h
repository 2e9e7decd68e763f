/* The `set` rules of one column, compiled. Each sees the source's row, but in that column what the
 * rule before it gave. */
#pragma once

#include "core/rules/shape.h"

struct setter;

/* Borrows from the outlet. Fails with EINVAL, quoting the rule. */
struct setter *setter_new(struct evaluator *evaluator, const struct schema *measured,
                          const struct outlet *outlet, struct error *error);
void setter_free(struct setter *setter);

/* Whether the result depends on the source's value of that column. */
bool setter_reads(const struct setter *setter, size_t column);

/* Whether it may give another result for the same row. */
bool setter_is_volatile(const struct setter *setter);

struct set_result {
    struct value value;      /* until the next run; absent if it needs a value that is */
    const struct rule *rule; /* the last, or the one that needs it */
    size_t absent_column;
};

/* `row` has room for one more value than the source's columns, and is left as it was. */
int setter_run(struct setter *setter, struct value *row, struct set_result *result,
               struct error *error);
