/* The canonical text of dates and times, as numbers. */
#pragma once

#include "core/base/bytes.h"
#include "core/model/type.h"

struct moment {
    int64_t year; /* 0 is 1 BC; the infinities are INT64_MIN and INT64_MAX */
    int64_t month;
    int64_t day;
    int64_t time; /* in microseconds; a time with a zone is in UTC, and so may leave the day */
};

/* Takes one of the types from TYPE_DATE to TYPE_INSTANT. */
struct moment moment_of(enum value_type type, struct slice text);

/* The days since 1970. False if the calendar has no such day, as with 0000-00-00 and infinity. */
bool moment_count_days(struct moment moment, int64_t *days);
