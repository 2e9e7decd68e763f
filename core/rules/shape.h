/* The table that the rules make of a source's table. */
#pragma once

#include "core/rules/rules.h"

/* Where a column of the target's table gets its values from. The columns borrow their strings. */
struct outlet {
    int source;            /* the place of the source's column, or -1 if a rule adds it */
    GPtrArray *sets;       /* struct rule, in their order; or NULL */
    struct column initial; /* as it is before those rules */
    struct column form;    /* and after them */
    struct slice constant; /* the value of the tag; else its data is NULL */
    bool is_converted;     /* from there to a portable form, which has another text */
};

/* An empty array of them. */
GArray *shape_new_outlets(void);

/* Whether the target finds rows by that column. */
static inline bool shape_identifies(const struct schema *measured, const struct outlet *outlet)
{
    return !measured->has_key || outlet->form.key_rank > 0;
}

/* With strings of its own. */
struct column shape_copy_column(const struct column *column);

/* Gives it the type that the rule states, if any; or else text, if it has none yet. */
void shape_retype(struct column *column, const struct rule *set);

/* A copy of the source's names and columns, each with its extent. */
struct schema *shape_measure(const struct rules *rules, const struct schema *from);

/* Returns the target's schema, and appends a struct outlet for each of its columns. These borrow
 * from the rules and from `measured`. Fails with EINVAL. */
struct schema *shape_make(const struct rules *rules, const struct schema *measured, GArray *outlets,
                          struct error *error);
