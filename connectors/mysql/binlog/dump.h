/* The raw events that a server sends to a replica. Both libraries block while they fetch one, so
 * that has a thread of its own, which reads a bounded way ahead. */
#pragma once

#include "connectors/mysql/client.h"

struct dump;

enum {
    DUMP_CHECKSUM_SIZE = 4
};

struct raw_event {
    struct slice bytes;
    bool has_checksum; /* its last bytes are the right one for the rest */
};

struct dump *dump_open(struct task *task, const struct config *connection, const char *file,
                       uint32_t offset, struct error *error);
void dump_close(struct dump *dump);

/* Its connection, for its description only. */
const struct client *dump_client(const struct dump *dump);

/* Returns 1 and an event, which lasts until the next call; 0 if none has arrived; or -1. */
int dump_next(struct dump *dump, struct raw_event *event, struct error *error);
/* Waits for an event, a wake of the task, or the time. */
int dump_wait(struct dump *dump, int milliseconds, struct error *error);
