/* Taking text apart. */
#pragma once

#include "core/base/bytes.h"

/* Takes `text` if it comes next. */
static inline bool reader_skip(struct reader *in, const char *text)
{
    size_t length = strlen(text);
    bool is_there = length <= (size_t)(in->end - in->at) && memcmp(in->at, text, length) == 0;

    in->at += is_there ? length : 0;
    return is_there;
}

/* Possibly none. */
static inline struct slice reader_digits(struct reader *in)
{
    const char *start = in->at;

    while (reader_has_more(in) && g_ascii_isdigit(*in->at))
        in->at++;
    return (struct slice){start, (size_t)(in->at - start)};
}

static inline struct slice slice_without_leading(struct slice text, char unwanted)
{
    while (text.length > 0 && *text.data == unwanted)
        text = (struct slice){text.data + 1, text.length - 1};
    return text;
}

static inline struct slice slice_without_trailing(struct slice text, char unwanted)
{
    while (text.length > 0 && text.data[text.length - 1] == unwanted)
        text.length--;
    return text;
}

/* It may hold NUL. */
static inline bool slice_is_utf8(struct slice text)
{
    const char *end = text.data + text.length;
    const char *at = text.data;

    while (!g_utf8_validate_len(at, (gsize)(end - at), &at)) {
        if (*at++ != '\0')
            return false;
    }
    return true;
}
