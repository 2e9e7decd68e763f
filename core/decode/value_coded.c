/* Values in the codings of Kafka Connect, Debezium and Canal. */
#include "core/decode/value.h"

#include "core/base/digits.h"
#include "core/base/hex.h"
#include "core/base/reading.h"
#include "core/base/real.h"
#include "core/model/decimal.h"

#include <math.h>

/* For PostgreSQL's infinite timestamps, Debezium sends these or the limits of 64 bits. */
#define LATEST_TIMESTAMP INT64_C(9223372036825200000)
#define EARLIEST_TIMESTAMP INT64_C(-9223372036832400000)

enum {
    LONGEST_UNSCALED = 64 << 10,
    LIMB = 1000000000,
    LIMB_DIGITS = 9,
    LONGEST_BIT_STRING = 83886080, /* a greater length says that there is none */
    SECONDS_A_DAY = 86400,
};

static void multiply_and_add(GArray *limbs, unsigned factor, uint64_t carry)
{
    for (guint i = 0; i < limbs->len; i++, carry /= LIMB) {
        carry += (uint64_t)g_array_index(limbs, uint32_t, i) * factor;
        g_array_index(limbs, uint32_t, i) = (uint32_t)(carry % LIMB);
    }
    if (carry > 0)
        g_array_append_vals(limbs, &(uint32_t){(uint32_t)carry}, 1);
}

/* Replaces an integer in two's complement, its highest byte first, with its digits. */
static void spell_integer(GString *text)
{
    bool is_negative = (*text->str & 0x80) != 0;
    g_autoptr(GArray) limbs = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (size_t i = 0; i < text->len; i++)
        multiply_and_add(limbs, 256, (uint8_t)(is_negative ? ~text->str[i] : text->str[i]));
    multiply_and_add(limbs, 1, is_negative);
    g_string_assign(text, is_negative ? "-0" : "0");
    for (guint i = limbs->len; i-- > 0;)
        bytes_done(text, digits_write_padded(bytes_room(text, LIMB_DIGITS),
                                             g_array_index(limbs, uint32_t, i), LIMB_DIGITS));
}

/* With decimal.format = NUMERIC, Kafka Connect writes a number. */
static bool read_unscaled(const struct json_node *value, int64_t scale, GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (value->kind == NODE_NUMBER)
        return value_read_decimal(value->text, 0, out);
    if (!value_read_base64(value->text, text) || text->len == 0 || text->len > LONGEST_UNSCALED ||
        scale != (int32_t)scale)
        return false;
    spell_integer(text);
    return value_read_decimal(slice_of(text), -scale, out);
}

static bool read_float(unsigned bits, struct slice text, GString *out)
{
    enum decimal_class class = decimal_parse(text).class;

    if (class != DECIMAL_FINITE)
        return value_read_decimal(text, 0, out);

    double number = bits == 32 ? real_read_float(text) : real_read_double(text);
    char *at = bytes_room(out, SHORT_TEXT_MAX);
    bytes_done(out,
               bits == 32 ? real_write_float(at, (float)number) : real_write_double(at, number));
    return isfinite(number);
}

static bool read_bits(const struct record_field *field, const struct json_node *value, GString *out)
{
    g_autoptr(GString) bytes = g_string_new(NULL);

    if (value->kind != NODE_STRING || !value_read_base64(value->text, bytes))
        return false;

    struct reader in = reader_of(slice_without_trailing(slice_of(bytes), '\0'));
    size_t size = (size_t)(in.end - in.at);
    if (field->type.kind != STANDARD_TEXT) {
        bytes_done(out,
                   digits_write(bytes_room(out, LONGEST_INTEGER), reader_little_endian(&in, size)));
        return size <= sizeof(uint64_t);
    }

    size_t used = size > 0 ? 8 * (size - 1) + g_bit_storage((uint8_t)in.end[-1]) : 0;
    size_t width =
        field->unit > 0 && field->unit <= LONGEST_BIT_STRING ? (size_t)field->unit : used;
    for (size_t i = width; i-- > 0;)
        bytes_put_byte(out, i < used && (in.at[i / 8] >> i % 8 & 1) ? '1' : '0');
    return used <= width;
}

/* As MySQL has it: four bytes of SRID, and then the WKB. */
static bool read_geometry(const struct json_node *value, GString *out)
{
    const struct json_node *wkb = node_get(value, "wkb");
    g_autoptr(GString) bytes = g_string_new(NULL);
    int64_t srid;

    node_to_integer(node_get(value, "srid"), &srid);
    bytes_put(bytes, &(uint32_t){GUINT32_TO_LE((uint32_t)srid)}, sizeof(uint32_t));
    if (wkb->kind != NODE_STRING || !value_read_base64(wkb->text, bytes))
        return false;
    bytes_put_literal(out, "\\x");
    hex_put(out, slice_of(bytes));
    return true;
}

static bool read_latin1(const struct json_node *value, GString *out)
{
    const char *end = value->text.data + value->text.length;

    bytes_put_literal(out, "\\x");
    for (const char *at = value->text.data; at < end; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character > UINT8_MAX)
            return false;
        hex_put(out, (struct slice){&(char){(char)character}, 1});
    }
    return value->kind == NODE_STRING;
}

static bool read_labels(const struct record_field *field, int64_t number, GString *out)
{
    guint count = g_strv_length(field->labels);
    uint64_t mask = (uint64_t)number;

    if (field->coding == CODING_LABEL) {
        g_string_append(out, number > 0 && number <= count ? field->labels[number - 1] : "");
        return number >= 0 && number <= count;
    }
    for (guint i = 0; i < count && mask != 0; i++, mask >>= 1) {
        if (mask & 1)
            g_string_append(g_string_append(out, field->labels[i]), mask > 1 ? "," : "");
    }
    return mask == 0;
}

static bool read_count(const struct record_field *field, enum value_type type, int64_t count,
                       GString *out)
{
    switch (field->coding) {
    case CODING_DAYS:
        return count == (int32_t)count && value_read_epoch(type, count * SECONDS_A_DAY, 0, out);
    case CODING_CLOCK:
        value_put_clock(count, field->unit, out);
        return true;
    case CODING_EPOCH:
        if (count < LATEST_TIMESTAMP && count > EARLIEST_TIMESTAMP)
            return value_read_epoch(type, count, field->unit, out);
        g_string_append(out, count > 0 ? "infinity" : "-infinity");
        return true;
    default:
        return read_labels(field, count, out);
    }
}

static bool read_span(const struct json_node *value, GString *out)
{
    size_t start = out->len;

    bytes_put_literal(out, "PT");
    if (value->kind != NODE_NUMBER || !value_read_decimal(value->text, -UNIT_MICRO, out))
        return false;
    if (memchr(out->str + start, '.', out->len - start) != NULL)
        g_string_truncate(
            out, slice_without_trailing(slice_without_trailing(slice_of(out), '0'), '.').length);
    bytes_put_byte(out, 'S');
    return true;
}

bool value_read_coded(const struct record_field *field, const struct extent *extent,
                      const struct json_node *value, GString *out)
{
    int64_t number;

    switch (field->coding) {
    case CODING_PLAIN:
        return extent->type == TYPE_FLOAT ? read_float(extent->bits, value->text, out)
                                          : value_read_plain(extent->type, value, out);
    case CODING_UNSCALED:
        return read_unscaled(value, field->unit, out);
    case CODING_SCALED:
        return node_to_integer(node_get(value, "scale"), &number) &&
               read_unscaled(node_get(value, "value"), number, out);
    case CODING_SPAN:
        return read_span(value, out);
    case CODING_ZULU:
        return value_read_moment(extent->type, slice_without_trailing(value->text, 'Z'), out);
    case CODING_BITS:
        return read_bits(field, value, out);
    case CODING_GEOMETRY:
        return read_geometry(value, out);
    case CODING_LATIN1:
        return read_latin1(value, out);
    default:
        return node_to_integer(value, &number) ? read_count(field, extent->type, number, out)
                                               : value_read_plain(extent->type, value, out);
    }
}
