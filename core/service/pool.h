/* A service's lanes. Each has a thread, its own connections and its own SQLite, and runs one call
 * at a time, so a slow one holds up no other. They are made as they are needed. */
#pragma once

#include "core/service/service.h"

struct pool *pool_new(struct object *service);
void pool_free(struct pool *pool);

bool pool_has_room(const struct pool *pool);
unsigned pool_size(const struct pool *pool);

/* Runs the call on the service's instance, and ends with call_finish and calls_dispatch. */
void pool_run(struct pool *pool, struct call *call);

/* Whether the lane's call can no longer come to write. Once that is so, the lane must be retired.
 */
bool lane_abandon(struct lane *lane);
/* Cancels what it does, and has it close its connections. Its call is not finished. */
void lane_retire(struct lane *lane);

/* Retires the lanes that have been idle since before then, but for the latest `kept`. */
void pool_trim(struct pool *pool, int64_t time, unsigned kept);
