/* An applier's rules, and what it has to know of the two engines. */
#pragma once

#include "core/rules/expression.h"
#include "core/rules/projection.h"
#include "core/rules/rule.h"

struct rules {
    GPtrArray *all;         /* struct rule; those of one key in their order */
    const struct rule *tag; /* one of them, or NULL */
    const struct connector *source;
    const struct connector *target;
    bool is_like;                /* the target takes the source's own types */
    char *sole_namespace;        /* of the target, or NULL */
    struct evaluator *evaluator; /* NULL if there is no expression */
};

/* Whether it has such a column, ordinary or computed. */
bool rules_know_column(const struct schema *schema, const char *name);

/* Fails with EINVAL because none of the tables that the rule matches has its column. */
int rules_refuse_column(const struct rule *rule, const struct schema *const *schemas, size_t count,
                        struct error *error);

/* Compiles a `where` or a `set`. `why_stable`, unless NULL, says why it must always give the same
 * for a row. Fails with EINVAL, quoting the rule. */
struct expression *rules_compile(struct evaluator *evaluator, const struct rule *rule,
                                 const struct schema *input, const char *why_stable,
                                 struct error *error);
