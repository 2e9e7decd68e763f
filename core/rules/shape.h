/* The table that the rules make of a source's table. */
#pragma once

#include "core/rules/rules.h"

/* Where a column of the target's table gets its values from. */
struct outlet {
    int source;             /* the place of the source's column, or -1 if a rule adds it */
    const struct rule *set; /* or NULL */
    struct column form;     /* that the values have at first; its strings are borrowed */
    bool is_converted;      /* to a portable form, which has another text */
};

/* A copy of the source's names and columns, each with its extent. */
struct schema *shape_measure(const struct rules *rules, const struct schema *from);

/* Returns the target's schema, and appends a struct outlet for each of its columns. These borrow
 * from the rules and from `measured`. Fails with EINVAL. */
struct schema *shape_make(const struct rules *rules, const struct schema *measured, GArray *outlets,
                          struct error *error);
