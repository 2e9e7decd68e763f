/* An applier's rules as they were written, before any schema is known. */
#pragma once

#include "core/rules/projection.h"

struct rules {
    const struct connector *source;
    bool is_like;         /* the target is of the source's engine */
    char *sole_namespace; /* of the target, or NULL */
};
