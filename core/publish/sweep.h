/* Taking a table's rows out of a topic whose keys are those of rows. Only the topic knows which
 * they are, so it is read back. */
#pragma once

#include "core/publish/publication.h"

/* Adds a tombstone for each key that has a value, among the records with the applier's own tag. All
 * that was sent before must have been committed. It commits whenever it has to, and is safe to
 * repeat. Fails with ERROR_CONFLICT rather than erase another writer's rows unasked. */
int sweep_topic(struct publication *publication, struct route *route, uint64_t trx,
                struct error *error);
