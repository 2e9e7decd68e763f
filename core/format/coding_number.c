/* Debezium's integers, decimals and bits. */
#include "core/format/coding.h"

#include "core/base/digits.h"
#include "core/base/json.h"
#include "core/model/decimal.h"

enum {
    DIGITS_AT_ONCE = 9
};

bool put_digits(const struct stencil_field *field G_GNUC_UNUSED, struct slice text, GString *out)
{
    bytes_put_slice(out, text);
    return true;
}

/* Of an unsigned integer. */
bool put_int64(const struct stencil_field *field, struct slice text, GString *out)
{
    return decimal_compare(text, slice_of_text("9223372036854775807")) <= 0 &&
           put_digits(field, text, out);
}

/* `number` is a magnitude of 32-bit words, the lowest first. */
static void multiply_add(GString *number, uint64_t factor, uint64_t carry)
{
    for (size_t at = 0; at < number->len; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, number->str + at, sizeof word);
        carry += GUINT32_FROM_LE(word) * factor;
        word = GUINT32_TO_LE((uint32_t)carry);
        memcpy(number->str + at, &word, sizeof word);
        carry >>= 32;
    }
    if (carry > 0)
        bytes_put(number, &(uint32_t){GUINT32_TO_LE((uint32_t)carry)}, sizeof(uint32_t));
}

/* Reads the digits as one integer, whatever stands between them, and then `zeros` more. */
static void read_magnitude(struct slice text, size_t zeros, GString *number)
{
    uint64_t part = 0;
    unsigned digits = 0;

    g_string_truncate(number, 0);
    for (size_t i = 0; i < text.length + zeros; i++) {
        if (i < text.length && !g_ascii_isdigit(text.data[i]))
            continue;
        part = part * 10 + (i < text.length ? (uint64_t)(text.data[i] - '0') : 0);
        if (++digits == DIGITS_AT_ONCE) {
            multiply_add(number, power_of_ten(digits), part);
            part = digits = 0;
        }
    }
    multiply_add(number, power_of_ten(digits), part);
}

/* From a magnitude to the shortest two's complement, the highest byte first. */
static void make_signed(GString *number, bool is_negative)
{
    bytes_put_byte(number, 0);

    unsigned char *bytes = (unsigned char *)number->str;
    for (unsigned i = 0, carry = 1; is_negative && i < number->len; i++, carry >>= 8) {
        carry += bytes[i] ^ 0xffU;
        bytes[i] = (unsigned char)carry;
    }
    while (number->len > 1 && bytes[number->len - 1] == (bytes[number->len - 2] < 0x80 ? 0 : 0xff))
        number->len--;
    for (size_t low = 0, high = number->len - 1; low < high; low++, high--) {
        unsigned char byte = bytes[low];
        bytes[low] = bytes[high];
        bytes[high] = byte;
    }
}

static size_t scale_of(struct slice text)
{
    const char *point = memchr(text.data, '.', text.length);

    return point != NULL ? (size_t)(text.data + text.length - point - 1) : 0;
}

/* Of a decimal or of money. */
static bool put_unscaled(const struct stencil_field *field, struct slice text, size_t scale,
                         GString *out)
{
    GString *number = field->style->scratch;
    size_t written = scale_of(text);

    if (text.length == 0 || !g_ascii_isdigit(text.data[text.length - 1]) || written > scale)
        return false;
    read_magnitude(text, scale - written, number);
    make_signed(number, text.data[0] == '-');
    json_put_base64(out, slice_of(number));
    return true;
}

bool put_decimal(const struct stencil_field *field, struct slice text, GString *out)
{
    return put_unscaled(field, text, (size_t)field->extent.scale, out);
}

bool put_variable_decimal(const struct stencil_field *field, struct slice text, GString *out)
{
    bytes_put_literal(out, "{\"scale\":");
    json_put_number(out, scale_of(text));
    bytes_put_literal(out, ",\"value\":");

    bool is_finite = put_unscaled(field, text, scale_of(text), out);
    bytes_put_byte(out, '}');
    return is_finite;
}

bool put_bit(const struct stencil_field *field G_GNUC_UNUSED, struct slice text, GString *out)
{
    g_string_append(out, slice_equal(text, slice_of_text("1")) ? "true" : "false");
    return true;
}

/* The lowest byte first, and as many as the column has. */
bool put_bits(const struct stencil_field *field, struct slice text, GString *out)
{
    GString *number = field->style->scratch;

    read_magnitude(text, 0, number);
    bytes_put(number, &(uint64_t){0}, sizeof(uint64_t));
    json_put_base64(out, (struct slice){number->str, MIN((field->nature.bits + 7) / 8, 8)});
    return true;
}

/* The lowest byte first, up to the highest bit that is set. */
bool put_bit_string(const struct stencil_field *field, struct slice text, GString *out)
{
    GString *bytes = g_string_truncate(field->style->scratch, 0);

    for (size_t bit = 0; bit < text.length; bit++) {
        if (text.data[text.length - 1 - bit] != '1')
            continue;
        while (bytes->len <= bit / 8)
            bytes_put_byte(bytes, 0);
        bytes->str[bit / 8] = (char)(bytes->str[bit / 8] | 1 << bit % 8);
    }
    json_put_base64(out, slice_of(bytes));
    return true;
}
