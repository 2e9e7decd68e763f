/* Writing numbers without printf. Each function returns the end of what it wrote, without a NUL. */
#pragma once

#include "core/base/bytes.h"

enum {
    LONGEST_INTEGER = 20, /* of 64 bits, with its sign */
    /* Room for any number, date, time or address. */
    SHORT_TEXT_MAX = 100
};

static inline uint64_t power_of_ten(unsigned exponent)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,      10000,
                                      100000, 1000000, 10000000, 100000000, 1000000000};

    return powers[exponent];
}

/* Exactly the last `width` digits. */
static inline char *digits_write_padded(char *at, uint64_t number, unsigned width)
{
#define DECADE(tens)                                                                               \
    tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"
    static const char pairs[] = DECADE("0") DECADE("1") DECADE("2") DECADE("3") DECADE("4")
        DECADE("5") DECADE("6") DECADE("7") DECADE("8") DECADE("9");
#undef DECADE
    unsigned left = width;

    for (; left >= 2; left -= 2, number /= 100)
        memcpy(at + left - 2, pairs + 2 * (number % 100), 2);
    if (left > 0)
        *at = (char)('0' + number % 10);
    return at + width;
}

static inline char *digits_write(char *at, uint64_t number)
{
    unsigned width = 1;

    for (uint64_t tens = number / 10, power = 1; power <= tens; power *= 10)
        width++;
    return digits_write_padded(at, number, width);
}

/* `bits` is in two's complement, and `size` bytes wide. */
static inline char *digits_write_signed(char *at, uint64_t bits, size_t size)
{
    uint64_t sign = (uint64_t)1 << (8 * size - 1) % 64;

    if ((bits & sign) == 0)
        return digits_write(at, bits);
    *at++ = '-';
    return digits_write(at, 2 * sign - bits);
}
