#include "core/model/decimal.h"

#include "core/base/reading.h"

#include <float.h>
#include <math.h>

enum {
    HUGE_EXPONENT = 1000000
};

/* Returns whether it is a minus. */
static bool take_sign(struct reader *in)
{
    return !reader_skip(in, "+") && reader_skip(in, "-");
}

/* Returns whether it has digits. */
static bool take_exponent(struct reader *in, long *exponent)
{
    bool is_negative = take_sign(in);
    struct slice digits = reader_digits(in);
    long size = 0;

    for (size_t i = 0; i < digits.length; i++)
        size = MIN(size * 10 + (digits.data[i] - '0'), HUGE_EXPONENT);
    *exponent = is_negative ? -size : size;
    return digits.length > 0;
}

struct decimal decimal_take(struct reader *in)
{
    struct decimal number = {DECIMAL_FINITE, .is_negative = take_sign(in)};
    struct slice whole = reader_digits(in);

    number.has_point = reader_skip(in, ".");

    struct slice fraction = reader_digits(in);
    number.has_exponent = reader_skip(in, "e") || reader_skip(in, "E");
    if ((number.has_exponent && !take_exponent(in, &number.exponent)) ||
        whole.length + fraction.length == 0)
        number.class = DECIMAL_NO_NUMBER;
    number.width = whole.length;
    number.scale = fraction.length;
    number.whole = slice_without_leading(whole, '0');
    number.fraction = slice_without_trailing(fraction, '0');
    number.is_negative &= number.whole.length + number.fraction.length > 0;
    return number;
}

/* SQLite writes an infinite float as Inf. */
static enum decimal_class class_of_word(struct slice text)
{
    struct reader in = reader_of(text);
    bool is_negative = take_sign(&in);
    struct slice word = reader_rest(&in);

    if (slice_equal(word, slice_of_text("Infinity")) || slice_equal(word, slice_of_text("Inf")))
        return is_negative ? DECIMAL_MINUS_INFINITY : DECIMAL_INFINITY;
    return !is_negative && slice_equal(word, slice_of_text("NaN")) ? DECIMAL_NAN
                                                                   : DECIMAL_NO_NUMBER;
}

struct decimal decimal_parse(struct slice text)
{
    struct reader in = reader_of(text);
    struct decimal number = decimal_take(&in);

    if (number.class != DECIMAL_FINITE || reader_has_more(&in) ||
        labs(number.exponent) == HUGE_EXPONENT)
        return (struct decimal){.class = class_of_word(text)};
    return number;
}

/* Counts from the first digit of the whole part, and goes on with zeros. */
static char digit_at(const struct decimal *number, size_t place)
{
    if (place < number->whole.length)
        return number->whole.data[place];
    place -= number->whole.length;
    return (char)(place < number->fraction.length ? number->fraction.data[place] : '0');
}

static size_t count_digits(const struct decimal *number)
{
    return number->whole.length + number->fraction.length;
}

static size_t count_leading_zeros(const struct decimal *number)
{
    size_t count = 0;

    while (count < count_digits(number) && digit_at(number, count) == '0')
        count++;
    return count;
}

static int sign_of(const struct decimal *number)
{
    return number->is_negative ? -1 : count_digits(number) > 0;
}

static int compare_magnitudes(const struct decimal *a, const struct decimal *b)
{
    size_t in_a = count_leading_zeros(a);
    size_t in_b = count_leading_zeros(b);
    long order_of_a = (long)a->whole.length - (long)in_a + a->exponent;
    long order_of_b = (long)b->whole.length - (long)in_b + b->exponent;

    if (order_of_a != order_of_b)
        return order_of_a < order_of_b ? -1 : 1;
    for (; in_a < count_digits(a) || in_b < count_digits(b); in_a++, in_b++) {
        if (digit_at(a, in_a) != digit_at(b, in_b))
            return digit_at(a, in_a) - digit_at(b, in_b);
    }
    return 0;
}

int decimal_compare(struct slice a, struct slice b)
{
    struct decimal first = decimal_parse(a);
    struct decimal second = decimal_parse(b);

    if (first.class != second.class)
        return (int)first.class - (int)second.class;
    if (first.class != DECIMAL_FINITE)
        return first.class == DECIMAL_NO_NUMBER ? slice_compare(a, b) : 0;
    if (sign_of(&first) != sign_of(&second))
        return sign_of(&first) - sign_of(&second);
    return sign_of(&first) * compare_magnitudes(&first, &second);
}

void decimal_put(const struct decimal *number, size_t scale, GString *out)
{
    if (number->class != DECIMAL_FINITE) {
        g_string_append(out, number->class == DECIMAL_MINUS_INFINITY ? "-" : "");
        g_string_append(out, number->class == DECIMAL_NAN ? "NaN" : "Infinity");
        return;
    }
    if (number->is_negative)
        bytes_put_byte(out, '-');
    if (number->whole.length == 0)
        bytes_put_byte(out, '0');
    bytes_put(out, number->whole.data, number->whole.length);
    if (scale + number->fraction.length > 0)
        bytes_put_byte(out, '.');
    bytes_put(out, number->fraction.data, number->fraction.length);
    for (size_t i = number->fraction.length; i < scale; i++)
        bytes_put_byte(out, '0');
}

void decimal_put_rounded(const struct decimal *number, size_t scale, GString *out)
{
    if (number->fraction.length <= scale) {
        decimal_put(number, scale, out);
        return;
    }

    /* The zero in front takes the last carry. */
    g_autoptr(GString) text = g_string_new(number->is_negative ? "-0" : "0");
    bytes_put(text, number->whole.data, number->whole.length);
    bytes_put_byte(text, '.');
    bytes_put(text, number->fraction.data, scale);
    bool carries = number->fraction.data[scale] >= '5';
    for (char *at = text->str + text->len - 1; carries; at--) {
        if (*at == '.')
            continue;
        carries = *at == '9';
        *at = (char)(carries ? '0' : *at + 1);
    }

    struct decimal rounded = decimal_parse(slice_of(text));
    decimal_put(&rounded, scale, out);
}

char *decimal_of_float(double real)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    if (isnan(real))
        return g_strdup("NaN");
    if (isinf(real))
        return g_strdup(real < 0 ? "-Infinity" : "Infinity");
    g_snprintf(text, sizeof text, "%.*e", DBL_DIG - 1, real);
    long exponent = decimal_parse(slice_of_text(text)).exponent;
    return g_strdup_printf("%.*f", (int)MAX(DBL_DIG - 1 - exponent, 0), real);
}
