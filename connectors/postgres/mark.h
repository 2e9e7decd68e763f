/* A target's part in trails. A mark is a logical message, which needs no publication. */
#pragma once

#include "core/engine/target.h"

int postgres_mark(struct target *target, const char *trail, struct error *error);
int postgres_is_place(struct target *target, const char *namespace, const char *place,
                      struct error *error);
