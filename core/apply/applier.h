/* An applier: one channel's changes, applied to one target exactly once. */
#pragma once

#include "core/tree/object.h"

/* The channel that its draft names. */
struct object *applier_drafted_channel(struct object *applier, struct error *error);

/* How long its oldest unapplied transaction has waited, in microseconds. */
int64_t applier_delay(struct object *applier);

/* Tells the channel's running appliers that its tables have changed. */
void appliers_take_tables(struct object *channel);

/* The lowest trx that an applier of the channel still needs. */
uint64_t appliers_needed_trx(struct object *channel);
