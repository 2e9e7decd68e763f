#include "core/model/calendar.h"

#include "core/base/reading.h"

enum {
    MOST_DIGITS = 7,
    YEARS_OF_A_CYCLE = 400,
    DAYS_OF_A_CYCLE = 146097,
    DAYS_UP_TO_1970 = 719163, /* from the year 1, as GDate counts */
};

static int64_t take_number(struct reader *in)
{
    struct slice digits = reader_digits(in);
    int64_t number = 0;

    for (size_t i = 0; i < MIN(digits.length, MOST_DIGITS); i++)
        number = number * 10 + (digits.data[i] - '0');
    return number;
}

/* Microseconds, of what is written as -838:59:59.5 or +02. */
static int64_t take_clock(struct reader *in)
{
    int64_t sign = reader_skip(in, "-") ? -1 : 1;
    int64_t total = 0;

    reader_skip(in, "+");
    for (int64_t unit = G_TIME_SPAN_HOUR; unit >= G_TIME_SPAN_SECOND; unit /= 60) {
        total += unit * take_number(in);
        if (!reader_skip(in, ":"))
            break;
    }
    if (reader_skip(in, ".")) {
        struct slice digits = reader_digits(in);
        int64_t unit = G_TIME_SPAN_SECOND;
        for (size_t i = 0; i < digits.length; i++)
            total += (unit /= 10) * (digits.data[i] - '0');
    }
    return sign * total;
}

struct moment moment_of(enum value_type type, struct slice text)
{
    struct reader in = reader_of(text);

    if (type == TYPE_TIME || type == TYPE_TIME_TZ) {
        int64_t local = take_clock(&in);
        return (struct moment){.time = local - take_clock(&in)};
    }
    if (reader_skip(&in, "infinity"))
        return (struct moment){.year = INT64_MAX};
    if (reader_skip(&in, "-infinity"))
        return (struct moment){.year = INT64_MIN};

    int64_t year = take_number(&in);
    int64_t month = reader_skip(&in, "-") ? take_number(&in) : 0;
    int64_t day = reader_skip(&in, "-") ? take_number(&in) : 0;
    int64_t time = reader_skip(&in, " ") ? take_clock(&in) : 0;
    bool is_bc = text.length > 0 && text.data[text.length - 1] == 'C';
    return (struct moment){is_bc ? 1 - year : year, month, day, time};
}

/* GDate has only the years 1 to 65535, but the calendar repeats. */
bool moment_count_days(struct moment moment, int64_t *days)
{
    int64_t like_year = moment.year % YEARS_OF_A_CYCLE + YEARS_OF_A_CYCLE;
    GDate date;

    if (!g_date_valid_dmy((GDateDay)moment.day, (GDateMonth)moment.month, (GDateYear)like_year))
        return false;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)moment.day, (GDateMonth)moment.month, (GDateYear)like_year);
    *days = (moment.year - like_year) / YEARS_OF_A_CYCLE * DAYS_OF_A_CYCLE +
            g_date_get_julian(&date) - DAYS_UP_TO_1970;
    return true;
}
