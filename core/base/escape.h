/* Finding the bytes that a format escapes, a vector at a time. Inline, because every string passes
 * through here. */
#pragma once

#include "core/base/bytes.h"

/* The bytes below `below`, the backslash, and `also`. */
struct specials {
    unsigned char below;
    unsigned char also;
};

#define JSON_SPECIALS ((struct specials){' ', '"'})

enum {
    LONGEST_ESCAPE = 6
};

typedef unsigned char byte_vector __attribute__((vector_size(16)));
typedef uint64_t byte_vector_halves __attribute__((vector_size(16)));

static inline bool is_special(unsigned char byte, struct specials specials)
{
    return byte < specials.below || byte == '\\' || byte == specials.also;
}

/* Has all bits set in each byte that is special. */
static inline byte_vector_halves specials_at(const char *text, struct specials specials)
{
    byte_vector bytes;

    memcpy(&bytes, text, sizeof bytes);
    return (byte_vector_halves)((bytes < specials.below) | (bytes == '\\') |
                                (bytes == specials.also));
}

/* For a text of 4 to 16 bytes, some of which it looks at more than once. */
static inline byte_vector_halves specials_in_short(struct slice text, struct specials specials)
{
    uint32_t parts[4];
    size_t last = text.length - sizeof *parts;
    size_t inward = MIN(last, sizeof *parts);

    memcpy(&parts[0], text.data, sizeof *parts);
    memcpy(&parts[1], text.data + inward, sizeof *parts);
    memcpy(&parts[2], text.data + last - inward, sizeof *parts);
    memcpy(&parts[3], text.data + last, sizeof *parts);
    return specials_at((const char *)parts, specials);
}

static inline bool is_any(byte_vector_halves found)
{
    return (found[0] | found[1]) != 0;
}

static inline bool has_specials(struct slice text, struct specials specials)
{
    const size_t step = sizeof(byte_vector);
    bool has_any = false;

    if (text.length > step) {
        for (size_t at = 0; at < text.length - step; at += step) {
            if (is_any(specials_at(text.data + at, specials)))
                return true;
        }
        return is_any(specials_at(text.data + text.length - step, specials));
    }
    if (text.length >= sizeof(uint32_t))
        return is_any(specials_in_short(text, specials));
    for (size_t i = 0; i < text.length; i++)
        has_any |= is_special((unsigned char)text.data[i], specials);
    return has_any;
}

static inline size_t first_special(byte_vector_halves found)
{
    size_t half = found[0] == 0;

    return half * 8 + (size_t)__builtin_ctzll(GUINT64_FROM_LE(half ? found[1] : found[0])) / 8;
}

/* Appends the text, with what `escape` writes, up to LONGEST_ESCAPE bytes, for each special. */
G_ALWAYS_INLINE static inline void put_escaped(GString *out, struct slice text,
                                               struct specials specials,
                                               char *(*escape)(char *at, unsigned char byte))
{
    const size_t step = sizeof(byte_vector);
    const size_t piece = 4096;
    const char *end = text.data + text.length;

    if (!has_specials(text, specials)) {
        bytes_put_slice(out, text);
        return;
    }
    for (const char *next = text.data; next < end;) {
        size_t left = (size_t)(end - next);
        const char *stop = next + MIN(left, piece);
        char *at = bytes_room(out, left + MIN(left, piece + step) * LONGEST_ESCAPE);

        while (next < stop && (size_t)(end - next) >= step) {
            byte_vector_halves found = specials_at(next, specials);
            size_t plain = is_any(found) ? first_special(found) : step;
            memcpy(at, next, step);
            at += plain;
            next += plain;
            if (plain < step)
                at = escape(at, (unsigned char)*next++);
        }
        for (; next < stop; next++) {
            if (is_special((unsigned char)*next, specials))
                at = escape(at, (unsigned char)*next);
            else
                *at++ = *next;
        }
        bytes_done(out, at);
    }
}
