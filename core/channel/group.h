/* A consumer group: a committed offset in a channel's log, and those who read from it. */
#pragma once

#include "core/channel/bookmark.h"
#include "core/channel/filter.h"
#include "core/format/encoder.h"
#include "core/log/cursor.h"
#include "core/tree/object.h"

/* The group's open streams are its readers: the first is active, the others stand by. */
struct group {
    struct bookmark bookmark;
    unsigned seeks;
    int64_t progress_time; /* when the active reader last had nothing to answer for; monotonic */

    /* The snapshot that the active reader has been given whole, if any, ends at this offset. */
    bool snapshot_is_read;
    uint64_t snapshot_offset;

    /* Of the active config. The offsets in the range are known to be hidden by it. */
    struct filter *filter;
    uint64_t hidden_first;
    uint64_t hidden_end;

    struct saver *saver;
    struct shared_group *shared;

    uint64_t timed_offset; /* whose commit time is known */
    int64_t time;
};

static inline struct group *group_of(const struct object *group)
{
    return group->own;
}

/* Takes up the draft, as each open does. */
int group_activate(struct object *group, struct error *error);

/* For a reader with that config, once the channel has events or runs. */
struct encoder *group_new_encoder(const struct object *group, const struct config *config);

/* Everything up to `offset` is handled. Saved soon, but not at once. */
void group_commit_later(struct object *group, uint64_t offset);

/* A snapshot of no tables has no line to commit. */
void group_pass_empty_snapshot(struct object *group);

/* Whether it has filters, and may act on them: a new draft may be about to show more. */
bool group_may_pass_hidden(const struct object *group);

/* The first offset from `offset` on that is not known to be hidden. */
uint64_t group_skip_hidden(const struct group *group, uint64_t offset);

/* The channel's log has grown from `first`, with events of the tables in this set of schemas. */
void groups_take_news(struct object *channel, uint64_t first, GHashTable *schemas);

void groups_wake(struct object *channel);

/* The lowest offset that a group of the channel still needs. */
uint64_t groups_needed_offset(struct object *channel);
