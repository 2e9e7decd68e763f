#pragma once

#include "core/engine/target.h"

int server_alter(struct target *target, const struct alteration *alteration, struct error *error);
