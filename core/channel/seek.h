/* Seek targets: the ways to name a place in a channel's log. */
#pragma once

#include "core/log/cursor.h"
#include "core/tree/object.h"

enum seek_kind {
    SEEK_TO_OFFSET,
    SEEK_TO_EARLIEST,
    SEEK_TO_LATEST,
    SEEK_TO_TIME,
    SEEK_TO_TRX,
    SEEK_TO_POSITION,
    SEEK_TO_SNAPSHOT,
};

struct seek_target {
    enum seek_kind kind;
    uint64_t number; /* an offset, a trx, or microseconds since 1970 */
    char position[POSITION_SIZE];
};

/* A time such as `-10m` counts back from `now`. */
int seek_parse(const char *text, int64_t now, struct seek_target *target, struct error *error);

/* A kind's check_config for the key `until`. */
int seek_check_until(const struct config *config, struct error *error);

/* The offset of the first event at or after the target. Not for SEEK_TO_SNAPSHOT. */
int seek_resolve(struct object *channel, const struct seek_target *target, uint64_t *offset,
                 struct error *error);

/* Returns 1 if the log has got so far that what the target resolves to is final; 0; or -1. */
int seek_is_reached(struct object *channel, const struct seek_target *target, struct error *error);
