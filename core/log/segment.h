/* One file of the log, with its index: creating it, opening it, and recovering it after a crash.
 * A segment starts and ends between transactions, and can be read alone. */
#pragma once

#include "core/log/index.h"

enum {
    LOG_FORMAT_VERSION = 1
};

/* The names that find a segment's files and check their content. */
struct segment_name {
    const char *directory;
    uint64_t log_id;
    uint64_t number;
};

struct segment {
    struct segment_name name;
    struct mark start;
    struct mark end; /* of what is durable */
    GArray *bytes;   /* a tally of the rendered bytes between them */
    uint64_t index_size;
};

uint64_t segment_seed(const struct segment_name *name);

/* Returns a descriptor. */
int segment_open_file(const struct segment_name *name, int flags, struct error *error);
/* Returns NULL if there is no index. */
GMappedFile *segment_map_index(const struct segment_name *name);
void segment_delete(const struct segment_name *name);

/* Adds the segment's name and the remedy to an error about its content. */
int segment_blame(const struct segment_name *name, uint64_t position, struct error *error);

/* Makes a durable, empty segment that follows `start`. */
int segment_create(const struct segment_name *name, const struct mark *start,
                   const struct checkpoint *checkpoint, struct error *error);

/* Opens a segment that has a successor. Rebuilds its index if need be. */
struct segment *segment_open_finished(const struct segment_name *name, struct error *error);

/* Opens the last segment, and cuts off what follows its last checkpoint. Damage before
 * `known_durable` is an error instead. */
struct segment *segment_open_last(const struct segment_name *name, uint64_t known_durable,
                                  struct checkpoint *checkpoint, struct error *error);

void segment_free(void *segment);

/* Cuts off what follows `end`, and returns an indexer that stands there. */
struct indexer *segment_resume(const struct segment *segment, uint64_t *index_size,
                               struct error *error);

/* Appends to the index, whose size is updated. */
int segment_extend_index(const struct segment_name *name, const GString *entries,
                         uint64_t *index_size, struct error *error);
