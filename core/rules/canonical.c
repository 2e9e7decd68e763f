#include "core/rules/canonical.h"

#include "core/base/digits.h"
#include "core/base/hex.h"
#include "core/base/reading.h"
#include "core/base/real.h"
#include "core/model/decimal.h"
#include "core/rules/moment.h"
#include "core/rules/portable.h"

#include <math.h>

enum {
    GROUP_DIGITS = 3,
};

static const char *const expectations[TYPE_COUNT] = {
    [TYPE_TEXT] = "text in UTF-8; hex(value) makes text of any bytes",
    [TYPE_BOOLEAN] = "1 or 0, as a comparison does",
    [TYPE_INTEGER] = "a whole number, as CAST(round(value) AS INTEGER) does",
    [TYPE_FLOAT] = "a number within the range of the column's floats",
    [TYPE_DECIMAL] = "an integer, or text such as '19.90'",
    [TYPE_MONEY] = "an integer, or text with at most two places, such as '19.90'",
    [TYPE_BINARY] = "a blob, such as x'00ff' or CAST(value AS BLOB)",
    [TYPE_JSON] = "a JSON document; json_quote(value) makes one of any text",
    [TYPE_DATE] = "text such as '2027-01-02', as date(value) does",
    [TYPE_TIME] = "text such as '08:30:00', as time(value) does",
    [TYPE_TIME_TZ] = "text such as '08:30:00+02'",
    [TYPE_DATETIME] = "text such as '2027-01-02 08:30:00', as datetime(value) does",
    [TYPE_INSTANT] = "text in UTC such as '2027-01-02 08:30:00', as datetime(value) does",
};

static bool put_as_float(const struct column *column, const struct expression_outcome *outcome,
                         struct slice text, GString *out)
{
    double real = outcome->real;

    if (outcome->kind != OUTCOME_FLOAT) {
        enum decimal_class class = decimal_parse(text).class;
        real = real_read_double(text);
        if (class == DECIMAL_NO_NUMBER || (class == DECIMAL_FINITE && isinf(real)))
            return false;
    }

    bool is_single = column->extent.bits == 32;
    double stored = is_single ? (float)real : real;
    char *at = bytes_room(out, SHORT_TEXT_MAX);
    bytes_done(out,
               is_single ? real_write_float(at, (float)stored) : real_write_double(at, stored));
    return isfinite(stored) == isfinite(real);
}

static bool put_as_boolean(struct slice text, GString *out)
{
    static const char *const spellings[] = {"0", "1", "f", "t", "false", "true"};

    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (slice_equal(text, slice_of_text(spellings[i]))) {
            bytes_put_byte(out, "ft"[i % 2]);
            return true;
        }
    }
    return false;
}

static void put_money(struct decimal amount, GString *out)
{
    g_string_append(out, amount.is_negative ? "-$" : "$");
    amount.is_negative = false;

    size_t start = out->len;
    decimal_put(&amount, MONEY_SCALE, out);
    for (size_t left = amount.whole.length; left > GROUP_DIGITS;) {
        left -= GROUP_DIGITS;
        g_string_insert_c(out, (gssize)(start + left), ',');
    }
}

static bool put_as_exact_number(const struct column *column, struct slice text, GString *out)
{
    g_autoptr(GString) amount = NULL;

    if (column->type == TYPE_MONEY && memchr(text.data, '$', text.length) != NULL) {
        portable_put(column, text, amount = g_string_new(NULL));
        text = slice_of(amount);
    }

    struct decimal number = decimal_parse(text);
    const struct extent *extent = &column->extent;

    if (number.class == DECIMAL_NO_NUMBER || number.exponent != 0)
        return false;
    if (column->type == TYPE_DECIMAL) {
        decimal_put(&number, extent->has_scale ? (size_t)MAX(extent->scale, 0) : number.scale, out);
        return true;
    }
    if (column->type == TYPE_MONEY)
        put_money(number, out);
    else
        decimal_put(&number, 0, out);
    return number.class == DECIMAL_FINITE &&
           number.fraction.length <= (column->type == TYPE_MONEY ? MONEY_SCALE : 0);
}

/* The elements are the target's concern. */
static bool is_array(struct slice text)
{
    return text.length >= 2 && (*text.data == '{' || *text.data == '[') &&
           text.data[text.length - 1] == '}' && g_utf8_validate_len(text.data, text.length, NULL);
}

/* `text` is the outcome's, also if that is a number. */
static bool put_as(struct evaluator *evaluator, const struct column *column,
                   const struct expression_outcome *outcome, struct slice text, GString *out)
{
    if (column->array_delimiter != 0) {
        bytes_put(out, text.data, text.length);
        return is_array(text);
    }
    switch (column->type) {
    case TYPE_TEXT:
    case TYPE_JSON:
        bytes_put(out, text.data, text.length);
        return column->type == TYPE_TEXT ? slice_is_utf8(text) : evaluator_is_json(evaluator, text);
    case TYPE_BOOLEAN:
        return put_as_boolean(text, out);
    case TYPE_FLOAT:
        return put_as_float(column, outcome, text, out);
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_MONEY:
        return put_as_exact_number(column, text, out);
    case TYPE_BINARY:
        hex_put(g_string_append(out, "\\x"), text);
        return outcome->kind == OUTCOME_BLOB;
    default:
        return moment_put(column->type, text, out);
    }
}

static int refuse(const struct column *column, enum outcome_kind kind, struct error *error)
{
    static const char *const kinds[] = {[OUTCOME_INTEGER] = "an integer",
                                        [OUTCOME_FLOAT] = "a float",
                                        [OUTCOME_TEXT] = "text",
                                        [OUTCOME_BLOB] = "a blob"};

    error_set(error, EINVAL, "it gives %s that is no value of %s", kinds[kind], column->type_name);
    return error_hint(error, "make it give %s",
                      column->array_delimiter != 0 ? "text such as '{1,2}'"
                                                   : expectations[column->type]);
}

int canonical_put(struct evaluator *evaluator, const struct column *column,
                  const struct expression_outcome *outcome, GString *out, struct error *error)
{
    enum value_type type = column->array_delimiter != 0 ? TYPE_COUNT : column->type;
    bool is_float = outcome->kind == OUTCOME_FLOAT;
    bool is_number = is_float || outcome->kind == OUTCOME_INTEGER;
    char digits[SHORT_TEXT_MAX];
    struct slice text = is_number ? slice_of_text("") : outcome->bytes;

    if (is_float && (type == TYPE_DECIMAL || type == TYPE_MONEY)) {
        error_set(error, EINVAL, FLOAT_IS_NO_DECIMAL);
        return error_hint(error, FLOAT_HINT);
    }
    if (is_number && !(is_float && type == TYPE_FLOAT)) {
        char *end = is_float
                        ? real_write_double(digits, outcome->real)
                        : digits_write_signed(digits, (uint64_t)outcome->integer, sizeof(int64_t));
        text = (struct slice){digits, (size_t)(end - digits)};
    }
    return put_as(evaluator, column, outcome, text, out) ? 0 : refuse(column, outcome->kind, error);
}
