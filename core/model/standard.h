/* The types of tables that are known only from records, and so belong to no engine. They have SQL's
 * names. Where such a column's type changes, its earlier values have stayed as they were. */
#pragma once

#include "core/model/schema.h"

#define STANDARD_DIALECT "standard"

enum standard_kind {
    STANDARD_UNKNOWN, /* only nulls have been seen */
    STANDARD_BOOLEAN,
    STANDARD_SMALLINT,
    STANDARD_INTEGER,
    STANDARD_BIGINT,
    STANDARD_UNSIGNED,
    STANDARD_REAL,
    STANDARD_DOUBLE,
    STANDARD_NUMERIC,
    STANDARD_TEXT,
    STANDARD_VARCHAR,
    STANDARD_UUID,
    STANDARD_INTERVAL,
    STANDARD_BINARY,
    STANDARD_JSON,
    STANDARD_DATE,
    STANDARD_TIME,
    STANDARD_DURATION, /* a time that may be negative, or longer than a day */
    STANDARD_TIME_TZ,
    STANDARD_DATETIME,
    STANDARD_INSTANT,
};

struct standard_type {
    enum standard_kind kind;
    unsigned length; /* the digits of a numeric or the characters of a varchar; 0 for any */
    unsigned scale;
    bool is_array;
};

static inline bool standard_equal(struct standard_type a, struct standard_type b)
{
    return a.kind == b.kind && a.length == b.length && a.scale == b.scale &&
           a.is_array == b.is_array;
}

static inline bool schema_is_standard(const struct schema *schema)
{
    return strcmp(schema->dialect, STANDARD_DIALECT) == 0;
}

/* Sets the column's `type_name`, `type` and `array_delimiter`. */
void standard_describe(struct standard_type type, struct column *column);
/* The reverse. */
struct standard_type standard_type_of(const struct column *column);

/* Of an array, the elements'. */
struct extent standard_extent(struct standard_type type);

/* The narrowest type for the values of both, or else `later`. Types that were `inferred` from
 * values all meet in text. */
struct standard_type standard_join(struct standard_type earlier, struct standard_type later,
                                   bool is_inferred);

/* Whether every engine can give a column the later type, and leave its values as they are. */
bool standard_is_wider(struct standard_type earlier, struct standard_type later);
