/* Gathers a publisher's records, and gives them back partition by partition. librdkafka allocates
 * five pieces for each record and frees them a batch at a time, which is quicker where a batch's
 * pieces lie together. */
#pragma once

#include "core/engine/publisher.h"

struct sorter;

struct sorter *sorter_new(void);
void sorter_free(struct sorter *sorter);

bool sorter_is_empty(const struct sorter *sorter);
/* Keeps a copy, if there is room. Says whether there was. */
bool sorter_add(struct sorter *sorter, struct topic *topic, const struct message *message);

typedef int sorter_taker(struct publisher *publisher, struct topic *topic,
                         const struct message *message, struct error *error);

/* Passes on each partition's records in their order, until `take` fails. Then it is empty. */
int sorter_drain(struct sorter *sorter, sorter_taker *take, struct publisher *publisher,
                 struct error *error);
void sorter_clear(struct sorter *sorter);
