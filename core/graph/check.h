/* An applier's verb `check`, and the file `precheck` that has its outcome. */
#pragma once

#include "core/tree/object.h"

void check_verb(struct object *applier, struct request *request);
void check_show(struct object *applier, GString *out);
