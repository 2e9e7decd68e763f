/* Replication slots. */
#pragma once

#include "connectors/postgres/link.h"
#include "core/engine/source.h"

struct slot_state {
    bool exists;
    bool is_usable; /* logical, with pgoutput, in this database */
    bool is_lost;
    int active_pid;
    uint64_t confirmed;
    uint64_t wal_end; /* flushed */
    struct retained retained;
};

int slot_examine(struct link *sql, const char *name, struct slot_state *state, struct error *error);

/* The same, but first gives a sender that is going away a moment to let go. */
int slot_await_idle(struct link *sql, const char *name, struct slot_state *state,
                    struct error *error);

int slot_drop(struct link *sql, const char *name, struct error *error);

/* Creation waits for every open writer, in any database. After a while this fails and names the
 * writer, whom `sql` looks up. A temporary slot exports its snapshot. Returns the command's row. */
PGresult *slot_create(struct link *replication, struct link *sql, const char *name,
                      bool is_temporary, struct error *error);
enum {
    SLOT_POINT_COLUMN = 1,
    SLOT_SNAPSHOT_COLUMN = 2
};

/* Describes whoever holds the locks that `condition` picks from pg_locks, or returns NULL.
 * The caller frees it. */
char *describe_lock_holder(struct link *sql, const char *condition);

/* Where mounts take turns, ends the connection of an earlier one that still has the slot. */
int slot_evict(struct link *sql, const char *name, const struct source_setup *setup,
               struct error *error);
