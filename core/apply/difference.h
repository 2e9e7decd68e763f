/* How two schemas of one table differ, as the alterations that lead from the one to the other. */
#pragma once

#include "core/engine/target.h"

/* Whether no target could tell the source's two schemas apart. */
bool difference_is_none(const struct schema *a, const struct schema *b);

struct difference {
    /* Arrays of struct alteration, which borrow from the schemas. */
    GArray *widening;  /* after which the table takes the rows of both */
    GArray *rewriting; /* after which it must be copied anew */
    GArray *narrowing;
};

/* Between two projected schemas; `old` may be NULL if it is not known. With `guesses`, a column
 * that stands in the place of one that has gone counts as renamed, which is right either way
 * if the table is then copied anew. */
void difference_find(const struct schema *old, const struct schema *new, bool guesses,
                     struct difference *difference);
bool difference_rewrites(const struct difference *difference, enum alteration_kind kind);
void difference_clear(struct difference *difference);

typedef struct difference difference_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(difference_t, difference_clear)
