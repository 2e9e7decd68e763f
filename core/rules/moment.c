#include "core/rules/moment.h"

#include "core/base/reading.h"

enum {
    MOST_YEAR = 9999999,
    MOST_HOURS_OF_A_SPAN = 838,
    MOST_HOURS_OF_A_ZONE = 15,
    MOST_FRACTION_DIGITS = 6,
};

/* Here and below, a mismatch sets `overrun`. Returns the number. */
static unsigned copy_number(struct reader *in, size_t width, unsigned most, GString *out)
{
    struct slice digits = reader_digits(in);
    unsigned number = 0;

    for (size_t i = 0; i < digits.length && number <= most; i++)
        number = number * 10 + (unsigned)(digits.data[i] - '0');
    in->overrun |=
        digits.length < width || number > most || (digits.length > width && *digits.data == '0');
    bytes_put(out, digits.data, digits.length);
    return number;
}

static bool copy_if_there(struct reader *in, const char *text, GString *out)
{
    bool is_there = reader_skip(in, text);

    if (is_there)
        g_string_append(out, text);
    return is_there;
}

static void copy_field(struct reader *in, const char *separator, unsigned most, GString *out)
{
    bool is_there = copy_if_there(in, separator, out);

    in->overrun |= !is_there;
    copy_number(in, 2, most, out);
}

static void copy_date(struct reader *in, GString *out)
{
    copy_number(in, 4, MOST_YEAR, out);
    copy_field(in, "-", 12, out);
    copy_field(in, "-", 31, out);
}

static void copy_fraction(struct reader *in, GString *out)
{
    struct slice digits = reader_digits(in);

    while (digits.length > 0 && digits.data[digits.length - 1] == '0')
        digits.length--;
    in->overrun |= digits.length > MOST_FRACTION_DIGITS;
    if (digits.length > 0)
        bytes_put_byte(out, '.');
    bytes_put(out, digits.data, digits.length);
}

static bool is_next(const struct reader *in, const char *text)
{
    struct reader ahead = *in;

    return reader_skip(&ahead, text);
}

static void copy_time(struct reader *in, unsigned most_hours, GString *out)
{
    copy_number(in, 2, most_hours, out);
    copy_field(in, ":", 59, out);
    if (!is_next(in, ":")) {
        bytes_put_literal(out, ":00");
        return;
    }
    copy_field(in, ":", 59, out);
    if (reader_skip(in, "."))
        copy_fraction(in, out);
}

static void copy_zone(struct reader *in, GString *out)
{
    bool has_sign = copy_if_there(in, "+", out) || copy_if_there(in, "-", out);

    in->overrun |= !has_sign;
    copy_number(in, 2, MOST_HOURS_OF_A_ZONE, out);
    if (is_next(in, ":00") && !is_next(in, ":00:"))
        reader_skip(in, ":00");
    for (int fields = 0; fields < 2 && is_next(in, ":"); fields++)
        copy_field(in, ":", 59, out);
}

static void copy_day_and_time(struct reader *in, enum value_type type, GString *out)
{
    if (copy_if_there(in, "infinity", out) || copy_if_there(in, "-infinity", out))
        return;
    copy_date(in, out);
    if (type != TYPE_DATE) {
        bytes_put_byte(out, ' ');
        if (!is_next(in, " BC") && (reader_skip(in, " ") || reader_skip(in, "T")))
            copy_time(in, 23, out);
        else
            bytes_put_literal(out, "00:00:00");
        if (!reader_skip(in, "Z") && !reader_skip(in, "+00:00"))
            reader_skip(in, "+00");
    }
    if (type == TYPE_INSTANT)
        bytes_put_literal(out, "+00");
    copy_if_there(in, " BC", out);
}

bool moment_put(enum value_type type, struct slice text, GString *out)
{
    struct reader in = reader_of(text);

    if (type == TYPE_TIME) {
        copy_if_there(&in, "-", out);
        copy_time(&in, MOST_HOURS_OF_A_SPAN, out);
    } else if (type == TYPE_TIME_TZ) {
        copy_time(&in, 24, out);
        copy_zone(&in, out);
    } else {
        copy_day_and_time(&in, type, out);
    }
    return !in.overrun && !reader_has_more(&in);
}
