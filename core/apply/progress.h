/* How far an applier has got: its `status` and `position`. */
#pragma once

#include "core/tree/object.h"

void progress_show_status(struct object *applier, GString *out);
void progress_show_position(struct object *applier, GString *out);

/* Once a second. */
void progress_measure(struct object *applier);
