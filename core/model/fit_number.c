/* Whether one number fits. Exact numbers are judged by their digits, and never through a float. */
#include "core/model/fit_parts.h"

#include "core/base/real.h"

enum {
    EXACT_POWER = 22,     /* the highest of ten that a float holds */
    PADDABLE_DIGITS = 11, /* that stay exact in a float when zeros fill them up to 18 */
};

/* Without the zeros that say nothing. */
struct digits {
    bool is_negative;
    struct slice whole;
    struct slice fraction;
    struct slice rest; /* what follows the digits */
};

static struct slice take_digits(struct reader *text)
{
    const char *start = text->at;

    while (text->at < text->end && g_ascii_isdigit(*text->at))
        text->at++;
    return (struct slice){start, (size_t)(text->at - start)};
}

static bool take_any(struct reader *text, char one, char other)
{
    bool is_there = reader_has_more(text) && (*text->at == one || *text->at == other);

    text->at += is_there;
    return is_there;
}

static struct slice without_leading_zeros(struct slice digits)
{
    while (digits.length > 0 && *digits.data == '0')
        digits = (struct slice){digits.data + 1, digits.length - 1};
    return digits;
}

static struct slice without_trailing_zeros(struct slice digits)
{
    while (digits.length > 0 && digits.data[digits.length - 1] == '0')
        digits.length--;
    return digits;
}

static struct digits digits_of(struct slice text)
{
    struct reader rest = reader_of(text);
    struct digits digits = {take_any(&rest, '-', '-'), .fraction = {"", 0}};

    digits.whole = without_leading_zeros(take_digits(&rest));
    if (take_any(&rest, '.', '.'))
        digits.fraction = without_trailing_zeros(take_digits(&rest));
    digits.rest = reader_rest(&rest);
    digits.is_negative &= digits.whole.length + digits.fraction.length > 0;
    return digits;
}

static bool is_at_most(struct slice digits, uint64_t limit)
{
    uint64_t number = 0;

    for (size_t i = 0; i < digits.length; i++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, (uint64_t)(digits.data[i] - '0'), &number))
            return false;
    }
    return number <= limit;
}

static bool is_spared_integer(const struct extent *target, const struct digits *digits)
{
    return target->bits > 0 && digits->fraction.length == 0 &&
           is_at_most(digits->whole, extent_limit(target, digits->is_negative));
}

static bool is_short(const struct digits *digits)
{
    if (digits->whole.length > 0)
        return digits->whole.length + digits->fraction.length <= FLOAT_DIGITS;
    return without_leading_zeros(digits->fraction).length <= FLOAT_DIGITS &&
           digits->fraction.length <= FLOAT_EXPONENT;
}

/* The places before the point that the number reaches, which is negative for 0.01. */
static int64_t highest_place(const struct digits *digits)
{
    if (digits->whole.length > 0)
        return (int64_t)digits->whole.length;
    return (int64_t)without_leading_zeros(digits->fraction).length -
           (int64_t)digits->fraction.length;
}

/* The places after the point that the number needs, which is negative for 100. */
static int64_t lowest_place(const struct digits *digits)
{
    if (digits->fraction.length > 0)
        return (int64_t)digits->fraction.length;
    return (int64_t)without_trailing_zeros(digits->whole).length - (int64_t)digits->whole.length;
}

static enum misfit misfit_of_word(unsigned lacks, struct slice text)
{
    if (text.data[text.length - 1] == 'N')
        return lacks & LACKS_NAN ? MISFIT_NAN : FITS;
    return lacks & LACKS_INFINITY ? MISFIT_INFINITY : FITS;
}

enum misfit misfit_of_exact(const struct extent *target, struct slice text)
{
    struct digits digits = digits_of(text);

    if (digits.rest.length > 0)
        return misfit_of_word(target->type == TYPE_DECIMAL ? target->lacks : ~0U, text);
    if (digits.whole.length + digits.fraction.length == 0)
        return FITS;
    if (digits.is_negative && target->is_unsigned)
        return MISFIT_RANGE;
    if (target->type != TYPE_DECIMAL) {
        if ((target->type == TYPE_BOOLEAN || target->bits > 0) &&
            !is_at_most(digits.whole, extent_limit(target, digits.is_negative)))
            return MISFIT_RANGE;
        return digits.fraction.length > 0 ? MISFIT_SCALE : FITS;
    }
    if (target->digits > 0 && highest_place(&digits) > (int64_t)target->digits - target->scale)
        return MISFIT_RANGE;
    if (target->has_scale && lowest_place(&digits) > target->scale)
        return MISFIT_SCALE;
    if ((target->lacks & LACKS_LONG_NUMBERS) && !is_short(&digits) &&
        !is_spared_integer(target, &digits))
        return MISFIT_PRECISION;
    return FITS;
}

enum misfit misfit_of_float(const struct extent *source, const struct extent *target,
                            struct slice text)
{
    if (text.length > 0 && !g_ascii_isdigit(text.data[text.length - 1]))
        return misfit_of_word(target->lacks, text);
    if (target->is_unsigned && digits_of(text).is_negative)
        return MISFIT_RANGE;
    if (extent_bits(target) == 64 || extent_bits(source) == 32)
        return FITS;

    double number = real_read_double(text);
    return ABS(number) <= G_MAXFLOAT && (float)number == number ? FITS : MISFIT_PRECISION;
}

static void skip_spaces(struct reader *text)
{
    while (reader_has_more(text) && (g_ascii_isspace(*text->at) || *text->at == '\v'))
        text->at++;
}

static bool looks_like_number(struct slice text)
{
    struct reader rest = reader_of(text);

    skip_spaces(&rest);
    take_any(&rest, '-', '+');
    size_t count = take_digits(&rest).length;
    if (take_any(&rest, '.', '.'))
        count += take_digits(&rest).length;
    if (take_any(&rest, 'e', 'E')) {
        take_any(&rest, '-', '+');
        if (take_digits(&rest).length == 0)
            return false;
    }
    skip_spaces(&rest);
    return count > 0 && !reader_has_more(&rest);
}

bool misfit_is_numeric_text(const struct extent *target, struct slice text)
{
    if (!looks_like_number(text))
        return false;

    struct digits digits = digits_of(text);
    bool is_plain = slice_equal(text, slice_of_text("0")) ||
                    text.length == digits.is_negative + digits.whole.length;
    return !is_plain || !is_spared_integer(target, &digits);
}

/* Large ones all count as the same. */
static int64_t take_exponent(struct reader *text)
{
    int64_t exponent = 0;

    if (!take_any(text, 'e', 'E'))
        return 0;

    bool is_negative = reader_has_more(text) && *text->at == '-';
    take_any(text, '-', '+');
    for (struct reader digits = reader_of(take_digits(text)); reader_has_more(&digits); digits.at++)
        exponent = MIN(exponent * 10 + (*digits.at - '0'), INT32_MAX);
    return is_negative ? -exponent : exponent;
}

/* MySQL's parser gathers the digits in a float and scales that by a power of ten, so it finds the
 * nearest float only where both are exact. */
bool misfit_is_long_json_number(struct slice text)
{
    struct digits digits = digits_of(text);
    struct extent integer = {TYPE_INTEGER, .bits = 64, .is_unsigned = !digits.is_negative};
    const char *point = memchr(text.data, '.', text.length);

    if (point == NULL && digits.rest.length == 0)
        return !is_spared_integer(&integer, &digits);

    struct reader rest = reader_of(digits.rest);
    int64_t exponent = take_exponent(&rest);
    int64_t places = point != NULL ? digits.rest.data - point - 1 : 0;
    int64_t zeros = places - (int64_t)digits.fraction.length;
    int64_t count = highest_place(&digits) + (int64_t)digits.fraction.length;
    return (count + zeros > FLOAT_DIGITS && count > PADDABLE_DIGITS) || exponent > EXACT_POWER ||
           exponent - places < -EXACT_POWER;
}
