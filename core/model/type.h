/* The types that all engines share, and the values that a column has room for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How to read a value's canonical text. The numbers are stored in the log. */
enum value_type {
    TYPE_TEXT = 0,      /* also every type that has no better description; may hold NUL */
    TYPE_BOOLEAN = 1,   /* t, f */
    TYPE_INTEGER = 2,   /* -12 */
    TYPE_FLOAT = 3,     /* the shortest text that reads back the same: 1.5e+20, NaN, -Infinity */
    TYPE_DECIMAL = 4,   /* 19.90, NaN, Infinity */
    TYPE_MONEY = 5,     /* -$4,321.09 */
    TYPE_BINARY = 6,    /* \x00ff */
    TYPE_JSON = 7,      /* the document */
    TYPE_DATE = 8,      /* 2027-01-02, 0753-04-21 BC, infinity, 0000-00-00 */
    TYPE_TIME = 9,      /* 08:30:00.5, -838:59:59; a fraction never ends in 0 */
    TYPE_TIME_TZ = 10,  /* 08:30:00.5+02 */
    TYPE_DATETIME = 11, /* 2027-01-02 08:30:00.5 */
    TYPE_INSTANT = 12,  /* 2027-01-02 08:30:00.5+00, always in UTC */
    TYPE_COUNT,
};

enum {
    MICROSECONDS = 6,     /* the most digits after the point of any time */
    LONGEST_CHARACTER = 4 /* in bytes of UTF-8 */
};

/* Values that a column would refuse, or alter. */
enum lack {
    LACKS_NULL = 1 << 0,
    LACKS_NUL_CHARACTER = 1 << 1,
    LACKS_ASTRAL_CHARACTERS = 1 << 2, /* beyond U+FFFF */
    LACKS_TRAILING_BLANKS = 1 << 3,   /* it drops them */
    LACKS_SHORT_VALUES = 1 << 4,      /* it pads them to its length */
    LACKS_NAN = 1 << 5,
    LACKS_INFINITY = 1 << 6,           /* of numbers and of dates */
    LACKS_ZERO_DATES = 1 << 7,         /* and others that no calendar has: 2019-05-00, 2019-02-31 */
    LACKS_FAR_YEARS = 1 << 8,          /* before the year 1 or after 9999 */
    LACKS_FAR_INSTANTS = 1 << 9,       /* outside the positive 32-bit Unix times */
    LACKS_LONG_TIMES = 1 << 10,        /* negative, or past 24:00:00 */
    LACKS_LONG_JSON_NUMBERS = 1 << 11, /* but for 64-bit integers, it may round past 15 digits */
    LACKS_REPEATED_JSON_KEYS = 1 << 12, /* it keeps one value for each key of an object */
    LACKS_ALL_BUT_UUIDS = 1 << 13,      /* in lower case, with hyphens */
    /* These two spare plain integers that fit the extent's `bits`, if it has any. */
    LACKS_LONG_NUMBERS = 1 << 14, /* it keeps a decimal as a float, and so 15 digits */
    LACKS_NUMERIC_TEXT = 1 << 15, /* it makes a number of text that looks like one */

    LACKS_NEGATIVE_ZERO = 1 << 16, /* of floats: it drops the sign */
};

/* Describes a source's column to a target that creates its like, and a target's column to the
 * check of each value. With all but `type` zero, it has room for every value of that type. */
struct extent {
    enum value_type type;
    unsigned lacks;
    unsigned bits; /* of an integer, 1 to 64, or of a float, 32 or 64 */
    bool is_unsigned;
    bool has_scale;      /* then a decimal or a time has at most... */
    int scale;           /* ...this many digits after the point */
    unsigned digits;     /* of a decimal, in all */
    uint64_t characters; /* the most, of a text */
    uint64_t bytes;      /* the most, of binary data, or of a text in UTF-8 */
    char *const *labels; /* of an enum, ending in NULL; borrowed from whoever holds the extent */

    /* Of a column that a rule sets. The rest then says what to create, but promises nothing: the
     * values may be any of `type`, and null unless LACKS_NULL. */
    bool is_unsure;
    bool is_null; /* all its values are, so any type will do */
};
