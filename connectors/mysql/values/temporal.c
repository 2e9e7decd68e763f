#include "connectors/mysql/values/temporal.h"

#include "core/base/digits.h"

enum {
    MILLION = 1000000,
    SECONDS_PER_DAY = 24 * 60 * 60,
    PACKED_FRACTION_BITS = 24,
};

/* Removes a number's last digit in that base, and returns it. */
static inline unsigned pop(uint64_t *number, unsigned base)
{
    unsigned digit = (unsigned)(*number % base);

    *number /= base;
    return digit;
}

/* How a format packs the parts into one number: the base of each. A time has only the first. */
struct bases {
    unsigned minute; /* also of the second */
    unsigned hour;
    unsigned day;
    unsigned month;
};

static const struct bases in_bits = {64, 32, 32, 13};
static const struct bases in_digits = {100, 100, 100, 100};
static const struct bases in_seconds = {60, 24, 32, 13};

static inline struct moment split(uint64_t number, const struct bases *bases, enum field_type type)
{
    struct moment moment = {.second = pop(&number, bases->minute)};

    moment.minute = pop(&number, bases->minute);
    if (type == FIELD_TIME) {
        moment.hour = (unsigned)number;
        return moment;
    }
    moment.hour = pop(&number, bases->hour);
    moment.day = pop(&number, bases->day);
    moment.month = pop(&number, bases->month);
    moment.year = (unsigned)number;
    return moment;
}

/* Years that start in March end with their leap day. */
static void set_date(struct moment *moment, unsigned days_since_1970)
{
    const unsigned days_per_400_years = 146097;
    const unsigned days_per_4_years = 1461;
    const unsigned days_per_5_months = 153;
    unsigned quarter_days = 4 * (days_since_1970 + 719468) + 3;
    unsigned in_century = quarter_days % days_per_400_years | 3;
    unsigned fifth_days = in_century % days_per_4_years / 4 * 5 + 2;
    unsigned months = fifth_days / days_per_5_months + 2;

    moment->year =
        quarter_days / days_per_400_years * 100 + in_century / days_per_4_years + months / 12;
    moment->month = months % 12 + 1;
    moment->day = fifth_days % days_per_5_months / 5 + 1;
}

/* Zero stands for the zero date. */
static struct moment from_unix_time(uint64_t seconds, uint64_t microseconds)
{
    struct moment moment = split(seconds % SECONDS_PER_DAY, &in_seconds, FIELD_TIME);

    moment.microsecond = (unsigned)microseconds;
    if (seconds > 0 || microseconds > 0)
        set_date(&moment, (unsigned)(seconds / SECONDS_PER_DAY));
    return moment;
}

static struct moment take_date(struct reader *in)
{
    uint64_t number = reader_little_endian(in, 3);
    struct moment moment = {.day = pop(&number, 32)};

    moment.month = pop(&number, 16);
    moment.year = (unsigned)number;
    return moment;
}

/* `number` is in two's complement, with a fraction in its lowest bits. */
static struct moment from_fixed_point(uint64_t number, unsigned fraction_bits, uint64_t unit,
                                      enum field_type type)
{
    bool is_negative = number >> 63;
    uint64_t magnitude = is_negative ? -number : number;
    struct moment moment = split(magnitude >> fraction_bits, &in_bits, type);

    moment.is_negative = is_negative;
    moment.microsecond = (unsigned)((magnitude & (((uint64_t)1 << fraction_bits) - 1)) * unit);
    return moment;
}

struct moment moment_take(struct reader *in, enum field_type type, unsigned scale)
{
    unsigned fraction_size = (scale + 1) / 2;
    uint64_t unit = power_of_ten(MOST_TIME_SCALE - 2 * fraction_size);

    if (type == FIELD_DATE)
        return take_date(in);
    if (type == FIELD_TIMESTAMP) {
        uint64_t seconds = reader_big_endian(in, 4);
        return from_unix_time(seconds, reader_big_endian(in, fraction_size) * unit);
    }
    unsigned size = (type == FIELD_TIME ? 3 : 5) + fraction_size;
    uint64_t zero = (uint64_t)1 << (8 * size - 1);
    return from_fixed_point(reader_big_endian(in, size) - zero, 8 * fraction_size, unit, type);
}

struct moment moment_take_packed(struct reader *in, enum field_type type)
{
    return from_fixed_point(reader_little_endian(in, 8), PACKED_FRACTION_BITS, 1, type);
}

static struct moment take_old_whole(struct reader *in, enum field_type type)
{
    const uint64_t sign = 1 << 23;

    if (type == FIELD_TIMESTAMP)
        return from_unix_time(reader_little_endian(in, 4), 0);
    if (type == FIELD_DATETIME)
        return split(reader_little_endian(in, 8), &in_digits, type);

    uint64_t number = reader_little_endian(in, 3);
    struct moment moment = split(number >= sign ? 2 * sign - number : number, &in_digits, type);
    moment.is_negative = number >= sign;
    return moment;
}

struct moment moment_take_old(struct reader *in, enum field_type type, unsigned scale)
{
    static const unsigned char time_sizes[] = {3, 4, 4, 5, 5, 5, 6};
    static const unsigned char datetime_sizes[] = {5, 6, 6, 7, 7, 7, 8};
    uint64_t unit = power_of_ten(MOST_TIME_SCALE - scale);

    if (scale == 0)
        return take_old_whole(in, type);
    if (type == FIELD_TIMESTAMP) {
        uint64_t seconds = reader_big_endian(in, 4);
        return from_unix_time(seconds, reader_big_endian(in, (scale + 1) / 2) * unit);
    }
    uint64_t zero = type == FIELD_TIME ? (uint64_t)839 * 60 * 60 * MILLION : 0;
    uint64_t number =
        reader_big_endian(in, (type == FIELD_TIME ? time_sizes : datetime_sizes)[scale]) * unit;
    uint64_t magnitude = number < zero ? zero - number : number - zero;
    struct moment moment = split(magnitude / MILLION, &in_seconds, type);
    moment.is_negative = number < zero;
    moment.microsecond = (unsigned)(magnitude % MILLION);
    return moment;
}

static inline char *write_part(char *at, char separator, unsigned number, unsigned width)
{
    *at++ = separator;
    return digits_write_padded(at, number, width);
}

char *moment_write_in_full(char *at, const struct moment *moment, enum field_type type)
{
    if (type == FIELD_TIME) {
        if (moment->is_negative)
            *at++ = '-';
        at = digits_write_padded(at, moment->hour, moment->hour < 100 ? 2 : 3);
    } else {
        at = digits_write_padded(at, moment->year, 4);
        at = write_part(at, '-', moment->month, 2);
        at = write_part(at, '-', moment->day, 2);
        if (type == FIELD_DATE)
            return at;
        at = write_part(at, ' ', moment->hour, 2);
    }
    at = write_part(at, ':', moment->minute, 2);
    at = write_part(at, ':', moment->second, 2);
    return write_part(at, '.', moment->microsecond, MOST_TIME_SCALE);
}

char *moment_tidy(char *start, char *end, enum field_type type)
{
    if (memchr(start, '.', (size_t)(end - start)) != NULL) {
        while (end[-1] == '0')
            end--;
        end -= end[-1] == '.';
    }
    return type == FIELD_TIMESTAMP ? stpcpy(end, "+00") : end;
}

char *moment_write(char *at, const struct moment *moment, enum field_type type)
{
    return moment_tidy(at, moment_write_in_full(at, moment, type), type);
}
