/* Lets another task see a target exactly as the source was at a point. It pauses the worker, opens
 * a snapshot of the source, advances the worker to its point, starts reading the target, and
 * releases the worker. */
#pragma once

#include "core/apply/job.h"

/* Both return once the worker rests there. They fail with ERROR_RETRY if it has ended, is at
 * `until` or is copying. The first waits for any other task's hold, and only its success calls for
 * a release. */
int hold_pause(struct apply_job *job, struct task *task, struct error *error);
int hold_advance(struct apply_job *job, struct task *task, const char *point, struct error *error);

/* Does nothing if the hold has lapsed. */
void hold_release(struct apply_job *job, const struct task *task);

/* The hold ends at that monotonic time, whatever the task then waits for, unless it is renewed
 * before. Renewing says whether the worker still rests at the point. */
void hold_let_lapse(struct apply_job *job, int64_t time);
bool hold_renew(struct apply_job *job, const struct task *task);
