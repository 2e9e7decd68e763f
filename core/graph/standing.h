/* What the loop knows of an applier, and the part of that which outlasts a mount. */
#pragma once

#include "core/graph/counters.h"
#include "core/tree/object.h"

struct cutover {
    uint64_t trx; /* the first that it did not wait for; 0 unless the applier is cut over */
    struct counter_tally counters;

    /* The rest is not stored. */
    uint64_t unseen_trx; /* the first that may be a change which the target lacks */
    char *alarm;
    bool is_proven; /* the alarm is about such a change, and not about a failure to tell */
};

struct applier {
    uint64_t log_id;            /* that the position is in; 0 if there is none yet */
    struct apply_report report; /* the latest of a worker that was ready */
    bool is_in_ring;
    char *until_written; /* in the config that it last ran with, or NULL */
    char *until_fixed;   /* the same, as a seek target that does not move */
    bool is_at_until;    /* it has stopped there */
    struct cutover cutover;
    char *saved_note;
    uint64_t saved_trx;

    struct cutover carried; /* between moving the counters and stopping */
    struct shared_applier *shared;
    char *precheck;
    uint64_t sync_ticket;
    uint64_t until_ticket; /* of a sync that began once the log had got there, or 0 */
    uint64_t stuck_trx;
    int64_t copy_began; /* monotonic */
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

int standing_store(struct object *applier, struct error *error);
/* The same, where a later call can make up for a failure. */
void standing_save(struct object *applier);

/* Appends what is stored of it, in the form of `status`. */
void standing_put_cutover(const struct cutover *cutover, GString *out);

/* Replaces a field's text with a copy of another, or with NULL. */
void standing_set_text(char **field, const char *text);
