#include "core/log/tally.h"

#include <stdbool.h>

GArray *tally_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct tally_item));
}

static struct tally_item *item_at(const GArray *tally, guint index)
{
    return &g_array_index(tally, struct tally_item, index);
}

/* Sets `index` to where the table is, or belongs. */
static bool find(const GArray *tally, uint64_t table, guint *index)
{
    guint low = 0;

    for (guint high = tally->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (item_at(tally, middle)->table < table)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < tally->len && item_at(tally, low)->table == table;
}

uint64_t tally_get(const GArray *tally, uint64_t table)
{
    guint index;

    return find(tally, table, &index) ? item_at(tally, index)->count : 0;
}

uint64_t *tally_at(GArray *tally, uint64_t table)
{
    struct tally_item item = {table, 0};
    guint index;

    if (!find(tally, table, &index))
        g_array_insert_val(tally, index, item);
    return &item_at(tally, index)->count;
}

void tally_add_all(GArray *tally, const GArray *other)
{
    for (guint i = 0; i < other->len; i++)
        *tally_at(tally, item_at(other, i)->table) += item_at(other, i)->count;
}
