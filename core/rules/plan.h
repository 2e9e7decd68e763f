/* A projection from the inside: the rules of one table, compiled. */
#pragma once

#include "core/rules/shape.h"

struct filter_rule {
    const struct rule *rule;
    struct expression *expression;
};

struct plan {
    struct projection projection;
    struct schema *measured;
    GPtrArray *rules;            /* keeps those that are borrowed here */
    struct evaluator *evaluator; /* kept by the expressions, if there are any */

    GArray *outlets;          /* struct outlet */
    struct expression **sets; /* for each outlet, or NULL */
    GArray *filters;          /* struct filter_rule */
    bool changes_values;
    bool key_reads_other_columns;

    /* Room for one change. */
    struct value *old_values;
    struct value *new_values;
    GString *before;
    GString *after;
    GString *result;
    GString *converted;
};

static inline const struct outlet *plan_outlet(const struct plan *plan, size_t place)
{
    return &g_array_index(plan->outlets, struct outlet, place);
}

/* Whether the target finds rows by that column. */
static inline bool plan_identifies(const struct plan *plan, size_t place)
{
    return !plan->measured->has_key || plan_outlet(plan, place)->form.key_rank > 0;
}
