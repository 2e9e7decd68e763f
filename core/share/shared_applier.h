/* An applier of a shared channel: it works on one mount, and stands by on the others. On another
 * channel these calls change nothing. */
#pragma once

#include "core/share/board.h"
#include "core/tree/supervisor.h"

struct shared_applier *shared_applier_new(struct object *applier);
void shared_applier_free(struct shared_applier *shared);

/* Around each attempt. Returns what the worker must ask for leave, or NULL if it needs none. */
struct shared_applier *shared_applier_enter(struct object *applier, const struct plan *plan);
void shared_applier_exit(struct shared_applier *shared);
/* On the worker: waits until it may work. */
int shared_applier_await(struct task *task, struct shared_applier *shared, struct error *error);

/* Brings it in line with the board, with its turn, and with its worker's report. */
void shared_applier_review(struct object *applier);
void shared_appliers_review(struct object *channel);

bool shared_applier_stands_by(const struct object *applier);
void shared_applier_status(struct object *applier, GString *out);

/* Has the other mounts stop it, so that none takes over. */
void shared_applier_halt_others(struct object *applier, struct request *request);
void shared_applier_release(struct object *applier, struct request *request);

/* Fails if an applier would be harmed by its channel's getting a store. */
int shared_appliers_check_newly(struct object *channel, struct error *error);
