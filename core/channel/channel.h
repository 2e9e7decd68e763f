/* A channel: one source captured into one log. This is what its groups and appliers see of it. */
#pragma once

#include "core/engine/source.h"
#include "core/log/log.h"
#include "core/tree/object.h"

struct channel {
    struct log *log;
    uint64_t next_offset;   /* as far as its groups have been told */
    GPtrArray *tables;      /* the captured tables' schemas; replaced, never changed */
    uint64_t tables_offset; /* they are all that there are before this offset */

    char *precheck;
    bool is_prechecking;
    uint64_t sync_ticket;
    int64_t refresh_time; /* when the one under way began, or 0 */
    int64_t delay;
    int64_t current_as_of; /* when the log was last known to lack nothing */
    int64_t synced_as_of;  /* the same, but proven by a sync */
    struct retained retained;
    int64_t measured_at; /* that, while capture was not running; monotonic */
    int64_t modified;
    struct sharing *sharing;
};

static inline struct channel *channel_of(const struct object *channel)
{
    return channel->own;
}

/* Its own id, or with a store that of the log which its mounts share. */
uint64_t channel_log_id(const struct object *channel);

/* The active config of its source, or NULL if it has never started. */
struct config *channel_source(struct object *channel, struct error *error);

/* Finishes once everything committed on the source before now is in the log. */
void channel_sync(struct object *channel, struct request *request);

/* Starts a sync that nobody waits for, unless one is under way or the channel cannot. Its groups'
 * readers are woken afterwards. */
void channel_refresh(struct object *channel);

/* How far the log lags behind the source, in microseconds. */
int64_t channel_delay(const struct object *channel);
