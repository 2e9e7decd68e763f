/* What config.c and config_sections.c share. */
#pragma once

#include "core/base/config.h"

struct config {
    char *source;
    const struct config_key *keys;
    GHashTable *values;
    int is_vouched_for;
    GPtrArray *sections; /* NULL unless its keys are sections */

    /* Of a section. */
    size_t kind;
    char *title;
    GPtrArray *given;
};

struct config *config_new(const struct config_key *keys);
const struct config_key *config_find_key(const struct config_key *keys, const char *name);
int config_take_pair(struct config *config, const char *name, const char *written,
                     struct error *error);
int config_refuse_line(struct error *error);

int config_parse_sections(struct config *config, struct error *error);
