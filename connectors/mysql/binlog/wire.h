/* The binlog's own ways to write a number. */
#pragma once

#include "core/base/bytes.h"

/* No data inflates by more, so a length that says otherwise is damaged. */
#define ZLIB_BEST_RATIO UINT64_C(1032)

/* One byte below 251, or else a mark and two, three or eight bytes. */
static inline uint64_t reader_packed(struct reader *reader)
{
    unsigned first = reader_byte(reader);

    if (first < 251)
        return first;
    reader->overrun |= first == 251 || first == 255;
    return reader_little_endian(reader, first == 252 ? 2 : first == 253 ? 3 : 8);
}

/* Takes a packed length, and returns a reader of as many bytes as that says. */
static inline struct reader reader_packed_part(struct reader *reader)
{
    struct slice part = reader_take(reader, reader_packed(reader));

    return (struct reader){part.data, part.data + part.length, false};
}
