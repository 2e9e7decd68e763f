/* The tables that the keys `tables` and `exclude` choose. */
#pragma once

#include "core/base/config.h"

#include <stdbool.h>

#define SELECTION_KEYS                                                                             \
    {"tables", CONFIG_LIST, .fallback = "*"},                                                      \
    {                                                                                              \
        "exclude", CONFIG_LIST, .fallback = ""                                                     \
    }

struct selection;

struct selection *selection_new(const struct config *config);
void selection_free(struct selection *selection);

typedef struct selection selection_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(selection_t, selection_free)

/* From now on, a glob in `tables` that has no dot matches only in this namespace, unless NULL. */
void selection_confine(struct selection *selection, const char *namespace);

/* A glob with a dot is matched against `schema.table`, any other against the table's name. */
bool selection_has(const struct selection *selection, const char *namespace, const char *name);

/* The `tables` or the `exclude` globs as one POSIX regular expression over `schema.table`, for a
 * source that has to choose by itself. The caller frees it. */
char *selection_as_regex(const struct selection *selection, bool excluded);

/* Fails on an item that matches none of `labels` (`schema.table`) and looks like a mistake, which
 * would quietly leave a table out, or in. A glob may wait for tables to come, and unless
 * `names_must_exist`, so may a name. */
int selection_check(const struct selection *selection, const GPtrArray *labels,
                    bool names_must_exist, struct error *error);
/* The same among a channel's tables, given as schemas. */
int selection_check_captured(const struct selection *selection, const GPtrArray *schemas,
                             bool names_must_exist, struct error *error);
