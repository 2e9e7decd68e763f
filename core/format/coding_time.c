/* Debezium's dates, times and durations. */
#include "core/format/coding.h"

#include "core/base/digits.h"
#include "core/base/json.h"
#include "core/base/reading.h"
#include "core/model/calendar.h"
#include "core/model/decimal.h"

/* What Debezium writes for infinite timestamps in milliseconds. */
#define INFINITE_MILLIS 9223372036825200000
#define MINUS_INFINITE_MILLIS (-9223372036832400000)

#define AVERAGE_MONTH (G_TIME_SPAN_DAY * 36525 / 1200)

bool put_days(const struct stencil_field *field G_GNUC_UNUSED, struct slice text, GString *out)
{
    int64_t days;

    if (!moment_count_days(moment_of(TYPE_DATE, text), &days))
        return false;
    json_put_signed(out, days);
    return true;
}

bool put_time_millis(const struct stencil_field *field G_GNUC_UNUSED, struct slice text,
                     GString *out)
{
    json_put_signed(out, moment_of(TYPE_TIME, text).time / G_TIME_SPAN_MILLISECOND);
    return true;
}

bool put_time_micros(const struct stencil_field *field G_GNUC_UNUSED, struct slice text,
                     GString *out)
{
    json_put_signed(out, moment_of(TYPE_TIME, text).time);
    return true;
}

static bool put_timestamp(struct slice text, int64_t unit, GString *out)
{
    struct moment moment = moment_of(TYPE_DATETIME, text);
    int64_t count;

    if (moment.year == INT64_MAX)
        count = unit == 1 ? INT64_MAX : INFINITE_MILLIS;
    else if (moment.year == INT64_MIN)
        count = unit == 1 ? INT64_MIN : MINUS_INFINITE_MILLIS;
    else if (!moment_count_days(moment, &count) ||
             __builtin_mul_overflow(count, G_TIME_SPAN_DAY / unit, &count) ||
             __builtin_add_overflow(count, moment.time / unit, &count))
        return false;
    json_put_signed(out, count);
    return true;
}

bool put_timestamp_millis(const struct stencil_field *field G_GNUC_UNUSED, struct slice text,
                          GString *out)
{
    return put_timestamp(text, G_TIME_SPAN_MILLISECOND, out);
}

bool put_timestamp_micros(const struct stencil_field *field G_GNUC_UNUSED, struct slice text,
                          GString *out)
{
    return put_timestamp(text, 1, out);
}

/* Ends the string. The fraction has at least `scale` digits. */
static void finish_with_clock(char *at, uint64_t time, int scale, GString *out)
{
    at = digits_write_padded(at, time / G_TIME_SPAN_HOUR, 2);
    *at++ = ':';
    at = digits_write_padded(at, time / G_TIME_SPAN_MINUTE % 60, 2);
    *at++ = ':';
    at = digits_write_padded(at, time / G_TIME_SPAN_SECOND % 60, 2);
    *at++ = '.';
    at = digits_write_padded(at, time, MICROSECONDS);
    for (int digits = MICROSECONDS; digits > scale && at[-1] == '0'; digits--)
        at--;
    bytes_done(out, stpcpy(at - (at[-1] == '.'), "Z\""));
}

bool put_zoned_time(const struct stencil_field *field G_GNUC_UNUSED, struct slice text,
                    GString *out)
{
    int64_t time = moment_of(TYPE_TIME_TZ, text).time;

    if (!slice_equal(text, slice_of_text("24:00:00+00")))
        time = (time + G_TIME_SPAN_DAY) % G_TIME_SPAN_DAY;
    finish_with_clock(stpcpy(bytes_room(out, SHORT_TEXT_MAX), "\""), (uint64_t)time, 0, out);
    return true;
}

bool put_zoned_timestamp(const struct stencil_field *field, struct slice text, GString *out)
{
    struct moment moment = moment_of(TYPE_INSTANT, text);
    int64_t days;

    if (moment.year == INT64_MAX || moment.year == INT64_MIN)
        return put_as_string(field, text, out);
    if (!moment_count_days(moment, &days))
        return false;

    uint64_t year = (uint64_t)ABS(moment.year);
    char *at = stpcpy(bytes_room(out, SHORT_TEXT_MAX), "\"");
    if (moment.year < 0 || year > 9999)
        *at++ = moment.year < 0 ? '-' : '+';
    at = year > 9999 ? digits_write(at, year) : digits_write_padded(at, year, 4);
    at = digits_write_padded(stpcpy(at, "-"), (uint64_t)moment.month, 2);
    at = digits_write_padded(stpcpy(at, "-"), (uint64_t)moment.day, 2);
    finish_with_clock(stpcpy(at, "T"), (uint64_t)moment.time, field->extent.scale, out);
    return true;
}

/* In microseconds; 0 for a letter that is no unit. */
static int64_t duration_unit(unsigned letter, bool is_of_clock)
{
    switch (letter) {
    case 'Y':
        return 12 * AVERAGE_MONTH;
    case 'M':
        return is_of_clock ? G_TIME_SPAN_MINUTE : AVERAGE_MONTH;
    case 'D':
        return G_TIME_SPAN_DAY;
    case 'H':
        return G_TIME_SPAN_HOUR;
    default:
        return letter == 'S' ? G_TIME_SPAN_SECOND : 0;
    }
}

static __int128 scaled(const struct decimal *part, int64_t unit)
{
    __int128 total = 0;

    for (size_t i = 0; i < MIN(part->whole.length, LONGEST_INTEGER); i++)
        total = total * 10 + (part->whole.data[i] - '0');
    total *= unit;
    for (size_t i = 0; i < part->fraction.length; i++)
        total += (__int128)(unit /= 10) * (part->fraction.data[i] - '0');
    return part->is_negative ? -total : total;
}

bool put_duration(const struct stencil_field *field G_GNUC_UNUSED, struct slice text, GString *out)
{
    struct reader in = reader_of(text);
    bool is_of_clock = false;
    __int128 total = 0;

    if (!reader_skip(&in, "P"))
        return false;
    while (reader_has_more(&in)) {
        is_of_clock |= reader_skip(&in, "T");
        struct decimal part = decimal_take(&in);
        total += scaled(&part, duration_unit(reader_byte(&in), is_of_clock));
    }
    json_put_signed(out, (int64_t)total);
    return total == (int64_t)total;
}
