/* What a shared applier's election and its exchange with the other mounts both know. */
#pragma once

#include "core/graph/standing.h"
#include "core/share/agreement.h"
#include "core/share/seat.h"
#include "core/share/shared_applier.h"

enum verdict {
    VERDICT_PENDING,
    VERDICT_STANDBY,
    VERDICT_WORK,
    VERDICT_REFUSED
};

struct shared_applier {
    struct object *object;
    char *name; /* on the board */
    struct agreement agreement;
    struct seat seat;
    bool keeps_seat;     /* for the next attempt */
    char *nonce;         /* tells this daemon's questions from an earlier one's */
    GHashTable *answers; /* to be given when the sync under way has ended */

    /* Of the present attempt. */
    struct object *channel; /* NULL if there is none */
    char *terms;
    bool is_attended; /* and not yet ready */
    bool insists;
    int64_t began;
    uint64_t asked_ticket;
    char *posted;
    int64_t posted_at;

    GMutex lock; /* for the worker's reading of these */
    enum verdict verdict;
    struct error refusal;
};

static inline struct shared_applier *shared_of(const struct object *applier)
{
    return applier_of(applier)->shared;
}

/* Posts its position, and answers the others' syncs. */
void applier_exchange_as_worker(struct shared_applier *shared, struct board *board);
/* Takes the worker's position, and asks it for syncs. */
void applier_exchange_as_standby(struct shared_applier *shared, struct board *board);
void applier_exchange_at_rest(struct object *applier);

/* Whether another mount has stopped it for all. */
bool applier_exchange_is_halted(const struct shared_applier *shared, const struct board *board);
void applier_exchange_lift_halt(struct shared_applier *shared, struct board *board);
