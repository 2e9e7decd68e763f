/* Which events a file shows. Used by one thread at a time. */
#pragma once

#include "core/model/event.h"
#include "core/model/selection.h"

#define FILTER_KEYS                                                                                \
    SELECTION_KEYS,                                                                                \
    {                                                                                              \
        "ops", CONFIG_LIST, .choices = "insert update delete truncate ddl gap reset snapshot"      \
    }

struct filter;

/* From a config with FILTER_KEYS and FORMAT_KEYS. NULL, which shows everything, if they hide
 * nothing. */
struct filter *filter_from_config(const struct config *config);
struct filter *filter_for_table(uint64_t table_id);
void filter_free(struct filter *filter);

bool filter_shows_table(struct filter *filter, const struct schema *schema);
bool filter_shows(struct filter *filter, const struct change *change);
