/* A value that carries its own type, since in SQLite's results each value has one. */
#pragma once

#include "core/base/bytes.h"
#include "core/model/type.h"

struct datum {
    const char *data; /* borrowed canonical text, which need not end in NUL; NULL for null */
    uint32_t length;
    uint8_t type;         /* enum value_type; of the elements, if this is an array */
    char array_delimiter; /* 0 if this is no array */
};

static inline struct datum datum_of(enum value_type type, struct slice text)
{
    return (struct datum){text.data, (uint32_t)text.length, (uint8_t)type, 0};
}

static inline struct slice datum_text(const struct datum *datum)
{
    return (struct slice){datum->data, datum->length};
}

/* Two nulls count as the same. */
static inline bool datum_has_same_text(const struct datum *a, const struct datum *b)
{
    if (a->data == NULL || b->data == NULL)
        return a->data == b->data;
    return slice_equal(datum_text(a), datum_text(b));
}
