/* A group's durable place. It is overwritten in place, so saving needs no free space, and it has
 * two slots, so a torn write leaves the one before. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

struct bookmark {
    uint64_t offset;           /* the next to be handled */
    uint64_t read_before_seek; /* the highest offset read before the last seek */
    uint64_t read_since_seek;
    uint64_t wants_snapshot; /* 1 from the seek until the snapshot's last line is committed */
    uint64_t version;        /* counts the saves */
};

int bookmark_create(const char *directory, uint64_t offset, struct error *error);
int bookmark_load(const char *directory, struct bookmark *bookmark, struct error *error);

/* Returns a descriptor for saving, which stays this group's even if another takes its name. */
int bookmark_open(const char *directory, struct error *error);

/* `version` must be one more than that of the last successful save. */
int bookmark_save(int fd, const struct bookmark *bookmark, struct error *error);
