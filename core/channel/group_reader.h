/* A group's `events` and `backlog`: one active reader, and standbys that wait their turn. */
#pragma once

#include "core/tree/object.h"

struct stream *group_reader_open(struct object *group, const struct file_kind *file,
                                 const struct opener *opener, struct error *error);
int group_reader_pid(const struct stream *stream);

/* Lets a standby take over from a reader that has timed out, and looks at the clock for `until`. */
void group_readers_tick(struct object *group);

/* The first reader has got or lost the turn among mounts: it goes on at the committed offset. */
void group_readers_displace(struct object *group);
