/* Reading a source's existing rows at a consistent point, in the bulk format. */
#pragma once

#include "core/engine/connector.h"
#include "core/log/log.h"

struct snapshot_setup {
    const struct config *connection;
    const struct checkpoint *checkpoint; /* the snapshot holds all that precedes it */
    const char *directory;               /* for temporary files */
    /* The schemas of the tables that must share one point. With NULL, each may have its own. */
    const GPtrArray *tables;
};

/* A connector's own struct starts with this one. */
struct snapshot {
    /* It holds the transactions whose position is before this one, and no others. Where tables may
     * have points of their own, it is that of the open table. */
    char point[POSITION_SIZE];

    /* The caller sets this before open_table if the rows will go unseen into a table that a like
     * engine has just created. It stays set if they come in that engine's own, quicker format. */
    bool is_native;
};

struct snapshot_ops {
    /* Fails unless the connection still leads to the source that gave the checkpoint. */
    struct snapshot *(*open)(struct task *task, const struct snapshot_setup *setup,
                             struct error *error);
    void (*close)(struct snapshot *snapshot);

    /* Starts reading the table of that name, once the one before has been read to its end.
     * `found` gets its schema at the point, or NULL if there is no such table. Fails with
     * ERROR_RETRY if the table has changed so that only a newer snapshot can read it. */
    int (*open_table)(struct snapshot *snapshot, const struct schema *name, struct schema **found,
                      struct error *error);

    /* Appends whole rows until `out` has `size` bytes. Returns how many, 0 at the end, or -1. A
     * native format may have a last piece that is no row. */
    int (*read)(struct snapshot *snapshot, GString *out, size_t size, struct error *error);
};

struct log_wait {
    struct task *task;
    const struct connector *source;
    struct log *log;
    void (*hurry)(void *data); /* called while the log is behind */
    void *data;
};

enum {
    LONG_WAIT_SECONDS = 600
};

/* Waits until the log holds all that precedes a snapshot's point. Fails with ETIMEDOUT, or with
 * ERROR_RETRY if the channel has moved to a server on which the point means nothing. */
int snapshot_await_log(const struct log_wait *wait, const char *point, int seconds,
                       struct error *error);
