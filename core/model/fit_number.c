/* Whether one number fits. Exact numbers are judged by their digits, and never through a float. */
#include "core/model/fit_parts.h"

#include "core/base/reading.h"
#include "core/base/real.h"
#include "core/model/decimal.h"

enum {
    EXACT_POWER = 22,     /* the highest of ten that a float holds */
    PADDABLE_DIGITS = 11, /* that stay exact in a float when zeros fill them up to 18 */
};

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

static bool is_spared_integer(const struct extent *target, const struct decimal *digits)
{
    return target->bits > 0 && digits->fraction.length == 0 &&
           is_at_most(digits->whole, extent_limit(target, digits->is_negative));
}

static bool is_short(const struct decimal *digits)
{
    if (digits->whole.length > 0)
        return digits->whole.length + digits->fraction.length <= FLOAT_DIGITS;
    return slice_without_leading(digits->fraction, '0').length <= FLOAT_DIGITS &&
           digits->fraction.length <= FLOAT_EXPONENT;
}

/* The places before the point that the number reaches, which is negative for 0.01. */
static int64_t highest_place(const struct decimal *digits)
{
    if (digits->whole.length > 0)
        return (int64_t)digits->whole.length;
    return (int64_t)slice_without_leading(digits->fraction, '0').length -
           (int64_t)digits->fraction.length;
}

/* The places after the point that the number needs, which is negative for 100. */
static int64_t lowest_place(const struct decimal *digits)
{
    if (digits->fraction.length > 0)
        return (int64_t)digits->fraction.length;
    return (int64_t)slice_without_trailing(digits->whole, '0').length -
           (int64_t)digits->whole.length;
}

static enum misfit misfit_of_word(unsigned lacks, struct slice text)
{
    if (decimal_parse(text).class == DECIMAL_NAN)
        return lacks & LACKS_NAN ? MISFIT_NAN : FITS;
    return lacks & LACKS_INFINITY ? MISFIT_INFINITY : FITS;
}

enum misfit misfit_of_exact(const struct extent *target, struct slice text)
{
    struct decimal digits = decimal_parse(text);

    if (digits.class != DECIMAL_FINITE || digits.has_exponent)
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
    if (slice_equal(text, slice_of_text("-0")))
        return target->lacks & LACKS_NEGATIVE_ZERO ? MISFIT_NEGATIVE_ZERO : FITS;
    if (target->is_unsigned && decimal_parse(text).is_negative)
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

bool misfit_is_numeric_text(const struct extent *target, struct slice text)
{
    struct reader rest = reader_of(text);

    skip_spaces(&rest);

    struct decimal digits = decimal_take(&rest);
    skip_spaces(&rest);
    if (digits.class != DECIMAL_FINITE || reader_has_more(&rest))
        return false;

    bool is_plain = slice_equal(text, slice_of_text("0")) ||
                    text.length == digits.is_negative + digits.whole.length;
    return !is_plain || !is_spared_integer(target, &digits);
}

/* MySQL's parser gathers the digits in a float and scales that by a power of ten, so it finds the
 * nearest float only where both are exact. */
bool misfit_is_long_json_number(struct slice text)
{
    struct reader in = reader_of(text);
    struct decimal digits = decimal_take(&in);
    struct extent integer = {TYPE_INTEGER, .bits = 64, .is_unsigned = !digits.is_negative};

    if (!digits.has_point && !digits.has_exponent)
        return !is_spared_integer(&integer, &digits);

    int64_t places = (int64_t)digits.scale;
    int64_t zeros = places - (int64_t)digits.fraction.length;
    int64_t count = highest_place(&digits) + (int64_t)digits.fraction.length;
    return (count + zeros > FLOAT_DIGITS && count > PADDABLE_DIGITS) ||
           digits.exponent > EXACT_POWER || digits.exponent - places < -EXACT_POWER;
}
