/* What each event of the log comes to on topics. */
#pragma once

#include "core/publish/publication.h"

struct relay {
    struct publication *publication;
    struct apply_position reached; /* the last whole transaction that it has been given */
    bool skips;                    /* changes are only noted for `conflicts` */
    bool catches_up;               /* it gets the events that a table which is aside is owed */
    double time_used;              /* by the open transaction, of late */

    uint64_t table_id; /* of the latest event */
    struct applied_table *table;
    struct route *route; /* NULL until it is needed */
    bool owes_cascade;   /* the event in hand sets one off, and no record has said so */
};

/* Fails with ERROR_CONFLICT if the event cannot be published. It may commit a part of its
 * transaction.
 */
int relay_take(struct relay *relay, const struct event *event, struct error *error);

/* Notes that the table needs a copy that holds the transaction after `reached`. */
int relay_copy_again(struct relay *relay, struct applied_table *table, struct error *error);

/* Commits with `reached` as the position. */
int relay_commit(struct relay *relay, struct error *error);
