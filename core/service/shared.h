/* The rows that all requests share, as they were at one time. Immutable. */
#pragma once

#include "core/service/rowset.h"

struct shared {
    size_t count;
    struct view views[]; /* by the stages' places; without rows for a stage that is not shared */
};

/* `rows` has one for each view, or NULL. */
struct shared *shared_new(struct rowset *const *rows, size_t count, uint64_t version);
struct shared *shared_ref(struct shared *shared);
void shared_unref(struct shared *shared);
