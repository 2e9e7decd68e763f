/* Something that a user waits for. It is finished exactly once, at once or later, on the loop. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct caller {
    uid_t uid;
    pid_t pid;
    bool is_restricted; /* it lacks the admin role, so nothing that it asks for may run a draft */
};

/* `error` is NULL on success. */
typedef void request_finished(void *data, const struct error *error);

struct request {
    request_finished *finished;
    void *data;
    struct caller caller; /* all zero for the daemon's own; a step has its parent's */
    uint64_t ticket;      /* for the holder of the queue that it is parked in */

    /* Called when the user gives up on a parked request, once it has left its queue. */
    void (*abandoned)(void *holder);
    void *holder;

    GQueue *queue;
    GList link;
    struct request *parent;
    GList *steps;
};

/* `finished` is NULL if nobody waits for the outcome. */
struct request *request_new(request_finished *finished, void *data);

/* A request made on behalf of `parent`, and interrupted with it. It must finish first. */
struct request *request_step(struct request *parent, request_finished *finished, void *data);

/* Calls back and frees the request. */
void request_finish(struct request *request, const struct error *error);
void request_fail(struct request *request, int code, const char *message);

/* Puts the request at the end of `queue`. Only a parked request can be interrupted. */
void request_park(struct request *request, GQueue *queue);

/* Finishes the requests that are in the queue now. */
void request_finish_all(GQueue *queue, const struct error *error);

/* Fails the request, or its steps, with `code`, if they are parked. */
void request_interrupt(struct request *request, int code);
