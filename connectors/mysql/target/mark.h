/* A target's part in trails; see mark.h. */
#pragma once

#include "core/engine/target.h"

int server_mark(struct target *target, const char *trail, struct error *error);
int server_is_place(struct target *target, const char *namespace, const char *place,
                    struct error *error);
