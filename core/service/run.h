/* Takes one request after another through a job's stages. The loop thread does what is surely
 * short, and the run's own thread goes on from where that has stopped. */
#pragma once

#include "core/service/result.h"
#include "core/service/sessions.h"
#include "core/service/shared.h"

enum run_progress {
    RUN_DONE,
    RUN_NEEDS_THREAD,
    RUN_AWAITS_SOCKET
};

/* Decides between a commit and giving up on the request. */
enum run_fate {
    FATE_OPEN,
    FATE_COMMITS,
    FATE_ABANDONED
};

struct run {
    const struct job *job;
    struct sessions sessions;
    struct workspace *workspace;
    struct rowset **own; /* by the stages' places, as are the next two */
    struct view *views;
    unsigned *penalties; /* for how many requests a transform is not to be hurried */

    /* Of the present request. */
    GString *request;
    struct result result;
    struct shared *shared;
    struct datum *params;
    struct arena arena;
    bool is_read;
    size_t next;           /* the stage */
    int socket;            /* on which its answer will come, or -1 */
    struct datum *numbers; /* of the rows that it is a lookup for */
    struct datum *row;     /* room for one of its own */
    _Atomic enum run_fate fate;
};

/* Both are for the run's own thread. */
int run_open(struct run *run, const struct job *job, struct task *task, struct error *error);
void run_close(struct run *run);

/* Once `request` and the result's `form` and `text` are set. Takes over `shared`. */
void run_begin(struct run *run, struct shared *shared);
/* Returns an enum run_progress, which is RUN_DONE if it `may_wait`; or -1. */
int run_go_on(struct run *run, bool may_wait, struct error *error);

/* From any thread. Returns whether the request is sure to write nothing. */
bool run_abandon(struct run *run);

/* run_sinks.c: writes and commits the rows of all sinks. */
int run_sinks(struct run *run, struct error *error);
