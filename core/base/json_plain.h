/* Text that JSON takes without escapes. Inline, because every string passes through here. */
#pragma once

#include "core/base/bytes.h"

typedef unsigned char byte_vector __attribute__((vector_size(16)));
typedef uint64_t byte_vector_halves __attribute__((vector_size(16)));

static inline bool json_are_plain(byte_vector bytes)
{
    byte_vector_halves found =
        (byte_vector_halves)((bytes < 0x20) | (bytes == '"') | (bytes == '\\'));

    return (found[0] | found[1]) == 0;
}

static inline byte_vector byte_vector_at(const char *text)
{
    byte_vector bytes;

    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

/* Each byte of a text of 4 to 16, and no other; some more than once. */
static inline byte_vector byte_vector_filled_from(struct slice text)
{
    uint32_t parts[4];
    size_t last = text.length - sizeof *parts;
    size_t inward = MIN(last, sizeof *parts);

    memcpy(&parts[0], text.data, sizeof *parts);
    memcpy(&parts[1], text.data + inward, sizeof *parts);
    memcpy(&parts[2], text.data + last - inward, sizeof *parts);
    memcpy(&parts[3], text.data + last, sizeof *parts);
    return byte_vector_at((const char *)parts);
}

/* The number of bytes before the first that needs an escape. */
static inline size_t json_plain_length(struct slice text)
{
    const size_t step = sizeof(byte_vector);
    size_t plain = 0;

    if (text.length > step) {
        size_t last = text.length - step;
        while (plain < last && json_are_plain(byte_vector_at(text.data + plain)))
            plain += step;
        if (plain >= last && json_are_plain(byte_vector_at(text.data + last)))
            return text.length;
    } else if (text.length >= sizeof(uint32_t) && json_are_plain(byte_vector_filled_from(text))) {
        return text.length;
    }
    while (plain < text.length && (unsigned char)text.data[plain] >= 0x20 &&
           text.data[plain] != '"' && text.data[plain] != '\\')
        plain++;
    return plain;
}
