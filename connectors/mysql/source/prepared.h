/* XA transactions that are prepared, and not yet committed or rolled back. Those that a checkpoint
 * passes are kept in files, since the binlog that has them may be gone by their commit. */
#pragma once

#include "connectors/mysql/binlog/coordinates.h"
#include "core/base/spool.h"

struct prepared;

/* Has those that were prepared before `position`. With NULL it has none. */
struct prepared *prepared_open(const char *directory, const struct coordinates *position,
                               struct error *error);
void prepared_close(struct prepared *prepared);

/* Takes over the transaction's events. */
void prepared_add(struct prepared *prepared, const char *xid, const struct coordinates *place,
                  struct spool *events);
/* Ends the transaction. `events` gets them, or NULL if it is not known. */
int prepared_take(struct prepared *prepared, const char *xid, struct spool **events,
                  struct error *error);

/* Before a checkpoint: makes them all durable. */
int prepared_save(struct prepared *prepared, struct error *error);
/* Once it is durable: deletes the files of those that had ended. */
void prepared_sweep(struct prepared *prepared);
