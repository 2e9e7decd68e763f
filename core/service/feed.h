/* A channel that some of a job's sources follow. */
#pragma once

#include "core/log/log.h"
#include "core/service/job.h"
#include "core/tree/object.h"

#include <stdatomic.h>

struct followed {
    struct stage *stage;
    struct schema *table; /* as the channel had it when the instance was made */
};

struct feed {
    struct log *log;
    struct config *source;
    GArray *followed; /* struct followed */

    _Atomic uint64_t reached; /* requests see every event before this offset */
    atomic_bool wants_sync;   /* of the channel, to get on with a snapshot */

    /* The loop's. */
    struct object *channel;
    int64_t max_delay;
    GPtrArray *tables; /* the channel's, when they last had all that are followed */
    uint64_t asked;    /* the offset that the latest ticket stands for */
};

/* The feeds that a job needs. Fails, naming the stage, on an unknown channel or table. */
GPtrArray *feeds_new(struct object *service, const struct job *job, struct error *error);

/* Fails with ESTALE, saying why, if the channel does not keep the rows current. */
int feed_check_current(struct feed *feed, struct error *error);
/* Now and then has the channel prove that it still hears its source. Call it once a second. */
void feed_probe(struct feed *feed);
/* Whether the channel no longer captures a table that is followed. */
bool feed_has_lost_table(struct feed *feed);

static inline struct followed *feed_followed(const struct feed *feed, size_t place)
{
    return &g_array_index(feed->followed, struct followed, place);
}
