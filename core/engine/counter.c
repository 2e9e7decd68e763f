#include "core/engine/counter.h"

static void free_counter(void *data)
{
    struct counter *counter = data;

    g_free(counter->namespace);
    g_free(counter->name);
    g_free(counter->last);
    g_free(counter);
}

GPtrArray *counters_new(void)
{
    return g_ptr_array_new_with_free_func(free_counter);
}

struct counter *counters_add(GPtrArray *counters, const struct schema *table,
                             const struct column *column)
{
    struct counter *counter = g_new(struct counter, 1);

    *counter = (struct counter){table, column, .is_in_rows = column != NULL};
    g_ptr_array_add(counters, counter);
    return counter;
}
