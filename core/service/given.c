#include "core/service/given.h"

#include "core/base/digits.h"
#include "core/base/hex.h"
#include "core/base/json.h"
#include "core/base/real.h"
#include "core/model/decimal.h"
#include "core/model/fit.h"
#include "core/rules/moment.h"

#include <float.h>
#include <math.h>
#include <yajl/yajl_parse.h>

enum {
    MOST_EXPONENT = 1000
};

static const char *const expectations[TYPE_COUNT] = {
    [TYPE_TEXT] = "a string",
    [TYPE_BOOLEAN] = "true or false",
    [TYPE_INTEGER] = "a whole number of 64 bits",
    [TYPE_FLOAT] = "a number in the range of a double",
    [TYPE_DECIMAL] = "a decimal that fits the column, such as 19.90 or \"19.90\"",
    [TYPE_BINARY] = "a string in base64",
    [TYPE_JSON] = "a JSON document",
    [TYPE_DATE] = "a date such as \"2027-01-02\"",
    [TYPE_TIME] = "a time such as \"08:30:00\"",
    [TYPE_DATETIME] = "a time such as \"2027-01-02T08:30:00\"",
    [TYPE_INSTANT] = "a time such as \"2027-01-02T08:30:00Z\"",
};

bool given_to_integer(struct slice text, int64_t *number)
{
    size_t start = text.length > 0 && *text.data == '-';
    int64_t sign = start == 1 ? -1 : 1;

    *number = 0;
    for (size_t i = start; i < text.length; i++) {
        if (!g_ascii_isdigit(text.data[i]) || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, sign * (text.data[i] - '0'), number))
            return false;
    }
    return text.length > start && (text.data[start] != '0' || text.length == 1);
}

/* Writes a finite number without its exponent. */
static void put_plain(const struct decimal *number, GString *out)
{
    long point = (long)number->whole.length + number->exponent;
    g_autoptr(GString) digits = g_string_new(NULL);

    for (; point < 1; point++)
        bytes_put_byte(digits, '0');
    bytes_put(digits, number->whole.data, number->whole.length);
    bytes_put(digits, number->fraction.data, number->fraction.length);
    while ((long)digits->len < point)
        bytes_put_byte(digits, '0');
    if ((long)digits->len > point)
        g_string_insert_c(digits, point, '.');
    g_string_append_printf(out, "%s%s", number->is_negative ? "-" : "", digits->str);
}

static bool put_decimal(const struct attribute *field, struct slice text, GString *out)
{
    struct decimal number = decimal_parse(text);
    g_autoptr(GString) plain = NULL;

    if (number.class != DECIMAL_FINITE || labs(number.exponent) > MOST_EXPONENT)
        return false;
    if (number.has_exponent) {
        put_plain(&number, plain = g_string_new(NULL));
        number = decimal_parse(slice_of(plain));
    }
    if (field->type == TYPE_INTEGER) {
        decimal_put(&number, 0, out);
        return given_to_integer(slice_of(out), &(int64_t){0});
    }
    decimal_put(&number, field->digits > 0 ? field->scale : number.scale, out);
    return field->digits == 0 || (number.fraction.length <= field->scale &&
                                  number.whole.length <= field->digits - field->scale);
}

static bool put_float(enum given_kind kind, struct slice text, GString *out)
{
    enum decimal_class class = decimal_parse(text).class;
    double real = class != DECIMAL_NO_NUMBER ? real_read_double(text) : 0;

    bytes_done(out, real_write_double(bytes_room(out, SHORT_TEXT_MAX), real));
    return class == DECIMAL_FINITE ? kind != GIVEN_STRING && isfinite(real)
                                   : class != DECIMAL_NO_NUMBER;
}

static bool put_binary(struct slice text, GString *out)
{
    g_autofree char *encoded = g_strndup(text.data, text.length);
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(encoded, &length);
    g_autofree char *again = g_base64_encode(bytes, length);

    hex_put(g_string_append(out, "\\x"), (struct slice){(char *)bytes, length});
    return slice_equal(slice_of_text(again), text);
}

static bool put_json(enum given_kind kind, struct slice text, GString *out)
{
    if (kind == GIVEN_STRING)
        json_put_string(out, text);
    else
        bytes_put(out, text.data, text.length);
    if (kind != GIVEN_WORD)
        return true;

    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    bool is_valid = yajl_parse(parser, (const guchar *)text.data, text.length) == yajl_status_ok &&
                    yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    return is_valid;
}

/* Moves a time that ends in an offset such as +02:00 to UTC. */
static bool put_zoned(struct slice text, GString *out)
{
    size_t zone = strlen("+02:00");

    if (text.length <= zone || strchr("+-", text.data[text.length - zone]) == NULL ||
        !moment_put(TYPE_DATETIME, (struct slice){text.data, text.length - zone}, out))
        return false;

    g_autofree char *fraction = g_strdup(strchrnul(out->str, '.'));
    g_string_truncate(out, out->len - strlen(fraction));
    bytes_put(out, text.data + text.length - zone, zone);

    g_autoptr(GDateTime) local = g_date_time_new_from_iso8601(out->str, NULL);
    g_autoptr(GDateTime) utc = local != NULL ? g_date_time_to_utc(local) : NULL;
    g_autofree char *seconds = utc != NULL ? g_date_time_format(utc, "%m-%d %T") : NULL;
    if (seconds != NULL)
        g_string_printf(out, "%04d-%s%s+00", g_date_time_get_year(utc), seconds, fraction);
    return seconds != NULL;
}

static bool put_moment(enum value_type type, struct slice text, GString *out)
{
    if (moment_put(type, text, out))
        return type == TYPE_TIME || fit_is_calendar_date(slice_of(out));
    return type == TYPE_INSTANT && put_zoned(text, g_string_truncate(out, 0));
}

static bool put_value(const struct attribute *field, enum given_kind kind, struct slice text,
                      GString *out)
{
    bool is_text = kind == GIVEN_STRING || kind == GIVEN_WORD;

    switch (field->type) {
    case TYPE_TEXT:
        return false;
    case TYPE_JSON:
        return put_json(kind, text, out);
    case TYPE_BOOLEAN:
        bytes_put(out, text.data, MIN(text.length, 1));
        return kind != GIVEN_STRING && (slice_equal(text, slice_of_text("true")) ||
                                        slice_equal(text, slice_of_text("false")));
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
        return put_decimal(field, text, out);
    case TYPE_FLOAT:
        return put_float(kind, text, out);
    case TYPE_BINARY:
        return is_text && put_binary(text, out);
    default:
        return is_text && put_moment(field->type, text, out);
    }
}

/* For a parameter whose default is a number, and which states no type. */
static struct attribute field_for_number(struct slice text)
{
    struct decimal number = decimal_parse(text);
    bool is_short = number.whole.length + number.fraction.length <= DBL_DIG;

    return (struct attribute){.type = given_to_integer(text, &(int64_t){0}) ? TYPE_INTEGER
                                      : is_short                            ? TYPE_FLOAT
                                                                            : TYPE_DECIMAL};
}

static int refuse(const struct attribute *field, enum given_kind kind, struct error *error)
{
    static const char *const kinds[] = {
        "null", "a boolean", "a number", "a string", "an object or an array", "a value"};

    error_set(error, EINVAL, "it has %s that does not fit", kinds[kind]);
    return error_hint(error, "give %s", field->is_typed ? expectations[field->type] : "a number");
}

int given_convert(const struct attribute *field, enum given_kind kind, struct slice text,
                  struct arena *arena, struct datum *datum, struct error *error)
{
    struct attribute number = field->is_typed ? (struct attribute){0} : field_for_number(text);
    const struct attribute *typed = field->is_typed ? field : &number;
    enum value_type type = typed->type;

    *datum = (struct datum){.type = (uint8_t)type};
    if (kind == GIVEN_NULL)
        return field->not_null ? refuse(field, kind, error) : 0;
    if ((type == TYPE_TEXT && (kind == GIVEN_STRING || kind == GIVEN_WORD)) ||
        (type == TYPE_INTEGER && given_to_integer(text, &(int64_t){0}))) {
        *datum = datum_of(type, arena_copy(arena, text));
        return 0;
    }

    g_autoptr(GString) out = g_string_new(NULL);
    if (!put_value(typed, field->is_typed ? kind : GIVEN_WORD, text, out))
        return refuse(field, kind, error);
    *datum = datum_of(type, arena_copy(arena, slice_of(out)));
    return 0;
}
