#pragma once

#include "core/engine/target.h"

int postgres_alter(struct target *target, const struct alteration *alteration, struct error *error);
