/* The files that all kinds of object have alike: control, status and error. */
#pragma once

#include "core/tree/object.h"

#define CONTROL_FILE                                                                               \
    {                                                                                              \
        "control", .show = control_show, .show_to_duty = control_show_to_duty,                     \
                   .take = control_take, .waits_long = true, .who = ROLE_DUTY                      \
    }
#define STATUS_FILE                                                                                \
    {                                                                                              \
        "status", .show = status_show, .who = ROLE_DUTY                                            \
    }
#define ERROR_FILE                                                                                 \
    {                                                                                              \
        "error", .show = problem_show, .show_to_duty = problem_show_to_duty, .who = ROLE_DUTY      \
    }

void control_show(struct object *object, GString *out);
void control_show_to_duty(struct object *object, GString *out);
void control_take(struct object *object, char **lines, struct request *request);

/* Runs one verb, and records its outcome in the object's `error`. */
void control_run(struct object *object, const char *verb, struct request *request);

const char *status_state(struct object *object);
void status_show(struct object *object, GString *out);
void status_put_number(GString *out, const char *key, uint64_t number);
void status_put_seconds(GString *out, const char *key, int64_t microseconds);

/* What is wrong with the object, if anything: the last write, its condition, or its draft. */
void problem_get(struct object *object, struct error *problem);
void problem_show(struct object *object, GString *out);
void problem_show_to_duty(struct object *object, GString *out);

/* Runs a verb on behalf of the daemon itself. `argument` may be NULL. */
void verb_call(const struct verb *verb, struct object *object, const char *argument,
               struct request *request);
