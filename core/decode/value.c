/* Values that are written as events have them, or as text. */
#include "core/decode/value.h"

#include "core/base/hex.h"
#include "core/base/reading.h"
#include "core/model/decimal.h"

#define UNAVAILABLE "__debezium_unavailable_value"

enum {
    LARGEST_SHIFT = 200000 /* beyond the digits of any database's numbers */
};

static bool is_unavailable_text(const struct json_node *value)
{
    return value->text.length >= strlen(UNAVAILABLE) &&
           (node_is(value, UNAVAILABLE) ||
            node_is(value, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==") ||
            node_is(value, "{\"" UNAVAILABLE "\":\"" UNAVAILABLE "\"}"));
}

/* An array of numbers has the marker's bytes, and one of UUIDs their hash. */
bool value_is_unavailable(const struct json_node *value)
{
    int64_t byte;

    if (value->count == 0)
        return is_unavailable_text(value);
    if (value->count == 1)
        return is_unavailable_text(value + 1) ||
               (value->kind == NODE_ARRAY &&
                node_is(value + 1, "b68a35a7-17ad-35b3-af2a-ae46edb4545a"));
    for (size_t i = 0; value->count == strlen(UNAVAILABLE) && i < value->count; i++) {
        if (!node_to_integer(value + 1 + i, &byte) || byte != UNAVAILABLE[i])
            return false;
    }
    return value->count == strlen(UNAVAILABLE);
}

bool value_read_base64(struct slice text, GString *bytes)
{
    struct slice digits = slice_without_trailing(text, '=');
    unsigned saved = 0;
    int state = 0;

    for (size_t i = 0; i < digits.length; i++) {
        if (!g_ascii_isalnum(digits.data[i]) && digits.data[i] != '+' && digits.data[i] != '/')
            return false;
    }
    if (text.length % 4 != 0 || text.length - digits.length > 2)
        return false;

    char *at = bytes_room(bytes, text.length / 4 * 3 + 3);
    bytes_done(bytes,
               at + g_base64_decode_step(text.data, text.length, (guchar *)at, &state, &saved));
    return true;
}

static void put_zeros(int64_t count, GString *out)
{
    if (count > 0)
        bytes_done(out, (char *)memset(bytes_room(out, (size_t)count), '0', (size_t)count) + count);
}

/* Its digits stay, also the zeros at its end. */
static void put_shifted(const struct decimal *number, int64_t shift, GString *out)
{
    g_autoptr(GString) text = g_string_new(number->is_negative ? "-0" : "0");
    int64_t scale = (int64_t)number->scale - shift;

    put_zeros(-shift, text);
    bytes_put(text, number->whole.data, number->whole.length);
    bytes_put(text, number->fraction.data, number->fraction.length);
    put_zeros((int64_t)(number->scale - number->fraction.length) + MAX(-scale, 0), text);
    if (scale > 0)
        g_string_insert_c(text, (gssize)text->len - scale, '.');

    struct decimal shifted = decimal_parse(slice_of(text));
    decimal_put(&shifted, shifted.scale, out);
}

bool value_read_decimal(struct slice text, int64_t shift, GString *out)
{
    struct decimal number = decimal_parse(text);

    if (number.class == DECIMAL_NO_NUMBER || ABS(number.exponent) > LARGEST_SHIFT ||
        ABS(shift) > LARGEST_SHIFT)
        return false;
    if (shift + number.exponent == 0)
        decimal_put(&number, number.scale, out);
    else
        put_shifted(&number, shift + number.exponent, out);
    return true;
}

static bool read_integer(struct slice text, GString *out)
{
    struct decimal number = decimal_parse(text);

    if (number.class != DECIMAL_FINITE || number.has_point || number.has_exponent)
        return false;
    decimal_put(&number, 0, out);
    return true;
}

static bool read_boolean(const struct json_node *value, GString *out)
{
    bool is_true = node_is(value, "true") || node_is(value, "1");

    bytes_put_byte(out, is_true ? 't' : 'f');
    return is_true || node_is(value, "false") || node_is(value, "0");
}

static bool read_float(const struct json_node *value, GString *out)
{
    bytes_put(out, value->text.data, value->text.length);
    return value->kind == NODE_NUMBER || node_is(value, "NaN") || node_is(value, "Infinity") ||
           node_is(value, "-Infinity");
}

static bool read_money(struct slice text, GString *out)
{
    struct decimal amount = decimal_parse(text);
    struct slice whole = amount.whole.length > 0 ? amount.whole : slice_of_text("0");

    if (amount.class != DECIMAL_FINITE || amount.has_exponent)
        return false;
    g_string_append(out, amount.is_negative ? "-$" : "$");
    for (size_t i = 0; i < whole.length; i++) {
        if (i > 0 && (whole.length - i) % 3 == 0)
            bytes_put_byte(out, ',');
        bytes_put_byte(out, whole.data[i]);
    }
    bytes_put_byte(out, '.');
    bytes_put(out, amount.fraction.data, amount.fraction.length);
    put_zeros(2 - (int64_t)amount.fraction.length, out);
    return true;
}

static bool read_binary(const struct json_node *value, GString *out)
{
    g_autoptr(GString) bytes = g_string_new(NULL);

    if (value->kind != NODE_STRING || !value_read_base64(value->text, bytes))
        return false;
    bytes_put_literal(out, "\\x");
    hex_put(out, slice_of(bytes));
    return true;
}

bool value_read_plain(enum value_type type, const struct json_node *value, GString *out)
{
    switch (type) {
    case TYPE_TEXT:
    case TYPE_JSON:
        if (value->kind == NODE_STRING)
            bytes_put(out, value->text.data, value->text.length);
        else
            node_put(value, out);
        return true;
    case TYPE_BOOLEAN:
        return read_boolean(value, out);
    case TYPE_INTEGER:
        return read_integer(value->text, out);
    case TYPE_FLOAT:
        return read_float(value, out);
    case TYPE_DECIMAL:
        return value_read_decimal(value->text, 0, out);
    case TYPE_MONEY:
        return read_money(value->text, out);
    case TYPE_BINARY:
        return read_binary(value, out);
    default:
        return value_read_moment(type, value->text, out);
    }
}
