/* Looks out for changes on the source of an applier that has been cut over. */
#pragma once

#include "core/tree/object.h"

/* Once a second. */
void stray_watch(struct object *applier);
void stray_raise_alarm(struct object *applier);
