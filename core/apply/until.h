/* An applier's key `until`: the place in the log before which it stops by itself. */
#pragma once

#include "core/apply/worker.h"

/* Gives the job the place. A relative time stays what it was for as long as the key is unchanged,
 * and `latest` until a verb takes up the draft. */
int until_give(struct object *applier, struct object *channel, struct apply_job *job,
               struct error *error);
/* Keeps the place of a job that has started. */
void until_take_up(struct object *applier, const struct apply_job *job);

/* After each report and once a second: stops the applier if it has got there. */
void until_watch(struct object *applier);

/* For a `sync` of an applier that has stopped there: fails unless the log holds nothing more. */
int until_check_synced(struct object *applier, struct error *error);

/* The rest is for the worker. */

/* Fails if rows that are read from the source now lie beyond the place. */
int until_check_copy(const struct apply_job *job, struct error *error);

/* Whether the event lies beyond the place. */
bool until_is_passed_by(const struct worker *worker, const struct event *event);
/* For the first such event, once all before it is applied. Fails if a copy holds it. */
int until_reach(struct worker *worker, const struct event *event, struct error *error);
