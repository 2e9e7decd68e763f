/* Between canonical text and the values of the binary protocol. */
#include "connectors/mysql/query/query.h"

#include "connectors/mysql/values/temporal.h"
#include "core/base/digits.h"
#include "core/base/hex.h"
#include "core/base/reading.h"
#include "core/base/real.h"
#include "core/model/decimal.h"
#include "core/model/fit.h"

#include <math.h>

enum {
    BINARY_CHARSET = 63,
    MOST_DIGITS = 65,
    MOST_SCALE = 30,
};

static void bind_text(enum enum_field_types type, struct slice text, MYSQL_BIND *bind)
{
    *bind = (MYSQL_BIND){
        .buffer_type = type, .buffer = (void *)text.data, .buffer_length = text.length};
}

/* As text, a number would be compared as a double. */
static const char *bind_exact_number(struct slice text, MYSQL_BIND *bind, struct slot *slot)
{
    struct decimal number = decimal_parse(text);
    bool overflows = false;

    if (number.class != DECIMAL_FINITE || number.fraction.length > MOST_SCALE ||
        number.whole.length + number.fraction.length > MOST_DIGITS)
        return "a number that no decimal of MySQL's can hold";
    slot->integer = 0;
    for (size_t i = 0; i < number.whole.length && !overflows; i++)
        overflows =
            __builtin_mul_overflow(slot->integer, 10, &slot->integer) ||
            __builtin_add_overflow(slot->integer, number.whole.data[i] - '0', &slot->integer);
    if (overflows || number.has_point || (number.is_negative && slot->integer > INT64_MAX)) {
        bind_text(MYSQL_TYPE_NEWDECIMAL, text, bind);
        return NULL;
    }
    *bind = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG,
                         .buffer = &slot->integer,
                         .is_unsigned = (library_flag)(slot->integer > INT64_MAX)};
    slot->integer = number.is_negative ? -slot->integer : slot->integer;
    return NULL;
}

const char *slot_bind_value(const struct datum *value, MYSQL_BIND *bind, struct slot *slot,
                            GString *bytes)
{
    enum value_type type = value->array_delimiter != 0 ? TYPE_TEXT : value->type;
    struct slice text = datum_text(value);

    if (value->data == NULL) {
        *bind = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_NULL};
    } else if (type == TYPE_BOOLEAN || type == TYPE_INTEGER || type == TYPE_DECIMAL) {
        return bind_exact_number(type == TYPE_BOOLEAN ? fit_spell(type, TYPE_INTEGER, text) : text,
                                 bind, slot);
    } else if (type == TYPE_FLOAT) {
        slot->real = real_read_double(text);
        *bind = (MYSQL_BIND){.buffer_type = MYSQL_TYPE_DOUBLE, .buffer = &slot->real};
        return isfinite(slot->real) ? NULL : "NaN or an infinity, which MySQL cannot take";
    } else if (type == TYPE_BINARY) {
        hex_decode_value(text, bytes);
        bind_text(MYSQL_TYPE_BLOB, slice_of(bytes), bind);
    } else {
        bind_text(MYSQL_TYPE_STRING,
                  type == TYPE_INSTANT ? fit_spell(type, TYPE_DATETIME, text) : text, bind);
    }
    return NULL;
}

struct kind {
    const char *name;
    enum value_type type;
    enum enum_field_types fetched_as;
    enum field_type moment;
};

static struct kind kind_of(const MYSQL_FIELD *field)
{
    switch (field->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
        return (struct kind){field->flags & UNSIGNED_FLAG ? "bigint unsigned" : "bigint",
                             TYPE_INTEGER, .fetched_as = MYSQL_TYPE_LONGLONG};
    case MYSQL_TYPE_BIT:
        return (struct kind){"bigint unsigned", TYPE_INTEGER, .fetched_as = MYSQL_TYPE_STRING};
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return (struct kind){"decimal", TYPE_DECIMAL, .fetched_as = MYSQL_TYPE_STRING};
    case MYSQL_TYPE_FLOAT:
        return (struct kind){"float", TYPE_FLOAT, .fetched_as = MYSQL_TYPE_FLOAT};
    case MYSQL_TYPE_DOUBLE:
        return (struct kind){"double", TYPE_FLOAT, .fetched_as = MYSQL_TYPE_DOUBLE};
    case MYSQL_TYPE_DATE:
        return (struct kind){"date", TYPE_DATE, MYSQL_TYPE_DATE, FIELD_DATE};
    case MYSQL_TYPE_TIME:
        return (struct kind){"time", TYPE_TIME, MYSQL_TYPE_TIME, FIELD_TIME};
    case MYSQL_TYPE_DATETIME:
        return (struct kind){"datetime", TYPE_DATETIME, MYSQL_TYPE_DATETIME, FIELD_DATETIME};
    case MYSQL_TYPE_TIMESTAMP:
        return (struct kind){"timestamp", TYPE_INSTANT, MYSQL_TYPE_TIMESTAMP, FIELD_TIMESTAMP};
    case MYSQL_TYPE_JSON:
        return (struct kind){"json", TYPE_JSON, .fetched_as = MYSQL_TYPE_STRING};
    default:
        return field->charsetnr == BINARY_CHARSET
                   ? (struct kind){"blob", TYPE_BINARY, .fetched_as = MYSQL_TYPE_STRING}
                   : (struct kind){"text", TYPE_TEXT, .fetched_as = MYSQL_TYPE_STRING};
    }
}

/* What is computed from a parameter may pass for null or binary until that has a value. */
struct column slot_describe(const MYSQL_FIELD *field)
{
    struct kind kind = kind_of(field);
    bool is_unsure = kind.type == TYPE_BINARY && field->org_name_length == 0;

    return (struct column){.name = g_utf8_make_valid(field->name, -1),
                           .type_name = g_strdup(is_unsure ? "" : kind.name),
                           .type = is_unsure ? TYPE_TEXT : kind.type};
}

/* A string gets no room here, and is fetched once its length is known. */
void slot_bind_column(const MYSQL_FIELD *field, MYSQL_BIND *bind, struct slot *slot)
{
    *bind = (MYSQL_BIND){.buffer_type = kind_of(field).fetched_as,
                         .buffer = slot,
                         .length = &slot->length,
                         .is_null = &slot->is_null,
                         .error = &slot->is_cut,
                         .is_unsigned = (library_flag)((field->flags & UNSIGNED_FLAG) != 0)};
}

static char *write_fixed(char *at, const MYSQL_FIELD *field, struct kind kind,
                         const struct slot *slot)
{
    const MYSQL_TIME *time = &slot->time;

    if (kind.type == TYPE_INTEGER)
        return field->flags & UNSIGNED_FLAG
                   ? digits_write(at, slot->integer)
                   : digits_write_signed(at, slot->integer, sizeof slot->integer);
    if (kind.type == TYPE_FLOAT)
        return kind.fetched_as == MYSQL_TYPE_FLOAT ? real_write_float(at, slot->single)
                                                   : real_write_double(at, slot->real);
    return moment_write(at,
                        &(struct moment){time->neg, time->year, time->month, time->day, time->hour,
                                         time->minute, time->second, (unsigned)time->second_part},
                        kind.moment);
}

/* A bit comes as bytes, or as digits if the server has computed it. Only MariaDB always says which.
 * Returns false if it could be either. */
static bool put_bit(const MYSQL_FIELD *field, struct slice raw, GString *text)
{
    struct reader as_digits = reader_of(raw);
    struct reader as_bytes = reader_of(raw);
    uint64_t bits = reader_big_endian(&as_bytes, raw.length);
    bool may_be_digits = raw.length > 0 && reader_digits(&as_digits).length == raw.length;
    bool may_be_bytes = raw.length == (field->length + 7) / 8 &&
                        (field->length >= 64 || bits >> field->length == 0);

    if (may_be_digits && ((field->flags & BINARY_FLAG) || !may_be_bytes)) {
        bytes_put(text, raw.data, raw.length);
        return true;
    }
    bytes_done(text, digits_write(bytes_room(text, SHORT_TEXT_MAX), bits));
    return !may_be_digits || field->org_name_length > 0;
}

/* Returns NULL, or why it cannot. */
static const char *put_converted(const MYSQL_FIELD *field, enum value_type type, struct slice raw,
                                 GString *text)
{
    if (type == TYPE_INTEGER)
        return put_bit(field, raw, text) ? NULL : "a computed bit, which must be cast to unsigned";
    if (type == TYPE_BINARY) {
        hex_put(g_string_append(text, "\\x"), raw);
    } else if (type == TYPE_DECIMAL) {
        struct decimal number = decimal_parse(raw);
        decimal_put(&number, number.scale, text);
    } else {
        bytes_done(text, text->str + raw.length);
        return slice_is_utf8(raw) ? NULL : "text that is not UTF-8, which hex() would show";
    }
    return NULL;
}

const char *slot_read(MYSQL_STMT *statement, unsigned column, const struct slot *slot,
                      GString *text, struct datum *value)
{
    const MYSQL_FIELD *field = &statement->fields[column];
    struct kind kind = kind_of(field);

    *value = (struct datum){.type = kind.type};
    if (slot->is_null)
        return NULL;
    if (kind.fetched_as != MYSQL_TYPE_STRING) {
        bytes_done(text, write_fixed(bytes_room(text, SHORT_TEXT_MAX), field, kind, slot));
        *value = datum_of(kind.type, slice_of(text));
        return NULL;
    }

    /* Text is fetched into place. Anything else lies behind the room that its text will take. */
    size_t length = slot->length;
    size_t gap = 2 * length + SHORT_TEXT_MAX;
    bool is_text = kind.type == TYPE_TEXT || kind.type == TYPE_JSON;
    char *raw = is_text ? bytes_room(text, length) : bytes_room(text, gap + length) + gap;
    MYSQL_BIND bind = {.buffer_type = MYSQL_TYPE_STRING, .buffer = raw, .buffer_length = length};
    if (length > 0 && mysql_stmt_fetch_column(statement, &bind, column, 0) != 0)
        return "a value that the client library cannot fetch";

    const char *flaw = put_converted(field, kind.type, (struct slice){raw, length}, text);
    *value = datum_of(kind.type, slice_of(text));
    return flaw;
}
