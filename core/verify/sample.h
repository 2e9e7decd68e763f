/* The rows of some keys that have differed, gathered in the next look so that they can be shown. */
#pragma once

#include "core/rules/projection.h"
#include "core/verify/balance.h"

enum {
    MOST_LISTED_ROWS = 1000,
    MOST_LISTED_BYTES = 4 << 20, /* but for the last line */
};

/* What the file `verify` will hold. */
struct listing {
    GString *lines;
    uint64_t count;
};

struct sample;

/* It takes as many keys as the listing has room left for. */
struct sample *sample_new(const struct listing *listing);
void sample_free(struct sample *sample);

/* The weights here are what a balance has left of one key, without notes. */
void sample_want(struct sample *sample, const struct weight *weights, size_t count);
/* Keeps a copy of the row, if its key is wanted. */
void sample_offer(struct sample *sample, struct weight weight, struct slice row);
/* Adds a line for each row that differs, if it has them and there is room. */
void sample_list(const struct sample *sample, const struct projection *projection,
                 const struct weight *weights, size_t count, struct listing *listing);
