/* Saves a group's bookmark on the pool, many commits to one sync. On the way it moves the offset
 * past events that the group's filters hide. */
#pragma once

#include "core/tree/object.h"

struct saver *saver_new(const struct object *group, struct error *error);
void saver_free(struct saver *saver);

/* Finishes the request, which may be NULL, once the bookmark as it is now is durable. */
void saver_save(struct object *group, struct request *request);

/* Saves only if the offset has moved, or may be able to. */
void saver_tick(struct object *group);

/* The lowest offset that the group can be at, also after a crash. */
uint64_t saver_saved_offset(const struct object *group);
