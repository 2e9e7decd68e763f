#include "core/service/sql_value.h"

#include "core/base/digits.h"
#include "core/base/hex.h"
#include "core/base/real.h"
#include "core/model/decimal.h"
#include "core/rules/evaluator.h"
#include "core/service/given.h"

#include <math.h>

/* SQLite would make a null of NaN, so that stays text, as does an integer that is too large. */
static struct expression_outcome convert(const struct datum *datum, GString *scratch)
{
    struct expression_outcome value = {OUTCOME_INTEGER, .integer = 0};
    enum value_type type = datum->array_delimiter != 0 ? TYPE_TEXT : datum->type;
    struct slice text = datum_text(datum);

    if (datum->data == NULL)
        return (struct expression_outcome){.kind = OUTCOME_NULL};
    if (type == TYPE_BOOLEAN)
        return (struct expression_outcome){OUTCOME_INTEGER, .integer = *text.data == 't'};
    if (type == TYPE_INTEGER && given_to_integer(text, &value.integer))
        return value;
    if (type == TYPE_FLOAT && !isnan(value.real = real_read_double(text)))
        return (struct expression_outcome){OUTCOME_FLOAT, .real = value.real};
    if (type != TYPE_BINARY)
        return (struct expression_outcome){OUTCOME_TEXT, .bytes = text};
    hex_decode_value(text, g_string_truncate(scratch, 0));
    return (struct expression_outcome){OUTCOME_BLOB, .bytes = slice_of(scratch)};
}

void sql_value_give(sqlite3_context *context, const struct datum *datum, GString *scratch)
{
    struct expression_outcome value = convert(datum, scratch);

    if (value.kind == OUTCOME_INTEGER)
        sqlite3_result_int64(context, value.integer);
    else if (value.kind == OUTCOME_FLOAT)
        sqlite3_result_double(context, value.real);
    else if (value.kind == OUTCOME_TEXT)
        sqlite3_result_text64(context, datum->data, datum->length, SQLITE_STATIC, SQLITE_UTF8);
    else if (value.kind == OUTCOME_BLOB)
        sqlite3_result_blob64(context, scratch->str, scratch->len, SQLITE_TRANSIENT);
}

void sql_value_bind(sqlite3_stmt *statement, int number, const struct datum *datum,
                    GString *scratch)
{
    struct expression_outcome value = convert(datum, scratch);

    if (value.kind == OUTCOME_INTEGER)
        sqlite3_bind_int64(statement, number, value.integer);
    else if (value.kind == OUTCOME_FLOAT)
        sqlite3_bind_double(statement, number, value.real);
    else if (value.kind == OUTCOME_BLOB)
        sqlite3_bind_blob64(statement, number, scratch->str, scratch->len, SQLITE_TRANSIENT);
    else
        sqlite3_bind_text64(statement, number, datum->data, datum->length, SQLITE_STATIC,
                            SQLITE_UTF8);
}

/* In a UNION, a column's declared type is that of only one of its parts. */
static bool may_be_of(const struct attribute *field, struct slice text)
{
    switch (field->type) {
    case TYPE_BOOLEAN:
    case TYPE_BINARY:
        return false;
    case TYPE_INTEGER:
        return text.length >= LONGEST_INTEGER - 1 && *text.data != '0' &&
               strspn(text.data, G_CSET_DIGITS) == text.length;
    case TYPE_FLOAT:
        return slice_equal(text, slice_of_text("NaN"));
    case TYPE_DECIMAL:
        return decimal_parse(text).class != DECIMAL_NO_NUMBER;
    case TYPE_DATETIME:
    case TYPE_INSTANT:
        return text.length >= strlen("2027-01-02 08:30:00") && g_ascii_isdigit(*text.data);
    default:
        return true;
    }
}

static struct datum take_text(sqlite3_value *value, const struct attribute *field)
{
    const char *data = (const char *)sqlite3_value_text(value);
    struct slice text = {data != NULL ? data : "", (size_t)sqlite3_value_bytes(value)};
    bool is_typed = field->array_delimiter != 0 || may_be_of(field, text);
    struct datum datum = datum_of(is_typed ? field->type : TYPE_TEXT, text);

    datum.array_delimiter = field->array_delimiter;
    return datum;
}

static struct datum take_blob(sqlite3_value *value, struct arena *arena)
{
    struct slice bytes = {sqlite3_value_blob(value), (size_t)sqlite3_value_bytes(value)};
    char *text = arena_allocate(arena, strlen("\\x") + 2 * bytes.length);
    char *end = hex_write(mempcpy(text, "\\x", strlen("\\x")), bytes);

    return datum_of(TYPE_BINARY, (struct slice){text, (size_t)(end - text)});
}

struct datum sql_value_take(sqlite3_value *value, const struct attribute *field,
                            struct arena *arena)
{
    int kind = sqlite3_value_type(value);

    if (kind == SQLITE_NULL)
        return (struct datum){.type = (uint8_t)field->type};
    if (kind == SQLITE_TEXT)
        return take_text(value, field);
    if (kind == SQLITE_BLOB)
        return take_blob(value, arena);

    uint64_t integer = (uint64_t)sqlite3_value_int64(value);
    if (kind == SQLITE_INTEGER && field->type == TYPE_BOOLEAN && integer <= 1)
        return datum_of(TYPE_BOOLEAN, slice_of_text(integer == 1 ? "t" : "f"));

    char text[SHORT_TEXT_MAX];
    char *end = kind == SQLITE_FLOAT ? real_write_double(text, sqlite3_value_double(value))
                                     : digits_write_signed(text, integer, sizeof integer);
    return datum_of(kind == SQLITE_FLOAT ? TYPE_FLOAT : TYPE_INTEGER,
                    arena_copy(arena, (struct slice){text, (size_t)(end - text)}));
}

void sql_value_declare(const struct attribute *field, GString *sql)
{
    static const char *const affinities[TYPE_COUNT] = {[TYPE_BOOLEAN] = "INT",
                                                       [TYPE_INTEGER] = "INT",
                                                       [TYPE_FLOAT] = "REAL",
                                                       [TYPE_BINARY] = "BLOB"};
    const char *affinity = field->array_delimiter == 0 ? affinities[field->type] : NULL;

    if (!field->is_typed)
        return;
    g_string_append_printf(sql, " %s_%d_%d", affinity != NULL ? affinity : "TEXT", field->type,
                           field->array_delimiter);
    if (field->type == TYPE_DECIMAL && field->array_delimiter == 0)
        g_string_append(sql, " COLLATE " DECIMAL_COLLATION);
}

void sql_value_recall(const char *declared, struct attribute *field)
{
    char *at = declared != NULL ? strchr(declared, '_') : NULL;

    field->is_typed = at != NULL;
    if (at == NULL)
        return;
    field->type = (enum value_type)g_ascii_strtoull(at + 1, &at, 10);
    field->array_delimiter = (char)g_ascii_strtoull(at + 1, NULL, 10);
}
