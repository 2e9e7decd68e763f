/* Lets another task see a target exactly as the source was at a point. It pauses the worker, opens
 * a snapshot of the source, advances the worker to its point, starts reading the target, and
 * releases the worker. One task at a time. */
#pragma once

#include "core/apply/job.h"

/* These return 1 once the worker rests there; 0 if it has ended; or -1. */
int hold_pause(struct apply_job *job, struct task *task, struct error *error);
int hold_advance(struct apply_job *job, struct task *task, const char *point, struct error *error);

void hold_release(struct apply_job *job);
