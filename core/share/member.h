/* A shared channel's worker: it copies the log from the store until it is elected, and then
 * captures for all. */
#pragma once

#include "core/channel/capture.h"
#include "core/share/membership.h"
#include "core/share/turn.h"

enum member_role {
    MEMBER_IDLE,
    MEMBER_FOLLOWING,
    MEMBER_CAPTURING
};

struct member {
    struct store_place place;
    char *terms;
    uint64_t takeover;

    /* For the loop. */
    atomic_uint_fast64_t id; /* once it has joined */
    atomic_int role;
    atomic_bool has_jumped; /* the copy has been begun anew */

    /* The worker's. */
    struct membership membership;
    struct turn turn;
    struct task *election; /* NULL while it does not stand */
};

void member_free(struct member *member);
int member_run(struct task *task, struct capture *capture, struct error *error);

/* Fails, with ESTALE or the election's own error, unless it still has the turn. */
int member_check_turn(struct member *member, struct error *error);

/* Makes `id` that of the channel's log, durably. */
int member_take_id(struct capture *capture, uint64_t id, struct error *error);

/* Where the mounts of the channel with this log leave notes for each other. */
struct store_place member_notes_place(const struct store_place *place, uint64_t id);

/* Removes what the channel has made on the source and in the store, unless a mount runs it. */
int member_release(struct task *task, struct capture *capture, struct error *error);
