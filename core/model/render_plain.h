/* The values whose JSON is little more than their text. Inline, because most values are such. */
#pragma once

#include "core/base/escape.h"
#include "core/model/type.h"

enum {
    QUOTES = 2
};

static inline bool integer_is_exact_in_json(struct slice text)
{
    static const char largest_exact[] = "9007199254740991"; /* 2^53 - 1 */
    const size_t most_digits = sizeof largest_exact - 1;

    if (text.length < most_digits)
        return true;

    size_t sign = text.data[0] == '-';
    size_t digits = text.length - sign;
    return digits < most_digits ||
           (digits == most_digits && memcmp(text.data + sign, largest_exact, digits) <= 0);
}

/* Turns the JSON string of a timestamp, from `start` to `end`, into RFC 3339. Returns its end. */
char *render_mend_timestamp(char *start, char *end);

/* Writes a scalar within the text's length and QUOTES, and returns the end; or NULL if it is not
 * that simple. */
G_ALWAYS_INLINE static inline char *render_plain(char *at, enum value_type type, struct slice text)
{
    const unsigned timestamps = 1U << TYPE_DATETIME | 1U << TYPE_INSTANT;
    const unsigned strings = 1U << TYPE_TEXT | 1U << TYPE_DECIMAL | 1U << TYPE_JSON |
                             1U << TYPE_DATE | 1U << TYPE_TIME | timestamps;

    if (type == TYPE_INTEGER)
        return integer_is_exact_in_json(text) ? bytes_write(at, text) : NULL;
    if ((strings >> type & 1) == 0 || has_specials(text, JSON_SPECIALS))
        return NULL;
    *at = '"';

    char *end = bytes_write(at + 1, text);
    *end++ = '"';
    return timestamps >> type & 1 ? render_mend_timestamp(at, end) : end;
}
