/* Turns a table's events into stamped records, and sends them. */
#pragma once

#include "core/publish/publication.h"

/* The route is open, the event has its `shown` schema, and the table's trail is the event's. Fails
 * with ERROR_CONFLICT, and names the row, if the format or the topic cannot take it. `cascade` is
 * its CASCADE_HEADER, or NULL. */
int outbox_add(struct publication *publication, struct route *route, const struct event *event,
               const GString *cascade, struct error *error);

/* Adds a tombstone for a key that has been read back from the topic. */
int outbox_add_tombstone(struct publication *publication, struct route *route, int partition,
                         struct slice key, uint64_t trx, struct error *error);

/* Sends the records that wait, as the last of their transaction or copy. */
int outbox_finish(struct publication *publication, struct error *error);
/* Sends them before a commit inside a transaction. Only `going_on`, which may be NULL, is known to
 * get more of it. */
int outbox_break_off(struct publication *publication, const struct outlet_topic *going_on,
                     struct error *error);

/* Lets the records that wait go on waiting, while other topics get transactions. */
void outbox_suspend(struct publication *publication);
/* Makes the topic's waiting record, if it has one, the latest of what is being published. */
void outbox_resume(struct publication *publication, struct outlet_topic *outlet);
