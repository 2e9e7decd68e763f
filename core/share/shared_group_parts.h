/* What a shared group's readers and its offset both know. */
#pragma once

#include "core/channel/group.h"
#include "core/share/agreement.h"
#include "core/share/seat.h"
#include "core/share/shared_group.h"

struct shared_group {
    char *name; /* on the board */
    bool is_attached;
    uint64_t epoch;
    unsigned settled_seeks; /* the group's, as far as the store has them */
    unsigned posted_seeks;

    struct agreement agreement;
    struct config *config; /* that the terms are of */
    char *terms;
    struct error objection;

    struct seat seat;
    bool has_turn;
    bool is_troubled;
    int64_t rests_until;
    unsigned announced_standbys;
    int64_t announced_at;
};

static inline struct shared_group *shared_of(const struct object *group)
{
    return group_of(group)->shared;
}

static inline bool has_unsettled_seek(const struct object *group)
{
    return group_of(group)->seeks != shared_of(group)->settled_seeks;
}

/* Merges the bookmark with the other mounts'. The board is current. */
void shared_offset_review(struct object *group, struct board *board);
