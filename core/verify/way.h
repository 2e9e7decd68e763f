/* The appliers that carry a target's own writes to the source, in a two-way graph or a ring. */
#pragma once

#include "core/apply/job.h"
#include "core/tree/object.h"

/* Fills an empty queue with references to those that run in this mount, in the order in which a
 * write passes them. */
void way_back_find(struct object *applier, const struct apply_job *job, GQueue *way);
