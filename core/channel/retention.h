/* Decides which of a channel's oldest events go. */
#pragma once

#include "core/tree/object.h"

/* By age, by size, and by what is left on the disk. */
void retention_enforce(struct object *channel);

/* Only max_size, which is quick to check and must keep up with capture. */
void retention_enforce_size(struct object *channel);
