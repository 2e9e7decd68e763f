#include "connectors/sqlite/value.h"

#include "core/base/digits.h"
#include "core/base/hex.h"
#include "core/base/reading.h"
#include "core/base/real.h"
#include "core/model/fit.h"

#include <inttypes.h>
#include <math.h>

enum affinity lite_affinity(const char *declared_type, bool is_strict)
{
    static const struct {
        const char *part;
        enum affinity affinity;
    } rules[] = {
        {"INT", AFFINITY_NUMERIC}, {"CHAR", AFFINITY_TEXT}, {"CLOB", AFFINITY_TEXT},
        {"TEXT", AFFINITY_TEXT},   {"BLOB", AFFINITY_NONE}, {"REAL", AFFINITY_REAL},
        {"FLOA", AFFINITY_REAL},   {"DOUB", AFFINITY_REAL},
    };
    g_autofree char *type = g_ascii_strup(declared_type, -1);

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        if (strstr(type, rules[i].part) != NULL)
            return rules[i].affinity;
    }
    return *type == '\0' || is_strict ? AFFINITY_NONE : AFFINITY_NUMERIC;
}

/* Without a type, a column keeps integers as such, and as text those that have more than 64 bits.
 */
const char *lite_type_to_create(const struct column *column)
{
    const struct extent *extent = &column->extent;

    switch (extent->type) {
    case TYPE_BOOLEAN:
        return "INTEGER";
    case TYPE_INTEGER:
        return extent->bits > 0 && extent->bits + extent->is_unsigned <= 64 ? "INTEGER" : "";
    case TYPE_FLOAT:
        return "REAL";
    case TYPE_BINARY:
        return "BLOB";
    default:
        return "TEXT";
    }
}

struct extent lite_measure(enum value_type type, enum affinity affinity)
{
    unsigned bits = affinity == AFFINITY_NUMERIC ? 64 : 0;

    if (type == TYPE_FLOAT && affinity == AFFINITY_NONE)
        return (struct extent){TYPE_FLOAT, .lacks = LACKS_NAN};
    if (type == TYPE_FLOAT && affinity != AFFINITY_TEXT)
        return (struct extent){TYPE_FLOAT, .lacks = LACKS_NAN | LACKS_NEGATIVE_ZERO};
    if (type == TYPE_BOOLEAN || type == TYPE_BINARY || affinity < AFFINITY_NUMERIC)
        return (struct extent){.type = type};
    if (type == TYPE_INTEGER && affinity == AFFINITY_NUMERIC)
        return (struct extent){TYPE_INTEGER, .bits = bits};
    if (type == TYPE_INTEGER || type == TYPE_DECIMAL)
        return (struct extent){TYPE_DECIMAL, LACKS_NAN | LACKS_INFINITY | LACKS_LONG_NUMBERS,
                               .bits = bits};
    return (struct extent){TYPE_TEXT, LACKS_NUMERIC_TEXT, .bits = bits};
}

static struct stored as_text(struct slice text)
{
    return (struct stored){SQLITE_TEXT, .bytes = text};
}

/* Leaves as text what is no integer of 64 bits. */
static struct stored as_integer(struct slice text)
{
    bool is_negative = text.length > 0 && text.data[0] == '-';
    int64_t number = 0;

    for (size_t i = is_negative; i < text.length; i++) {
        int digit = text.data[i] - '0';
        if (!g_ascii_isdigit(text.data[i]) || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, is_negative ? -digit : digit, &number))
            return as_text(text);
    }
    return text.length > is_negative ? (struct stored){SQLITE_INTEGER, .integer = number}
                                     : as_text(text);
}

/* SQLite's own reading of a number is not always the nearest float. */
static struct stored as_real(struct slice text)
{
    double number = real_read_double(text);

    return isnan(number) ? as_text(text) : (struct stored){SQLITE_FLOAT, .real = number};
}

static struct stored as_number(struct slice decimal)
{
    struct slice whole = fit_spell(TYPE_DECIMAL, TYPE_INTEGER, decimal);

    for (size_t i = whole.length + 1; i < decimal.length; i++) {
        if (decimal.data[i] != '0')
            return as_real(decimal);
    }
    return as_integer(whole);
}

static struct stored as_blob(struct slice hex, GString *blobs)
{
    size_t start = blobs->len;

    hex_decode_value(hex, blobs);
    return (struct stored){SQLITE_BLOB, .bytes = {blobs->str + start, blobs->len - start}};
}

/* An instant loses its +00, which SQLite's functions would not read. They take it as UTC. */
struct stored lite_store(enum value_type type, enum affinity affinity, struct value value,
                         GString *blobs)
{
    struct slice text = value.text;

    if (value.kind != VALUE_TEXT)
        return (struct stored){.class = SQLITE_NULL};
    switch (type) {
    case TYPE_BOOLEAN:
    case TYPE_INTEGER:
        text = fit_spell(type, TYPE_INTEGER, text);
        return affinity == AFFINITY_TEXT ? as_text(text) : as_integer(text);
    case TYPE_FLOAT:
        return affinity == AFFINITY_TEXT ? as_text(text) : as_real(text);
    case TYPE_DECIMAL:
        return affinity < AFFINITY_NUMERIC ? as_text(text) : as_number(text);
    case TYPE_BINARY:
        return as_blob(text, blobs);
    case TYPE_INSTANT:
        return as_text(fit_spell(type, TYPE_DATETIME, text));
    default:
        return affinity < AFFINITY_NUMERIC ? as_text(text) : as_integer(text);
    }
}

struct stored lite_stored_in(sqlite3_stmt *statement, int column)
{
    struct stored value = {.class = sqlite3_column_type(statement, column)};

    if (value.class == SQLITE_INTEGER) {
        value.integer = sqlite3_column_int64(statement, column);
    } else if (value.class == SQLITE_FLOAT) {
        value.real = sqlite3_column_double(statement, column);
    } else if (value.class != SQLITE_NULL) {
        value.bytes.data = sqlite3_column_blob(statement, column);
        value.bytes.length = (size_t)sqlite3_column_bytes(statement, column);
    }
    return value;
}

struct datum lite_datum(struct stored stored, GString *text)
{
    if (stored.class == SQLITE_NULL)
        return (struct datum){0};
    if (stored.class == SQLITE_INTEGER) {
        bytes_done(text, digits_write_signed(bytes_room(text, SHORT_TEXT_MAX),
                                             (uint64_t)stored.integer, sizeof stored.integer));
        return datum_of(TYPE_INTEGER, slice_of(text));
    }
    if (stored.class == SQLITE_FLOAT) {
        bytes_done(text, real_write_double(bytes_room(text, SHORT_TEXT_MAX), stored.real));
        return datum_of(TYPE_FLOAT, slice_of(text));
    }

    struct slice bytes = stored.bytes.length > 0 ? stored.bytes : slice_of_text("");
    if (stored.class == SQLITE_TEXT && slice_is_utf8(bytes))
        return datum_of(TYPE_TEXT, bytes);
    hex_put(g_string_append(text, "\\x"), bytes);
    return datum_of(TYPE_BINARY, slice_of(text));
}

int lite_bind(sqlite3_stmt *statement, int parameter, struct stored value)
{
    switch (value.class) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, parameter, value.integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, parameter, value.real);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, parameter, value.bytes.data, value.bytes.length,
                                   SQLITE_STATIC, SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, parameter, value.bytes.data, value.bytes.length,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, parameter);
    }
}

static void put_hex(struct slice bytes, GString *sql)
{
    hex_put(g_string_append(sql, "x'"), bytes);
    g_string_append_c(sql, '\'');
}

void lite_put_literal(struct stored value, GString *sql)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    if (value.class == SQLITE_INTEGER) {
        g_string_append_printf(sql, "%" PRId64, value.integer);
    } else if (value.class == SQLITE_FLOAT && isinf(value.real)) {
        g_string_append(sql, value.real > 0 ? "9e999" : "-9e999");
    } else if (value.class == SQLITE_FLOAT) {
        g_string_append(sql, g_ascii_formatd(number, sizeof number, "%.17e", value.real));
    } else if (value.class == SQLITE_BLOB) {
        put_hex(value.bytes, sql);
    } else if (memchr(value.bytes.data, '\0', value.bytes.length) != NULL) {
        g_string_append(sql, "CAST(");
        put_hex(value.bytes, sql);
        g_string_append(sql, " AS TEXT)");
    } else {
        lite_put_quoted(value.bytes, '\'', sql);
    }
}

void lite_put_identity(struct stored value, GString *out)
{
    if (value.class == SQLITE_FLOAT && value.real >= -0x1p63 && value.real < 0x1p63 &&
        (double)(int64_t)value.real == value.real)
        value = (struct stored){SQLITE_INTEGER, .integer = (int64_t)value.real};
    bytes_put_byte(out, value.class);
    if (value.class == SQLITE_INTEGER)
        bytes_put(out, &value.integer, sizeof value.integer);
    else if (value.class == SQLITE_FLOAT)
        bytes_put(out, &value.real, sizeof value.real);
    else if (value.class != SQLITE_NULL)
        bytes_put_counted(out, value.bytes);
}
