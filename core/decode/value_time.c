/* Dates and times, from counts and from text. */
#include "core/decode/value.h"

#include "core/base/digits.h"
#include "core/base/reading.h"
#include "core/rules/moment.h"

#include <time.h>

static char *write_fraction(char *at, uint64_t fraction, int digits)
{
    if (fraction == 0)
        return at;
    *at++ = '.';
    at = digits_write_padded(at, fraction, (unsigned)digits);
    while (at[-1] == '0')
        at--;
    return at;
}

static char *write_part(char *at, char before, uint64_t number)
{
    *at++ = before;
    return digits_write_padded(at, number, 2);
}

void value_put_clock(int64_t count, int digits, GString *out)
{
    uint64_t size = count < 0 ? -(uint64_t)count : (uint64_t)count;
    uint64_t unit = power_of_ten((unsigned)digits);
    uint64_t seconds = size / unit;
    char *at = bytes_room(out, SHORT_TEXT_MAX);

    if (count < 0)
        *at++ = '-';
    if (seconds / 3600 < 10)
        *at++ = '0';
    at = digits_write(at, seconds / 3600);
    at = write_part(write_part(at, ':', seconds / 60 % 60), ':', seconds % 60);
    bytes_done(out, write_fraction(at, size % unit, digits));
}

bool value_read_epoch(enum value_type type, int64_t count, int digits, GString *out)
{
    int64_t unit = (int64_t)power_of_ten((unsigned)digits);
    int64_t fraction = (count % unit + unit) % unit;
    time_t seconds = count / unit - (count % unit < 0);
    struct tm parts;

    if (gmtime_r(&seconds, &parts) == NULL)
        return false;

    int64_t year = (int64_t)parts.tm_year + 1900;
    uint64_t shown = (uint64_t)(year > 0 ? year : 1 - year);
    char *at = bytes_room(out, SHORT_TEXT_MAX);
    at = shown > 9999 ? digits_write(at, shown) : digits_write_padded(at, shown, 4);
    at = write_part(write_part(at, '-', (uint64_t)parts.tm_mon + 1), '-', (uint64_t)parts.tm_mday);
    bytes_done(out, at);
    if (type != TYPE_DATE) {
        bytes_put_byte(out, type == TYPE_TEXT ? 'T' : ' ');
        value_put_clock(((parts.tm_hour * 60L + parts.tm_min) * 60 + parts.tm_sec) * unit +
                            fraction,
                        digits, out);
    }
    g_string_append(out, type == TYPE_INSTANT ? "+00" : "");
    g_string_append(out, year > 0 ? "" : " BC");
    return true;
}

/* What GLib reads is rounded, and so gets no fraction. */
static bool read_with_offset(struct slice text, GString *out)
{
    g_autoptr(GString) whole = g_string_new_len(text.data, (gssize)text.length);
    const char *point = strchr(whole->str, '.');
    size_t length = point != NULL ? strspn(point + 1, "0123456789") : 0;
    int64_t fraction = 0;

    if (point != NULL) {
        struct slice digits = slice_without_trailing((struct slice){point + 1, length}, '0');
        if (digits.length > MICROSECONDS)
            return false;
        for (size_t i = 0; i < MICROSECONDS; i++)
            fraction = fraction * 10 + (i < digits.length ? digits.data[i] - '0' : 0);
        g_string_erase(whole, point - whole->str, (gssize)length + 1);
    }

    g_autoptr(GDateTime) instant = g_date_time_new_from_iso8601(whole->str, NULL);
    return instant != NULL &&
           value_read_epoch(TYPE_INSTANT, g_date_time_to_unix(instant) * G_USEC_PER_SEC + fraction,
                            UNIT_MICRO, out);
}

/* ISO 8601 has a year 0, and writes those before it with a minus. */
static bool read_signed_year(enum value_type type, struct slice text, GString *out)
{
    struct reader in = reader_of(text);
    bool is_negative = reader_skip(&in, "-");
    struct json_node digits = {.text = reader_digits(&in)};
    int64_t year;

    if (!node_to_integer(&digits, &year) || year > INT32_MAX || (year > 0 && !is_negative))
        return false;

    g_autofree char *era = g_strdup_printf("%04d%.*s BC", (int)year + 1,
                                           (int)MIN(in.end - in.at, SHORT_TEXT_MAX), in.at);
    return moment_put(type, slice_of_text(era), out);
}

static bool read_time_in_utc(struct slice text, GString *out)
{
    if (!moment_put(TYPE_TIME, (struct slice){text.data, text.length - 1}, out))
        return false;
    bytes_put_literal(out, "+00");
    return true;
}

bool value_read_moment(enum value_type type, struct slice text, GString *out)
{
    size_t start = out->len;

    if (text.length == 0)
        return false;
    if (type == TYPE_TIME_TZ && text.data[text.length - 1] == 'Z')
        return read_time_in_utc(text, out);
    if (moment_put(type, slice_without_leading(text, '+'), out))
        return true;
    g_string_truncate(out, start);
    if (type == TYPE_TIME || type == TYPE_TIME_TZ)
        return false;
    return *text.data == '-' ? read_signed_year(type, text, out)
                             : type == TYPE_INSTANT && read_with_offset(text, out);
}
