/* Dates and times, as rows and JSON documents hold them. */
#pragma once

#include "connectors/mysql/field.h"

enum {
    MOST_TIME_SCALE = 6
};

/* Any part may be zero. */
struct moment {
    bool is_negative;
    unsigned year;
    unsigned month;
    unsigned day;
    unsigned hour;
    unsigned minute;
    unsigned second;
    unsigned microsecond;
};

/* Takes a row's value of one of the four temporal types. The old formats are those from before
 * MySQL 5.6, to which MariaDB 5.3 added fractions. */
struct moment moment_take(struct reader *in, enum field_type type, unsigned scale);
struct moment moment_take_old(struct reader *in, enum field_type type, unsigned scale);
/* Takes the eight bytes that a JSON document has for any of the types. */
struct moment moment_take_packed(struct reader *in, enum field_type type);

/* These return the end of the text: canonical, or with six digits of fraction and no zone. */
char *moment_write(char *at, const struct moment *moment, enum field_type type);
char *moment_write_in_full(char *at, const struct moment *moment, enum field_type type);

/* Makes canonical, in place, what moment_write_in_full or a SELECT in UTC has given for a type. The
 * text may grow by four bytes. */
char *moment_tidy(char *start, char *end, enum field_type type);
