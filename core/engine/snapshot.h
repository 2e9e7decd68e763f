/* Reading a source's existing rows at one consistent point, in the bulk format. */
#pragma once

#include "core/engine/connector.h"
#include "core/log/block.h"

/* A connector's own struct starts with this one. */
struct snapshot {
    /* It holds the transactions whose position is before this one, and no others. */
    char point[POSITION_SIZE];
};

struct snapshot_ops {
    /* Fails unless the connection still leads to the source that gave `checkpoint`. */
    struct snapshot *(*open)(struct task *task, const struct config *connection,
                             const struct checkpoint *checkpoint, struct error *error);
    void (*close)(struct snapshot *snapshot);

    /* Starts reading the table of that name, once the one before has been read to its end.
     * `found` gets its schema at the point, or NULL if there is no such table. Fails with
     * ERROR_RETRY if the table has changed so that only a newer snapshot can read it. */
    int (*open_table)(struct snapshot *snapshot, const struct schema *name, struct schema **found,
                      struct error *error);

    /* Appends whole rows until `out` has `size` bytes. Returns how many, 0 at the end, or -1. */
    int (*read)(struct snapshot *snapshot, GString *out, size_t size, struct error *error);
};
