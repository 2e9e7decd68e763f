/* An object or an array has its count and size, an entry for each key, an entry for each value, and
 * then the keys and values that the entries point at. A small value stands in its entry. */
#include "connectors/mysql/values/json_binary.h"

#include "connectors/mysql/values/decimal.h"
#include "connectors/mysql/values/table_map.h"
#include "connectors/mysql/values/temporal.h"
#include "core/base/digits.h"
#include "core/base/json.h"
#include "core/base/real.h"

#include <math.h>

enum part_type {
    SMALL_OBJECT = 0,
    LARGE_OBJECT = 1,
    SMALL_ARRAY = 2,
    LARGE_ARRAY = 3,
    LITERAL = 4,
    SIGNED_16 = 5,
    UNSIGNED_16 = 6,
    SIGNED_32 = 7,
    UNSIGNED_32 = 8,
    SIGNED_64 = 9,
    UNSIGNED_64 = 10,
    DOUBLE = 11,
    STRING = 12,
    OPAQUE = 15, /* a value of an SQL type */
};

enum {
    KEY_LENGTH_SIZE = 2
};

struct json_part json_part_of(struct slice document)
{
    struct reader in = reader_of(document);
    unsigned type = reader_byte(&in);

    return in.overrun ? (struct json_part){LITERAL, {"", 1}}
                      : (struct json_part){type, reader_rest(&in)};
}

static size_t key_entry_size(const struct json_members *members)
{
    return members->is_object ? members->word + KEY_LENGTH_SIZE : 0;
}

static size_t value_entry_size(const struct json_members *members)
{
    return 1 + members->word;
}

bool json_part_open(struct json_part part, struct json_members *members)
{
    struct reader in = reader_of(part.bytes);

    members->is_object = part.type == SMALL_OBJECT || part.type == LARGE_OBJECT;
    members->word = part.type == SMALL_OBJECT || part.type == SMALL_ARRAY ? 2 : 4;
    members->count = reader_little_endian(&in, members->word);
    members->bytes = (struct slice){part.bytes.data, reader_little_endian(&in, members->word)};
    return part.type <= LARGE_ARRAY && !in.overrun && members->bytes.length <= part.bytes.length &&
           members->count * (key_entry_size(members) + value_entry_size(members)) <=
               members->bytes.length;
}

static struct reader reader_from(const struct json_members *members, uint64_t offset)
{
    struct reader in = reader_of(members->bytes);

    reader_take(&in, offset);
    return in;
}

static bool get_key(const struct json_members *members, size_t place, struct slice *key)
{
    struct reader entry = reader_from(members, 2 * members->word + place * key_entry_size(members));
    struct reader text = reader_from(members, reader_little_endian(&entry, members->word));

    *key = reader_take(&text, reader_little_endian(&entry, KEY_LENGTH_SIZE));
    return !entry.overrun && !text.overrun;
}

/* Of a literal or a number; else 0. */
static size_t fixed_size(unsigned type)
{
    static const unsigned char sizes[] = {
        [LITERAL] = 1,     [SIGNED_16] = 2, [UNSIGNED_16] = 2, [SIGNED_32] = 4,
        [UNSIGNED_32] = 4, [SIGNED_64] = 8, [UNSIGNED_64] = 8, [DOUBLE] = 8,
    };

    return type < G_N_ELEMENTS(sizes) ? sizes[type] : 0;
}

bool json_members_get(const struct json_members *members, size_t place, struct slice *key,
                      struct json_part *value)
{
    struct reader in =
        reader_from(members, 2 * members->word + members->count * key_entry_size(members) +
                                 place * value_entry_size(members));

    value->type = reader_byte(&in);
    size_t size = fixed_size(value->type);
    if (size == 0 || size > members->word) {
        uint64_t offset = reader_little_endian(&in, members->word);
        in = in.overrun ? in : reader_from(members, offset);
    }
    value->bytes = reader_rest(&in);
    *key = (struct slice){"", 0};
    return !in.overrun && (!members->is_object || get_key(members, place, key));
}

static bool spend(struct json_printer *printer, size_t size)
{
    if (size > printer->budget)
        return false;
    printer->budget -= size;
    return true;
}

static void print_decimal(GString *out, struct reader *in)
{
    unsigned precision = reader_byte(in);
    unsigned scale = reader_byte(in);

    if (packed_decimal_is_possible(precision, scale))
        bytes_done(out,
                   packed_decimal_write(bytes_room(out, SHORT_TEXT_MAX), in, precision, scale));
    else
        in->overrun = true;
}

static void print_moment(GString *out, struct reader *in, enum field_type type)
{
    struct moment moment = moment_take_packed(in, type);
    char text[SHORT_TEXT_MAX];

    json_put_string(
        out, (struct slice){text, (size_t)(moment_write_in_full(text, &moment, type) - text)});
}

static void print_base64(GString *out, struct reader *in, unsigned type)
{
    const size_t bytes_per_line = 57;

    bytes_put_literal(out, "\"base64:type");
    json_put_number(out, type);
    bytes_put_byte(out, ':');
    while (reader_has_more(in)) {
        struct slice line = reader_take(in, MIN(bytes_per_line, (size_t)(in->end - in->at)));
        char *at = bytes_room(out, 2 * bytes_per_line);
        int state = 0;
        int saved = 0;
        at +=
            g_base64_encode_step((const guchar *)line.data, line.length, FALSE, at, &state, &saved);
        at += g_base64_encode_close(FALSE, at, &state, &saved);
        bytes_done(out, reader_has_more(in) ? stpcpy(at, "\\n") : at);
    }
    bytes_put_byte(out, '"');
}

static bool print_opaque(struct json_printer *printer, struct reader *in)
{
    unsigned type = reader_byte(in);
    struct slice bytes = reader_counted(in);
    struct reader value = reader_of(bytes);

    if (type == LOGGED_DECIMAL)
        print_decimal(printer->out, &value);
    else if (type == LOGGED_DATE)
        print_moment(printer->out, &value, FIELD_DATE);
    else if (type == LOGGED_OLD_TIME)
        print_moment(printer->out, &value, FIELD_TIME);
    else if (type == LOGGED_OLD_DATETIME || type == LOGGED_OLD_TIMESTAMP)
        print_moment(printer->out, &value, FIELD_DATETIME);
    else
        print_base64(printer->out, &value, type);
    return !value.overrun && spend(printer, bytes.length);
}

/* Returns NULL if it is malformed. */
static char *write_fixed(char *at, unsigned type, struct reader *in)
{
    static const char *const literals[] = {"null", "true", "false"};
    size_t size = fixed_size(type);

    if (size == 0)
        return NULL;
    if (type == DOUBLE) {
        double number = real_take_double(in);
        return isfinite(number) ? real_write_json(at, number) : NULL;
    }
    uint64_t number = reader_little_endian(in, size);
    if (type == LITERAL)
        return number < G_N_ELEMENTS(literals) ? stpcpy(at, literals[number]) : NULL;
    if (type == SIGNED_16 || type == SIGNED_32 || type == SIGNED_64)
        return digits_write_signed(at, number, size);
    return digits_write(at, number);
}

static bool print_scalar(struct json_printer *printer, unsigned type, struct reader *in)
{
    if (type == OPAQUE)
        return print_opaque(printer, in);
    if (type == STRING) {
        struct slice text = reader_counted(in);
        json_put_string(printer->out, text);
        return spend(printer, text.length);
    }
    char *end = write_fixed(bytes_room(printer->out, SHORT_TEXT_MAX), type, in);
    if (end != NULL)
        bytes_done(printer->out, end);
    return end != NULL;
}

bool json_print_lead(struct json_printer *printer, bool is_object, size_t place, struct slice key)
{
    if (place > 0)
        bytes_put_literal(printer->out, ", ");
    if (is_object) {
        json_put_string(printer->out, key);
        bytes_put_literal(printer->out, ": ");
    }
    return spend(printer, 1 + key.length);
}

static bool print_members(struct json_printer *printer, const struct json_members *members)
{
    if (++printer->depth > JSON_MOST_DEPTH)
        return false;
    bytes_put_byte(printer->out, members->is_object ? '{' : '[');
    for (size_t i = 0; i < members->count; i++) {
        struct slice key;
        struct json_part value;
        if (!json_members_get(members, i, &key, &value) ||
            !json_print_lead(printer, members->is_object, i, key) ||
            !json_print_part(printer, value))
            return false;
    }
    bytes_put_byte(printer->out, members->is_object ? '}' : ']');
    printer->depth--;
    return true;
}

bool json_print_part(struct json_printer *printer, struct json_part part)
{
    struct reader in = reader_of(part.bytes);
    struct json_members members;

    if (part.type > LARGE_ARRAY)
        return print_scalar(printer, part.type, &in) && !in.overrun;
    return json_part_open(part, &members) && print_members(printer, &members);
}
