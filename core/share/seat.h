/* A group's or an applier's candidacy, as the loop sees it. */
#pragma once

#include "core/share/turn.h"
#include "core/tree/object.h"

struct seat {
    struct object *object;
    void (*changed)(struct object *object);
    struct error failure; /* why it has last ended by itself */

    struct object *channel;
    struct turn turn;
    struct task *task; /* NULL unless it stands, or is leaving */
    bool is_leaving;
    bool is_informed; /* the board has all that the predecessor posted */
    bool is_informing;
};

/* Does nothing while it stands or is leaving; `changed` is called when it has left. */
void seat_take(struct seat *seat, struct object *channel, const char *name,
               enum precedence precedence);
void seat_leave(struct seat *seat);

enum turn_state seat_state(const struct seat *seat);
