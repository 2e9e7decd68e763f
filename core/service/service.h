/* A service in the tree, and the requests that it is working on. All on the loop thread. */
#pragma once

#include "core/service/instance.h"
#include "core/service/latency.h"
#include "core/service/result.h"

/* One request. Its owner sets the members up to `done`, and may use it again once it is done. */
struct call {
    struct object *object;
    GString *request; /* the two strings may be exchanged for others */
    GString *result;
    enum result_form form;
    struct caller caller;
    /* Unless there is an error, or if it `is_cut`, `result` has the result. */
    void (*done)(struct call *call, const struct error *error);
    bool is_cut;

    int64_t began;
    GList link;            /* among those under way */
    GList queue_link;      /* its data is NULL unless it is queued */
    uint64_t ticket;       /* that the instance must reach first */
    struct request *start; /* that it waits for, or NULL */
    struct lane *lane;     /* that runs it, or NULL */
};

struct service {
    struct instance *instance; /* NULL unless it is ready */
    struct pool *pool;
    GQueue under_way; /* oldest first */
    GQueue queued;    /* for a lane or a ticket */
    bool is_dispatching;
    int64_t timeout;
    guint timer;
    uint64_t starts_awaited;

    struct config *unreachable; /* a connection that a request could not open, or NULL */
    struct error trouble;       /* why */

    uint64_t requests;
    uint64_t errors;
    struct latency latency;
};

static inline struct service *service_of(const struct object *service)
{
    return service->own;
}

/* Starts the service for a request that finds it untouched. */
void service_start(struct object *service, struct request *request);
/* Makes it abnormal until that connection answers again. */
void service_note_unreachable(struct object *service, const struct job_link *link,
                              const struct error *error);

/* calls.c */

/* `done` may come before this returns. */
void call_submit(struct call *call);
/* Ends a call without its `done`, unless it is too late to keep it from writing. Says which. */
bool call_withdraw(struct call *call);
/* For the pool, which has let go of it. */
void call_finish(struct call *call, const struct error *error);

/* Gives queued calls to lanes. */
void calls_dispatch(struct object *service);
void calls_set_timeout(struct object *service, int64_t timeout);
/* The instance has ended: fails the calls that it had begun, and lets the others try again. */
void calls_lose_instance(struct object *service);

/* exchange.c: the files `input`, `output` and `call`. */
struct dialog *exchange_open(struct object *service, const struct file_kind *file, int access);
