#include "core/rules/decimal.h"

#include "core/rules/reading.h"

enum {
    MOST_EXPONENT_DIGITS = 6
};

/* Returns whether it is a minus. */
static bool take_sign(struct reader *in)
{
    return !reader_skip(in, "+") && reader_skip(in, "-");
}

static long take_exponent(struct reader *in)
{
    bool is_negative = take_sign(in);
    struct slice digits = reader_digits(in);
    long exponent = 0;

    in->overrun = digits.length == 0 || digits.length > MOST_EXPONENT_DIGITS;
    for (size_t i = 0; !in->overrun && i < digits.length; i++)
        exponent = exponent * 10 + (digits.data[i] - '0');
    return is_negative ? -exponent : exponent;
}

/* SQLite writes an infinite float as Inf. */
static enum decimal_class class_of_word(struct slice word, bool is_negative)
{
    if (slice_equal(word, slice_of_text("Infinity")) || slice_equal(word, slice_of_text("Inf")))
        return is_negative ? DECIMAL_MINUS_INFINITY : DECIMAL_INFINITY;
    return !is_negative && slice_equal(word, slice_of_text("NaN")) ? DECIMAL_NAN
                                                                   : DECIMAL_NO_NUMBER;
}

struct decimal decimal_parse(struct slice text)
{
    struct reader in = reader_of(text);
    struct decimal number = {DECIMAL_FINITE, .is_negative = take_sign(&in), .fraction = {"", 0}};
    struct reader unsigned_part = in;

    number.whole = reader_digits(&in);
    if (reader_skip(&in, "."))
        number.fraction = reader_digits(&in);
    number.scale = number.fraction.length;
    if (reader_skip(&in, "e") || reader_skip(&in, "E"))
        number.exponent = take_exponent(&in);
    if (number.whole.length + number.scale == 0 || in.overrun || reader_has_more(&in))
        return (struct decimal){.class =
                                    class_of_word(reader_rest(&unsigned_part), number.is_negative)};

    while (number.whole.length > 0 && *number.whole.data == '0')
        number.whole = (struct slice){number.whole.data + 1, number.whole.length - 1};
    while (number.fraction.length > 0 && number.fraction.data[number.fraction.length - 1] == '0')
        number.fraction.length--;
    number.is_negative &= number.whole.length + number.fraction.length > 0;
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
