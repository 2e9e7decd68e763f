/* An applier's `conflicts`. Its worker appends lines to a file in its directory, and the mount
 * reads them from there. */
#pragma once

#include "core/base/bytes.h"
#include "core/tree/object.h"

#define CONFLICTS_FILE                                                                             \
    {                                                                                              \
        "conflicts", .open = conflicts_open, .measure = conflicts_measure                          \
    }

/* Beyond this many bytes, only the newest lines stay that fill half of it. */
enum {
    CONFLICTS_LIMIT = 16 << 20
};

struct stream *conflicts_open(struct object *applier, const struct file_kind *file,
                              const struct opener *opener, struct error *error);
void conflicts_measure(struct object *applier, struct file_span *extent);

/* Returns once the lines are durable. Does nothing if `stamp` is not 0, and the latest lines came
 * with the same. For one thread at a time. */
int conflicts_append(const char *directory, struct slice lines, uint64_t stamp,
                     struct error *error);

/* Takes out whole lines from `start` on, until at most `most` bytes follow it. Returns how
 * many bytes went. */
size_t conflicts_shorten(GString *text, size_t start, size_t most);
