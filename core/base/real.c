/* The digits are found by Raffaello Giulietti's Schubfach method: scaled by the right power of ten,
 * the interval that rounds to a number holds at least one integer and at most one multiple of ten.
 */
#include "core/base/real.h"

#include "core/base/digits.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

typedef unsigned __int128 uint128;

enum {
    LEAST_POWER = -292,
    GREATEST_POWER = 324,
    LIMBS = 32,
    USUAL_TEXT_SIZE = 128,
};

/* The leading 128 bits of each power of ten, rounded up. */
static uint128 powers[GREATEST_POWER - LEAST_POWER + 1];

/* The number is 0.DIGITS times ten to the `point`. */
struct shortest {
    char digits[20];
    int count;
    int point;
};

/* Sets `has_more` if the bits after them are not all zero. */
static uint128 leading_bits(const uint32_t limbs[LIMBS], bool *has_more)
{
    uint128 bits = 0;

    for (unsigned place = 32 * LIMBS; place-- > 0;) {
        unsigned bit = limbs[place / 32] >> place % 32 & 1;
        if (bits >> 127 == 0)
            bits = bits << 1 | bit;
        else
            *has_more |= bit;
    }
    return bits;
}

/* Powers of five have the same leading bits as those of ten. */
static void compute_powers(void)
{
    uint32_t growing[LIMBS] = {[4] = 1};
    uint32_t shrinking[LIMBS] = {[LIMBS - 1] = 1};

    for (int power = 0; power <= GREATEST_POWER; power++) {
        bool has_more = false;
        uint128 bits = leading_bits(growing, &has_more);
        powers[power - LEAST_POWER] = bits + has_more;
        for (uint64_t i = 0, carry = 0; i < LIMBS; i++, carry >>= 32) {
            carry += (uint64_t)growing[i] * 5;
            growing[i] = (uint32_t)carry;
        }
    }
    for (int power = -1; power >= LEAST_POWER; power--) {
        bool has_more = true;
        for (uint64_t i = LIMBS, rest = 0; i-- > 0; rest %= 5) {
            rest = rest << 32 | shrinking[i];
            shrinking[i] = (uint32_t)(rest / 5);
        }
        powers[power - LEAST_POWER] = leading_bits(shrinking, &has_more) + 1;
    }
}

/* The product's whole part, made odd if there is a fraction, so that comparisons stay exact. */
static uint64_t scale(uint128 power, uint64_t number)
{
    uint128 product = (power >> 64) * number + ((uint128)(uint64_t)power * number >> 64);

    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* Chooses an integer from `low` to `high`: a multiple of ten if there is one, else the nearest to
 * `exact`. The three are in quarters. */
static uint64_t choose(uint64_t low, uint64_t exact, uint64_t high)
{
    uint64_t below = exact / 4;
    uint64_t ten_below = below - below % 10;

    if (below >= 10 && low <= 4 * ten_below)
        return ten_below;
    if (below >= 10 && 4 * (ten_below + 10) <= high)
        return ten_below + 10;
    if (low > 4 * below || 4 * (below + 1) > high)
        return below + (low > 4 * below);
    return below + (exact % 4 + below % 2 > 2);
}

/* For `mantissa` times two to the `exponent`. At a power of two, the next lower number is only half
 * as far away as the next higher one. */
static struct shortest find_digits(uint64_t mantissa, int exponent, bool is_lopsided)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* These are log10(2), log10(4/3) and log2(10), in fixed point. */
    int tens = (exponent * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
    int shift = exponent + (-tens * 1741647 >> 19) + 1;
    bool ends_are_out = mantissa % 2 != 0;
    struct shortest found;

    (void)pthread_once(&once, compute_powers);
    uint128 power = powers[-tens - LEAST_POWER];
    uint64_t digits = choose(scale(power, (4 * mantissa - 2 + is_lopsided) << shift) + ends_are_out,
                             scale(power, 4 * mantissa << shift),
                             scale(power, (4 * mantissa + 2) << shift) - ends_are_out);
    for (; digits % 10 == 0; digits /= 10)
        tens++;
    found.count = (int)(digits_write(found.digits, digits) - found.digits);
    found.point = found.count + tens;
    return found;
}

/* The number is finite. Its type has `bits` of mantissa, and normal numbers from half of two to the
 * `least_exponent` on. */
static struct shortest shorten(double number, int bits, int least_exponent)
{
    int exponent;
    double fraction = frexp(fabs(number), &exponent);

    if (fraction == 0)
        return (struct shortest){"0", 1, 1};
    int unit = MAX(exponent, least_exponent) - bits;
    return find_digits((uint64_t)ldexp(fraction, exponent - unit), unit,
                       fraction == 0.5 && exponent > least_exponent);
}

static char *write_plain(char *at, const struct shortest *number)
{
    if (number->point <= 0)
        *at++ = '0';
    for (int i = MIN(number->point, 0); i < MAX(number->count, number->point); i++) {
        if (i == number->point)
            *at++ = '.';
        *at++ = (char)(i >= 0 && i < number->count ? number->digits[i] : '0');
    }
    return at;
}

static char *write_scientific(char *at, struct shortest number, bool is_padded)
{
    int exponent = number.point - 1;

    number.point = 1;
    at = write_plain(at, &number);
    *at++ = 'e';
    if (exponent < 0 || is_padded)
        *at++ = exponent < 0 ? '-' : '+';
    if (is_padded && ABS(exponent) < 10)
        *at++ = '0';
    return digits_write(at, (uint64_t)ABS(exponent));
}

static char *write_canonical(char *at, double number, int bits, int least_exponent,
                             int plain_digits)
{
    if (isnan(number))
        return stpcpy(at, "NaN");
    if (signbit(number))
        *at++ = '-';
    if (isinf(number))
        return stpcpy(at, "Infinity");

    struct shortest found = shorten(number, bits, least_exponent);
    if (found.point > -4 && found.point <= plain_digits)
        return write_plain(at, &found);
    return write_scientific(at, found, true);
}

char *real_write_float(char *at, float number)
{
    return write_canonical(at, number, FLT_MANT_DIG, FLT_MIN_EXP, FLT_DIG);
}

char *real_write_double(char *at, double number)
{
    return write_canonical(at, number, DBL_MANT_DIG, DBL_MIN_EXP, DBL_DIG);
}

char *real_write_json(char *at, double number)
{
    struct shortest found = shorten(number, DBL_MANT_DIG, DBL_MIN_EXP);
    bool is_whole = found.count <= found.point;

    if (signbit(number))
        *at++ = '-';
    if (found.point <= -DBL_DIG || (found.point > DBL_DIG && is_whole))
        return write_scientific(at, found, false);
    at = write_plain(at, &found);
    return is_whole ? stpcpy(at, ".0") : at;
}

/* A float is read as such, since rounding twice could miss the nearest. */
static double read_text(struct slice text, bool is_float)
{
    char usual[USUAL_TEXT_SIZE];
    g_autofree char *large = text.length >= sizeof usual ? g_malloc(text.length + 1) : NULL;
    char *copy = large != NULL ? large : usual;

    *(char *)mempcpy(copy, text.data, text.length) = '\0';
    return is_float ? strtof(copy, NULL) : g_ascii_strtod(copy, NULL);
}

float real_read_float(struct slice text)
{
    return (float)read_text(text, true);
}

double real_read_double(struct slice text)
{
    return read_text(text, false);
}
