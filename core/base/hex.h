/* Bytes as hex digits, and back. Inline, because every binary value passes through here. */
#pragma once

#include "core/base/bytes.h"

/* Writes lower case, and returns the end. */
static inline char *hex_write(char *at, struct slice bytes)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < bytes.length; i++) {
        *at++ = digits[(unsigned char)bytes.data[i] >> 4];
        *at++ = digits[bytes.data[i] & 15];
    }
    return at;
}

static inline void hex_put(GString *out, struct slice bytes)
{
    bytes_done(out, hex_write(bytes_room(out, 2 * bytes.length), bytes));
}

/* Of a digit in either case. It checks nothing. */
static inline unsigned hex_value(char digit)
{
    return ((unsigned)digit & 15) + 9 * ((unsigned)digit >> 6 & 1);
}

static inline char hex_byte(const char *pair)
{
    return (char)(hex_value(pair[0]) << 4 | hex_value(pair[1]));
}

/* Appends the bytes of a binary value's canonical text, such as \x00ff. */
static inline void hex_decode_value(struct slice text, GString *bytes)
{
    char *at = bytes_room(bytes, MAX(text.length / 2, 1) - 1);

    for (size_t i = strlen("\\x"); i + 1 < text.length; i += 2)
        *at++ = hex_byte(text.data + i);
    bytes_done(bytes, at);
}
