/* One start of a service: its job, and the rows that its requests share. It is made and freed on
 * the loop thread. Its own task describes the job, reads the sources and keeps them current. */
#pragma once

#include "core/service/feed.h"
#include "core/service/shared.h"
#include "core/tree/supervisor.h"

/* In a plan's options. Its argument sets parameters; without one, those of the last start count. */
enum {
    INSTANCE_FROM_DRAFTS = 1
};

struct instance {
    struct object *service;
    struct job *job;
    GPtrArray *feeds;
    char *assignments;

    GMutex lock;
    struct shared *shared; /* NULL until it is ready */

    /* When the task has reached a ticket, requests see all that the logs held when it was given. */
    _Atomic uint64_t wanted_ticket;
    _Atomic uint64_t reached_ticket;
    atomic_bool has_lost_table;
};

struct instance *instance_new(struct object *service, const struct plan *plan, struct error *error);
struct instance *instance_ref(struct instance *instance);
void instance_unref(struct instance *instance);

/* Stores the connections' configs and the parameters, for later starts. */
int instance_activate(struct object *service, void *instance, struct error *error);
/* Whether a start from the drafts would take up the same connections. */
bool instance_has_drafted_links(struct object *service, const struct instance *instance);

/* The caller unrefs it. */
struct shared *instance_shared(struct instance *instance);

/* keeper.c: the instance's task, and the one for `check`. */
int keeper_run(struct task *task, void *instance, struct error *error);
int keeper_check(struct task *task, void *instance, struct error *error);
