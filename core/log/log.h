/* A channel's durable log: numbered segments in a directory. One writer appends, any number of
 * cursors read, and they see only whole transactions that are on the disk. Thread-safe. */
#pragma once

#include "core/log/index.h"

struct log;

/* What the log holds at one moment. */
struct log_state {
    struct mark first;
    struct mark end;
    struct checkpoint checkpoint;
    uint64_t disk_bytes;
    bool can_trim; /* it has a finished segment */
};

/* Makes an empty log in an existing directory. */
int log_create(const char *directory, uint64_t id, struct error *error);

/* Fails with EIO, naming the segment, on damage other than a torn tail. */
struct log *log_open(const char *directory, uint64_t id, struct error *error);
struct log *log_ref(struct log *log);
void log_unref(struct log *log);

/* The id that it was opened with, or that of the shared log which it is a copy of. */
uint64_t log_id(const struct log *log);
void log_set_id(struct log *log, uint64_t id);
/* Whether capture has ever started. */
bool log_has_begun(struct log *log);
const char *log_directory(const struct log *log);
void log_get_state(struct log *log, struct log_state *state);

/* The part of a table's rendered file, or of the whole (ALL_TABLES), that is retained. The byte
 * numbers do not move when the log is trimmed, but mean nothing after it is closed. */
void log_byte_range(struct log *log, uint64_t table, uint64_t *first, uint64_t *end);

/* `wake` is called on the writer's thread after each sync, and must not use the log. */
void log_watch(struct log *log, void (*wake)(void *data), void *data);
void log_unwatch(struct log *log, void *data);

/* What has been added since the last call: the offsets from `first` up to `end`, and the schemas
 * of their tables as a set. For one caller, who frees the set. */
GHashTable *log_take_news(struct log *log, uint64_t *first, uint64_t *end);

/* Deletes the oldest finished segment if `may_go` agrees, given its end. Says whether it did. */
bool log_trim(struct log *log, bool (*may_go)(const struct mark *end, void *data), void *data);
bool log_always(const struct mark *end, void *data);

/* Drops all events, and goes on at a later `start`. Not while it has a writer. */
int log_restart(struct log *log, const struct mark *start, const struct checkpoint *checkpoint,
                struct error *error);
