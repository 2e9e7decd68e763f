/* Building and taking apart binary data. Inline, because every value passes through here. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. */
struct slice {
    const char *data;
    size_t length;
};

enum {
    VARINT_MAX = 10
};

static inline struct slice slice_of(const GString *string)
{
    return (struct slice){string->str, string->len};
}

static inline struct slice slice_of_text(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline struct slice slice_of_bytes(GBytes *bytes)
{
    struct slice slice;

    slice.data = g_bytes_get_data(bytes, &slice.length);
    slice.data = slice.data != NULL ? slice.data : "";
    return slice;
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline int slice_compare(struct slice a, struct slice b)
{
    size_t shared = MIN(a.length, b.length);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;

    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

/* Returns the end of `out`, with room for `size` more bytes. bytes_done says how far they went. */
static inline char *bytes_room(GString *out, size_t size)
{
    if (G_UNLIKELY(out->len + size >= out->allocated_len)) {
        size_t length = out->len;
        g_string_set_size(out, length + size);
        out->len = length;
    }
    return out->str + out->len;
}

static inline void bytes_done(GString *out, char *end)
{
    *end = '\0';
    out->len = (size_t)(end - out->str);
}

/* As mempcpy, whose call costs more than the copying of a name or of most values. */
static inline char *bytes_write(char *at, struct slice bytes)
{
#pragma GCC unroll 4
    for (size_t half = 16; half >= 2; half /= 2) {
        if (bytes.length >= half && bytes.length <= 2 * half) {
            memcpy(at, bytes.data, half);
            return mempcpy(at + bytes.length - half, bytes.data + bytes.length - half, half);
        }
    }
    return mempcpy(at, bytes.data, bytes.length);
}

static inline void bytes_put(GString *out, const void *data, size_t length)
{
    if (length > 0)
        bytes_done(out, mempcpy(bytes_room(out, length), data, length));
}

static inline void bytes_put_slice(GString *out, struct slice bytes)
{
    bytes_done(out, bytes_write(bytes_room(out, bytes.length), bytes));
}

#define bytes_write_literal(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))
#define bytes_put_literal(out, literal) bytes_put(out, literal, sizeof(literal) - 1)

static inline void bytes_put_byte(GString *out, int byte)
{
    char *at = bytes_room(out, 1);

    *at++ = (char)byte;
    bytes_done(out, at);
}

static inline char *varint_write(char *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

static inline void bytes_put_varint(GString *out, uint64_t number)
{
    bytes_done(out, varint_write(bytes_room(out, VARINT_MAX), number));
}

/* Appends the length and then the bytes. */
static inline void bytes_put_counted(GString *out, struct slice bytes)
{
    bytes_put_varint(out, bytes.length);
    bytes_put(out, bytes.data, bytes.length);
}

static inline void bytes_put_text(GString *out, const char *text)
{
    bytes_put_counted(out, (struct slice){text, strlen(text)});
}

/* Empties a buffer, and gives its memory back if one large value has blown it up. */
static inline void bytes_reset(GString **buffer, size_t usual_size)
{
    if (G_UNLIKELY((*buffer)->allocated_len > 4 * usual_size)) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
    bytes_done(*buffer, (*buffer)->str);
}

/* Reading past the end yields zeros and sets `overrun`, so a parser need only check at its end. */
struct reader {
    const char *at;
    const char *end;
    bool overrun;
};

static inline struct reader reader_of(struct slice bytes)
{
    const char *start = bytes.data != NULL ? bytes.data : "";

    return (struct reader){start, start + bytes.length, false};
}

static inline bool reader_has_more(const struct reader *reader)
{
    return reader->at < reader->end;
}

static inline struct slice reader_take(struct reader *reader, uint64_t length)
{
    if (G_UNLIKELY(length > (uint64_t)(reader->end - reader->at))) {
        reader->overrun = true;
        reader->at = reader->end;
        length = 0;
    }
    reader->at += length;
    return (struct slice){reader->at - length, length};
}

static inline unsigned reader_byte(struct reader *reader)
{
    if (G_LIKELY(reader_has_more(reader)))
        return (unsigned char)*reader->at++;
    reader->overrun = true;
    return 0;
}

static inline uint64_t reader_varint(struct reader *reader)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        unsigned byte = reader_byte(reader);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader->overrun = true;
    return 0;
}

static inline uint64_t reader_big_endian(struct reader *reader, size_t size)
{
    struct slice bytes = reader_take(reader, size);
    uint64_t number = 0;

    for (size_t i = 0; i < bytes.length; i++)
        number = number << 8 | (unsigned char)bytes.data[i];
    return number;
}

static inline uint64_t reader_little_endian(struct reader *reader, size_t size)
{
    struct slice bytes = reader_take(reader, size);
    uint64_t number = 0;

    for (size_t i = bytes.length; i > 0; i--)
        number = number << 8 | (unsigned char)bytes.data[i - 1];
    return number;
}

static inline struct slice reader_rest(struct reader *reader)
{
    return reader_take(reader, (uint64_t)(reader->end - reader->at));
}

static inline struct slice reader_counted(struct reader *reader)
{
    return reader_take(reader, reader_varint(reader));
}

/* The caller frees the result. */
static inline char *reader_text(struct reader *reader)
{
    struct slice text = reader_counted(reader);

    return g_strndup(text.data, text.length);
}

static inline void reader_text_into(struct reader *reader, char *text, size_t size)
{
    struct slice found = reader_counted(reader);

    if (found.length >= size) {
        reader->overrun = true;
        found.length = 0;
    }
    *(char *)mempcpy(text, found.data, found.length) = '\0';
}
