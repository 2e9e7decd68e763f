/* Runs the `on_alarm` program, one call at a time and in order, without a shell. */
#pragma once

#include "core/tree/object.h"

/* `command` may be NULL, for none. It is a program's absolute path, and perhaps arguments. */
struct hook *hook_new(const char *command, struct error *error);
/* Drops the calls that have not begun. */
void hook_free(struct hook *hook);

/* Calls it with these further arguments. A failure is noted in the journal. */
void hook_run(struct object *root, const char *const *arguments);
