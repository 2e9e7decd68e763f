/* The end of a shared channel, for all its mounts. */
#pragma once

#include "core/tree/object.h"

/* The verb: stops, and removes what the channel has made on the source and in the store. */
void release_verb(struct object *channel, struct request *request);
bool release_is_under_way(const struct object *channel);
