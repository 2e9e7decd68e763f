#include "connectors/mysql/values/address.h"

#include "core/base/digits.h"
#include "core/base/hex.h"

enum {
    LONGEST = 16,
    GROUPS = 8,
};

size_t address_size(enum field_type type)
{
    if (type == FIELD_INET4)
        return 4;
    return type == FIELD_UUID || type == FIELD_INET6 ? LONGEST : 0;
}

static char *write_uuid(char *at, const char *bytes)
{
    static const unsigned char sizes[] = {4, 2, 2, 2, 6};

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); bytes += sizes[i++]) {
        if (i > 0)
            *at++ = '-';
        at = hex_write(at, (struct slice){bytes, sizes[i]});
    }
    return at;
}

static char *write_inet4(char *at, const char *bytes)
{
    for (size_t i = 0; i < 4; i++) {
        if (i > 0)
            *at++ = '.';
        at = digits_write(at, (unsigned char)bytes[i]);
    }
    return at;
}

static char *write_group(char *at, const char *bytes)
{
    char digits[4];
    size_t zeros = 0;

    hex_write(digits, (struct slice){bytes, 2});
    while (zeros + 1 < sizeof digits && digits[zeros] == '0')
        zeros++;
    return mempcpy(at, digits + zeros, sizeof digits - zeros);
}

/* Unlike inet_ntop, the server shortens even a single group of zeros. */
static char *write_inet6(char *at, const char *bytes)
{
    size_t gap = GROUPS;
    size_t gap_length = 0;

    for (size_t i = 0, zeros = 0; i < GROUPS; i++) {
        zeros = bytes[2 * i] == 0 && bytes[2 * i + 1] == 0 ? zeros + 1 : 0;
        if (zeros > gap_length) {
            gap = i + 1 - zeros;
            gap_length = zeros;
        }
    }
    if (gap == 0 && gap_length == 6)
        return write_inet4(stpcpy(at, "::"), bytes + 12);
    if (gap == 0 && gap_length == 5 && memcmp(bytes + 10, "\xff\xff", 2) == 0)
        return write_inet4(stpcpy(at, "::ffff:"), bytes + 12);
    for (size_t i = 0; i < GROUPS; i += i == gap ? gap_length : 1) {
        if (i > 0 && i != gap && i != gap + gap_length)
            *at++ = ':';
        at = i == gap ? stpcpy(at, "::") : write_group(at, bytes + 2 * i);
    }
    return at;
}

char *address_write(char *at, enum field_type type, struct slice bytes)
{
    char whole[LONGEST] = {0};

    memcpy(whole, bytes.data, bytes.length);
    if (type == FIELD_UUID)
        return write_uuid(at, whole);
    return type == FIELD_INET4 ? write_inet4(at, whole) : write_inet6(at, whole);
}
