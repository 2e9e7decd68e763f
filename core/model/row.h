/* Looking into rows, and combining them. */
#pragma once

#include "core/model/event.h"

static inline struct value row_value_at(struct slice row, size_t place)
{
    struct reader values = reader_of(row);

    for (size_t i = 0; i < place; i++)
        row_next(&values);
    return row_next(&values);
}

static inline bool row_has_absent(struct slice row)
{
    for (struct reader values = reader_of(row); reader_has_more(&values);) {
        if (row_next(&values).kind == VALUE_ABSENT)
            return true;
    }
    return false;
}

/* Replaces `merged` with the later row, whose absent values keep their earlier ones. */
static inline struct slice row_merge(struct slice earlier, struct slice later, GString *merged)
{
    struct reader old_values = reader_of(earlier);

    merged->len = 0;
    for (struct reader values = reader_of(later); reader_has_more(&values);) {
        struct value old = row_next(&old_values);
        struct value value = row_next(&values);
        row_put(merged, value.kind == VALUE_ABSENT ? old : value);
    }
    return slice_of(merged);
}
