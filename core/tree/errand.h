/* A verb's one-off job on a server, such as a check. Interrupting the request cancels it. */
#pragma once

#include "core/base/task.h"
#include "core/tree/object.h"

struct errand_calls {
    int (*run)(struct task *task, void *data, struct error *error);
    /* On the loop, before the request is finished. It frees `data`. */
    void (*done)(struct object *object, void *data, const struct error *error);
};

/* `request` may be NULL. */
void errand_start(struct object *object, struct request *request, const struct errand_calls *calls,
                  void *data);

/* One that nobody waits for. `progressed` follows task_notify. The task lasts until `done`. */
struct task *errand_start_reporting(struct object *object, const struct errand_calls *calls,
                                    void (*progressed)(void *data), void *data);

void errands_cancel(struct object *object);
bool errands_include(const struct object *object, const struct errand_calls *calls);
char *errands_waiting_on(struct object *object);
