#include "core/base/json.h"
#include "core/base/reading.h"
#include "core/model/decimal.h"
#include "core/rules/moment.h"
#include "core/rules/normal_parts.h"

enum {
    LONGEST_FLOAT = 400,
    /* No normal form of a type other than text starts with this, and UTF-8 does not have it. */
    NO_VALUE = 0xff,
};

static struct slice without_leading(struct slice text, char unwanted)
{
    while (text.length > 0 && *text.data == unwanted)
        text = (struct slice){text.data + 1, text.length - 1};
    return text;
}

/* The significant digits, and the place of the point before them. */
bool normal_put_number(struct slice text, GString *out)
{
    struct decimal number = decimal_parse(text);

    if (number.class != DECIMAL_FINITE) {
        bytes_put_byte(out, 'a' + (int)number.class);
        return number.class != DECIMAL_NO_NUMBER;
    }

    struct slice fraction =
        number.whole.length > 0 ? number.fraction : without_leading(number.fraction, '0');
    struct slice whole = fraction.length > 0 ? number.whole : without_trailing(number.whole, '0');
    long point = number.exponent + (long)number.whole.length -
                 (long)(number.fraction.length - fraction.length);
    bytes_put_byte(out, number.is_negative ? '-' : '+');
    bytes_put(out, whole.data, whole.length);
    bytes_put(out, fraction.data, fraction.length);
    if (whole.length + fraction.length > 0) {
        bytes_put_byte(out, point < 0 ? '<' : '>');
        json_put_number(out, (uint64_t)labs(point));
    }
    return true;
}

/* Not every engine keeps the sign of a zero. */
static bool put_float(struct slice text, GString *out)
{
    char copy[LONGEST_FLOAT + 1];

    if (text.length > LONGEST_FLOAT || decimal_parse(text).class != DECIMAL_FINITE)
        return normal_put_number(text, out);
    *(char *)mempcpy(copy, text.data, text.length) = '\0';

    double number = g_ascii_strtod(copy, NULL) + 0.0;
    bytes_put_byte(out, '=');
    bytes_put(out, &number, sizeof number);
    return true;
}

static bool put_boolean(struct slice text, GString *out)
{
    static const char letters[] = "ft01";
    const char *found = text.length == 1 ? memchr(letters, *text.data, strlen(letters)) : NULL;

    if (found != NULL)
        bytes_put_byte(out, letters[(found - letters) % 2]);
    return found != NULL;
}

static bool put_typed(const struct column *column, struct slice text, GString *out)
{
    switch (column->type) {
    case TYPE_TEXT:
        text = without_padding(column, text);
        G_GNUC_FALLTHROUGH;
    case TYPE_BINARY:
    case TYPE_MONEY:
        bytes_put(out, text.data, text.length);
        return true;
    case TYPE_BOOLEAN:
        return put_boolean(text, out);
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return normal_put_number(text, out);
    case TYPE_FLOAT:
        return put_float(text, out);
    case TYPE_JSON:
        return normal_put_json(text, out);
    default:
        return moment_put(column->type, text, out);
    }
}

static void put_scalar(const struct column *column, struct slice text, GString *row)
{
    size_t start = normal_start_value(row);

    if (!put_typed(column, text, row)) {
        bytes_put_byte(g_string_truncate(row, start), NO_VALUE);
        bytes_put(row, text.data, text.length);
    }
    normal_end_value(row, start);
}

static bool is_array_syntax(const struct column *column, char character)
{
    return character == '{' || character == '}' || character == column->array_delimiter;
}

static void take_element(const struct column *column, struct reader *in, GString *element)
{
    bool is_quoted = reader_skip(in, "\"");

    while (reader_has_more(in) &&
           (is_quoted ? !reader_skip(in, "\"") : !is_array_syntax(column, *in->at))) {
        reader_skip(in, "\\");
        bytes_put_byte(element, (int)reader_byte(in));
    }
}

/* An array is a row of its elements, in which each brace and delimiter follows an absent value.
 * Bounds such as [0:2]= pass for an element. */
static void put_array(const struct column *column, struct slice text, GString *row)
{
    g_autoptr(GString) element = g_string_new(NULL);
    size_t start = normal_start_value(row);

    for (struct reader in = reader_of(text); reader_has_more(&in);) {
        const char *first = in.at;
        if (is_array_syntax(column, *first)) {
            row_put(row, (struct value){.kind = VALUE_ABSENT});
            bytes_put_byte(row, *in.at++);
            continue;
        }
        take_element(column, &in, g_string_truncate(element, 0));
        if (*first != '"' && slice_equal(slice_of(element), slice_of_text("NULL")))
            row_put(row, (struct value){.kind = VALUE_NULL});
        else
            put_scalar(column, slice_of(element), row);
    }
    normal_end_value(row, start);
}

void normal_put(const struct column *column, struct value value, GString *row)
{
    if (value.kind != VALUE_TEXT)
        row_put(row, value);
    else if (column->array_delimiter != 0)
        put_array(column, value.text, row);
    else
        put_scalar(column, value.text, row);
}

static bool put_whole_number(struct slice text, GString *out)
{
    struct decimal number = decimal_parse(text);

    if (put_boolean(text, out))
        out->str[out->len - 1] = out->str[out->len - 1] == 't' ? '1' : '0';
    else if (number.class == DECIMAL_FINITE && number.exponent == 0)
        decimal_put(&number, 0, out);
    else
        return false;
    return true;
}

static bool put_respelled(enum value_type type, struct slice text, GString *out)
{
    if (type == TYPE_BOOLEAN) {
        struct decimal number = decimal_parse(text);
        if (number.class == DECIMAL_FINITE && number.scale > 0 && number.fraction.length == 0 &&
            number.exponent == 0)
            text = fit_spell(TYPE_DECIMAL, TYPE_INTEGER, text);
        return put_boolean(text, out);
    }
    if (type == TYPE_INTEGER)
        return put_whole_number(text, out);
    return type >= TYPE_DATE && moment_put(type, text, out);
}

void normal_put_canonical(const struct column *column, struct value value, GString *row)
{
    if (value.kind != VALUE_TEXT || column->array_delimiter != 0) {
        row_put(row, value);
        return;
    }

    size_t start = normal_start_value(row);
    if (put_respelled(column->type, value.text, row))
        normal_end_value(row, start);
    else
        row_put(g_string_truncate(row, start - 1), value);
}

static bool is_json_number(struct slice text)
{
    struct reader in = reader_of(text);

    reader_skip(&in, "-");

    struct slice whole = reader_digits(&in);
    return whole.length > 0 && (whole.length == 1 || *whole.data != '0') &&
           (!reader_skip(&in, ".") || reader_digits(&in).length > 0) &&
           decimal_parse(text).class == DECIMAL_FINITE;
}

static bool is_hex(struct slice text)
{
    struct reader in = reader_of(text);
    bool has_prefix = reader_skip(&in, "\\x");

    while (reader_has_more(&in) && g_ascii_isxdigit(*in.at))
        in.at++;
    return has_prefix && !reader_has_more(&in) && text.length % 2 == 0;
}

bool normal_is_value(const struct column *column, struct slice text)
{
    if (column->array_delimiter != 0)
        return text.length > 0 && text.data[text.length - 1] == '}';
    switch (column->type) {
    case TYPE_BOOLEAN:
        return text.length == 1 && (*text.data == 't' || *text.data == 'f');
    case TYPE_INTEGER:
    case TYPE_FLOAT:
        return is_json_number(text);
    case TYPE_BINARY:
        return is_hex(text);
    default:
        return true;
    }
}
