/* The order of values. */
#include "core/model/calendar.h"
#include "core/model/decimal.h"
#include "core/rules/normal_parts.h"
#include "core/rules/portable.h"

static int order_of(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_moments(struct moment a, struct moment b)
{
    if (a.year != b.year)
        return order_of(a.year, b.year);
    if (a.month != b.month)
        return order_of(a.month, b.month);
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
