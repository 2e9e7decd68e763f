/* The order of values. */
#include "core/base/reading.h"
#include "core/model/decimal.h"
#include "core/rules/normal_parts.h"
#include "core/rules/portable.h"

enum {
    MOST_DIGITS = 7
};

/* Days are numbered only so as to keep their order. */
struct moment {
    int64_t day;
    int64_t time;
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

static struct moment moment_of(enum value_type type, struct slice text)
{
    struct reader in = reader_of(text);

    if (type == TYPE_TIME || type == TYPE_TIME_TZ) {
        int64_t local = take_clock(&in);
        return (struct moment){0, local - take_clock(&in)};
    }
    if (reader_skip(&in, "infinity"))
        return (struct moment){INT64_MAX, 0};
    if (reader_skip(&in, "-infinity"))
        return (struct moment){INT64_MIN, 0};

    int64_t year = take_number(&in);
    int64_t month = reader_skip(&in, "-") ? take_number(&in) : 0;
    int64_t day = reader_skip(&in, "-") ? take_number(&in) : 0;
    int64_t time = reader_skip(&in, " ") ? take_clock(&in) : 0;
    bool is_bc = text.length > 0 && text.data[text.length - 1] == 'C';
    return (struct moment){((is_bc ? -year : year) * 100 + month) * 100 + day, time};
}

static int order_of(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_moments(struct moment a, struct moment b)
{
    return a.day != b.day ? order_of(a.day, b.day) : order_of(a.time, b.time);
}

static int compare_money(const struct column *column, struct slice a, struct slice b)
{
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);

    portable_put(column, a, first);
    portable_put(column, b, second);
    return decimal_compare(slice_of(first), slice_of(second));
}

int normal_compare(const struct column *column, struct slice a, struct slice b)
{
    enum value_type type = column->array_delimiter != 0 ? TYPE_TEXT : column->type;

    if (type == TYPE_INTEGER || type == TYPE_FLOAT || type == TYPE_DECIMAL)
        return decimal_compare(a, b);
    if (type == TYPE_MONEY)
        return compare_money(column, a, b);
    if (type >= TYPE_DATE)
        return compare_moments(moment_of(type, a), moment_of(type, b));
    return slice_compare(without_padding(column, a), without_padding(column, b));
}
