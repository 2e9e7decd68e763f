/* Whether an object's worker should run, as it is remembered across mounts. */
#pragma once

#include "core/tree/object.h"

enum wanted {
    WANTED_NOTHING_YET,
    WANTED_RUNNING,
    WANTED_STOPPED
};

int wanted_load(const struct object *object, enum wanted *wanted, struct error *error);
int wanted_save(const struct object *object, enum wanted wanted, struct error *error);
