/* A worker thread whose every wait can be cancelled, and which reports to the loop thread. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>

struct task;

struct task_calls {
    /* On the worker. */
    int (*run)(struct task *task, void *data, struct error *error);
    /* On the loop, once after any number of task_notify. May be NULL. */
    void (*progressed)(void *data);
    /* On the loop, last. `error` is NULL if `run` succeeded. The task is freed afterwards. */
    void (*ended)(void *data, const struct error *error);
};

struct task *task_start(const struct task_calls *calls, void *data);

/* Whether a task has yet to end. */
bool task_any_is_running(void);

/* A thread for a library call that cannot be cancelled, which its task may leave behind. NULL if
 * none can be had. The caller joins or unrefs it. */
GThread *task_start_stray(const char *name, GThreadFunc run, void *data);
/* While one runs, the libraries must not be cleaned up, as exit() does. */
bool task_any_stray_is_running(void);

/* Makes the present wait and all later ones fail with ECANCELED. */
void task_cancel(struct task *task);
bool task_is_cancelled(const struct task *task);

/* Ends the present or next wait early, from any thread. Only a nudge: the reason must be stored
 * where the worker looks before it waits. */
void task_wake(struct task *task);

/* What the worker waits for, or NULL. The caller frees it. */
char *task_waiting_on(struct task *task);

/* The rest is for the worker. */

/* Starts a task beside the worker's, which wakes that at its end and tells the loop nothing. The
 * worker must join it, which frees it and gives its result. */
struct task *task_fork(struct task *parent,
                       int (*run)(struct task *task, void *data, struct error *error), void *data);
bool task_has_ended(const struct task *child);
int task_join(struct task *child, struct error *error);

/* Waits until `fd` (-1 for none) has one of `events`, a wake, or the time (-1 for ever).
 * Returns the events of `fd`, possibly none, or -1 if cancelled. */
int task_wait(struct task *task, int fd, short events, int milliseconds, struct error *error);

/* These stand around a library call that blocks on a socket. Cancelling shuts the socket down, and
 * if the call is slow the task shows as waiting on `what`, which is borrowed. */
int task_start_blocking(struct task *task, int socket, const char *what, struct error *error);
void task_stop_blocking(struct task *task);

/* For a thread or a descriptor that cannot be had. */
int task_fail_as_exhausted(struct error *error);

/* Fails with ECANCELED if the task has been cancelled. */
int task_check(struct task *task, struct error *error);

void task_notify(struct task *task);
void task_set_waiting_on(struct task *task, const char *format, ...) G_GNUC_PRINTF(2, 3);
void task_clear_waiting_on(struct task *task);
