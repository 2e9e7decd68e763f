/* The lines of a group's snapshot: each table's `reset` and rows, read from the source by a task
 * that keeps a little ahead of the reader. */
#pragma once

#include "core/tree/stream.h"

enum {
    SNAPSHOT_GOES_ON,
    SNAPSHOT_IS_DONE
};

struct snapshot_feed;

/* Wakes the stream, a reader of a group, whenever there is something to take. */
struct snapshot_feed *snapshot_feed_start(struct stream *stream, const struct config *group_config,
                                          struct error *error);
void snapshot_feed_stop(struct snapshot_feed *feed);

/* Appends the lines that are ready, perhaps none. With SNAPSHOT_IS_DONE these were the last, and
 * `point` is the offset of the last event that the snapshot holds. Returns -1 if it failed. */
int snapshot_feed_take(struct snapshot_feed *feed, GString *out, uint64_t *point,
                       struct error *error);
