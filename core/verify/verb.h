/* An applier's verb `verify`, and the file of that name which lists the rows that differ. */
#pragma once

#include "core/tree/object.h"

#define VERIFY_FILE                                                                                \
    {                                                                                              \
        "verify", .show = verify_show                                                              \
    }

/* `argument` names a table; with NULL or "", all are compared. */
void verify_verb(struct object *applier, const char *argument, struct request *request);
void verify_show(struct object *applier, GString *out);
