/* What the loop knows of an applier, and the part of that which outlasts a mount. */
#pragma once

#include "core/apply/job.h"
#include "core/tree/object.h"

struct applier {
    uint64_t log_id;            /* that the position is in; 0 if there is none yet */
    struct apply_report report; /* the latest of a worker that was ready */
    bool is_in_ring;
    char *saved_note;
    uint64_t saved_trx;

    char *precheck;
    uint64_t sync_ticket;
    uint64_t stuck_trx;
    uint64_t rows_at_tick;
    uint64_t rows_per_second;

    uint64_t located_trx; /* the next to apply, if its first event has been looked up: */
    uint64_t next_offset;
    int64_t next_time;
};

static inline struct applier *applier_of(const struct object *applier)
{
    return applier->own;
}

int standing_open(struct object *applier, struct error *error);
void standing_free(struct object *applier);

/* A failure only holds retention back, and is made up for by a later call. */
void standing_save(struct object *applier);
