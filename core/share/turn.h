/* Standing for a task that only one mount may do at a time. */
#pragma once

#include "core/engine/store.h"

#include <stdatomic.h>

enum precedence {
    SENIOR_FIRST, /* the longest standing has it, */
    INSIST,       /* unless one insists; then the latest of those */
};

struct turn {
    struct store_place place;
    struct candidacy candidacy;
    enum precedence precedence;
    struct task *task;
    struct task *listener; /* is woken at each change; if NULL, the loop is notified */
    atomic_int state;
    atomic_int_fast64_t valid_until; /* monotonic */
};

/* `timeout` is in microseconds. */
void turn_init(struct turn *turn, const struct store_place *place, const char *name,
               enum precedence precedence, uint64_t timeout);
void turn_clear(struct turn *turn);

/* A task's `run`. It ends with ESTALE once a turn that it has held is lost. */
int turn_run(struct task *task, void *turn, struct error *error);

/* For any thread. A turn does not count as held after the daemon has stood still. */
enum turn_state turn_state(const struct turn *turn);

int turn_fail_as_lost(struct error *error);
