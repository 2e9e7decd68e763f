/* Objects in the state directory: loading them, mkdir and rmdir. */
#pragma once

#include "core/tree/object.h"

/* Opens the stored objects below `parent`. One that cannot be opened is there, but broken. */
void life_load_children(struct object *parent);

int life_check_name(const char *name, struct error *error);
struct object *life_create(struct object *parent, const struct kind *kind, const char *name,
                           struct error *error);

void life_remove(struct object *object, struct request *request);
