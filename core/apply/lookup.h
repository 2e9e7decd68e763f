/* What a target has under some keys, read many at a time. In a table without a key, a row's whole
 * content is its key. */
#pragma once

#include "core/apply/worker.h"

/* Whoever changes the target's rows keeps this in step. */
struct found {
    struct slice row; /* NULL data while `count` is 0 */
    uint64_t count;
};

struct lookup *lookup_new(struct worker *worker);
void lookup_free(struct lookup *lookup);
void lookup_clear(struct lookup *lookup);

/* The entry for the key of a projected row. Both last until lookup_clear. It stays empty unless one
 * of the calls for that key `reads`. */
struct found *lookup_add(struct lookup *lookup, struct applied_table *table, struct slice row,
                         bool reads);

/* Inside the target's transaction: fills the entries in, and locks their rows. Returns 1; 0 if the
 * rows take more than `most_bytes`; or -1. */
int lookup_read(struct lookup *lookup, size_t most_bytes, struct error *error);

/* Returns a copy that lasts until lookup_clear. */
struct slice lookup_keep(struct lookup *lookup, struct slice row);
/* The bytes of the rows that it has read, or keeps. */
size_t lookup_size(const struct lookup *lookup);
