/* Which rules are about each column of one table. */
#pragma once

#include "core/rules/rules.h"

/* Each may be NULL. */
struct fate {
    GPtrArray *sets; /* struct rule */
    const struct rule *omit;
    const struct rule *rename;
};

struct fates {
    GHashTable *by_name; /* struct fate */
    GPtrArray *added;    /* the names of the columns that are set, and not sent by the source */
};

/* Fails with EINVAL on an unknown column, and on rules that contradict each other. Either way the
 * caller clears `fates`. */
int fates_gather(struct fates *fates, const struct rules *rules, const struct schema *from,
                 struct error *error);
void fates_clear(struct fates *fates);

typedef struct fates fates_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fates_t, fates_clear)

struct fate fates_of(const struct fates *fates, const char *column);
