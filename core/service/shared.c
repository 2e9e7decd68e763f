#include "core/service/shared.h"

struct shared *shared_new(struct rowset *const *rows, size_t count, uint64_t version)
{
    struct shared *shared = g_atomic_rc_box_alloc0(sizeof *shared + count * sizeof(struct view));

    shared->count = count;
    for (size_t i = 0; i < count; i++) {
        if (rows[i] != NULL)
            shared->views[i] = view_of(rowset_ref(rows[i]), version);
    }
    return shared;
}

struct shared *shared_ref(struct shared *shared)
{
    return g_atomic_rc_box_acquire(shared);
}

static void clear(void *data)
{
    struct shared *shared = data;

    for (size_t i = 0; i < shared->count; i++)
        rowset_unref(shared->views[i].rows);
}

void shared_unref(struct shared *shared)
{
    if (shared != NULL)
        g_atomic_rc_box_release_full(shared, clear);
}
