/* The digits on either side of the point are in big-endian groups of nine, with a shorter group at
 * the outer end. A negative number has all bits inverted, and then the first bit is, in any case.
 */
#include "connectors/mysql/values/decimal.h"

#include "core/base/digits.h"

enum {
    GROUP_DIGITS = 9,
    /* More than a column may have: a computed number in a JSON document can be this long. */
    MOST_DIGITS = 9 * GROUP_DIGITS,
};

struct groups {
    struct reader *in;
    bool is_negative;
    bool has_started;
    bool has_nonzero;
};

bool packed_decimal_is_possible(unsigned precision, unsigned scale)
{
    return precision > 0 && precision <= MOST_DIGITS && scale <= precision;
}

static char *write_group(char *at, struct groups *groups, unsigned digits)
{
    static const unsigned char sizes[GROUP_DIGITS + 1] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

    if (digits == 0)
        return at;
    uint64_t top_bit = (uint64_t)1 << (8 * sizes[digits] - 1);
    uint64_t number = reader_big_endian(groups->in, sizes[digits]);
    if (!groups->has_started) {
        groups->has_started = true;
        groups->is_negative = (number & top_bit) == 0;
        number ^= top_bit;
    }
    if (groups->is_negative)
        number ^= 2 * top_bit - 1;
    groups->in->overrun |= number >= power_of_ten(digits);
    groups->has_nonzero |= number != 0;
    return digits_write_padded(at, number, digits);
}

char *packed_decimal_write(char *at, struct reader *in, unsigned precision, unsigned scale)
{
    struct groups groups = {.in = in};
    char text[SHORT_TEXT_MAX] = "0";
    const char *first = text;
    char *end = write_group(text + 1, &groups, (precision - scale) % GROUP_DIGITS);

    for (unsigned i = 0; i < (precision - scale) / GROUP_DIGITS; i++)
        end = write_group(end, &groups, GROUP_DIGITS);
    while (first + 1 < end && *first == '0')
        first++;
    if (scale > 0)
        *end++ = '.';
    for (unsigned i = 0; i < scale / GROUP_DIGITS; i++)
        end = write_group(end, &groups, GROUP_DIGITS);
    end = write_group(end, &groups, scale % GROUP_DIGITS);

    if (groups.is_negative && groups.has_nonzero)
        *at++ = '-';
    return mempcpy(at, first, (size_t)(end - first));
}
