/* Runs an object's worker: start, stop and restart, retries with back-off, and remembering across
 * mounts whether it should run. */
#pragma once

#include "core/base/task.h"
#include "core/tree/plan.h"

struct runner {
    const char *connection_key; /* the key that names its connection, or NULL */

    /* Makes the worker's job. */
    void *(*new_job)(struct object *object, const struct plan *plan, struct error *error);
    int (*run)(struct task *task, void *job, struct error *error);
    /* After task_notify, and once more when the worker has ended. */
    void (*progressed)(struct object *object, void *job);
    void (*free_job)(void *job);
    /* Whether a connection will do. May be NULL. */
    connection_check *check_connection;
    /* The same for the key `store`. NULL if the kind has no such key. */
    connection_check *check_store;
    /* Stores what else a verb has taken up, along with the configs. May be NULL. */
    int (*activate)(struct object *object, void *job, struct error *error);
    bool starts_on_demand; /* so `stop` counts also before the first start */
};

struct supervisor *supervisor_new(struct object *object);
void supervisor_free(struct supervisor *supervisor);
int supervisor_load(struct object *object, struct error *error);

/* The verbs. They take up the drafts, unless the request's caller is restricted. */
void supervisor_start(struct object *object, struct request *request);
void supervisor_restart(struct object *object, struct request *request);
void supervisor_restart_with(struct object *object, unsigned options, struct request *request);
void supervisor_stop(struct object *object, struct request *request);
/* Stops, and gives those who await the worker this outcome. NULL is success. */
void supervisor_stop_because(struct object *object, const struct error *outcome,
                             struct request *request);
/* Restarts with a plan that the caller has made, and takes that over. */
void supervisor_restart_on(struct object *object, struct plan *plan, struct request *request);

/* End the worker without remembering that, and start it again if it should run.
 * Both do nothing for an object that has no worker. */
void supervisor_halt(struct object *object, struct request *request);
void supervisor_resume(struct object *object);

/* Replaces a worker that is ready by a new one. Those who await it go on waiting. */
void supervisor_relaunch(struct object *object);

/* For `progressed`: the worker has passed its checks. */
void supervisor_set_ready(struct object *object);
/* For `progressed`: the worker is getting on, perhaps in spite of some `trouble`. */
void supervisor_set_healthy(struct object *object, const struct error *trouble);

/* Parks a request that needs the worker to get somewhere. It fails if the object is stopped, or
 * if a fresh attempt fails. Tickets must grow. Returns whether it is parked. */
bool supervisor_await(struct object *object, struct request *request);
void supervisor_refuse_as_stopped(const struct object *object, struct request *request);
/* Finishes the parked requests whose ticket is at most `ticket`. */
void supervisor_satisfy(struct object *object, uint64_t ticket, const struct error *error);

/* "unconfigured", "not-started", "stopped" or "abnormal"; or NULL if the kind knows better. */
const char *supervisor_state(const struct object *object);
bool supervisor_should_run(const struct object *object);
/* Whether it has never been started or stopped, and no start is under way. */
bool supervisor_is_untouched(const struct object *object);
/* Whether it has a worker that has not been told to end. */
bool supervisor_is_running(const struct object *object);
bool supervisor_is_ready(const struct object *object);
char *supervisor_waiting_on(struct object *object);

/* The config that it runs, starts or will be retried with, or NULL. */
const struct config *supervisor_config(const struct object *object);

/* The present job, or NULL. */
void *supervisor_job(const struct object *object);
void supervisor_wake(const struct object *object);
