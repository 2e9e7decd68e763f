/* A projection from the inside: the rules of one table, compiled. */
#pragma once

#include "core/rules/setter.h"

struct filter_rule {
    const struct rule *rule;
    struct expression *expression;
};

struct plan {
    struct projection projection;
    struct schema *measured;
    GPtrArray *rules;            /* keeps those that are borrowed here */
    struct evaluator *evaluator; /* kept by the expressions, if there are any */

    GArray *outlets;         /* struct outlet */
    struct setter **setters; /* for each outlet, or NULL */
    GArray *filters;         /* struct filter_rule */
    bool changes_values;
    bool key_reads_other_columns;

    /* Room for one change. */
    struct value *old_values;
    struct value *new_values;
    GString *before;
    GString *after;
    GString *converted;
};

static inline const struct outlet *plan_outlet(const struct plan *plan, size_t place)
{
    return &g_array_index(plan->outlets, struct outlet, place);
}
