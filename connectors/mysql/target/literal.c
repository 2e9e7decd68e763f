/* Values as SQL that the server reads back exactly. */
#include "connectors/mysql/target/target.h"

#include "core/base/digits.h"
#include "core/base/hex.h"
#include "core/base/real.h"
#include "core/model/fit.h"

#include <math.h>

/* Quoted, a number would be compared as a double, and stored in a bit column as its characters. */
static bool is_plain_number(struct slice text)
{
    size_t first = text.length > 0 && text.data[0] == '-';
    unsigned points = 0;

    for (size_t i = first; i < text.length; i++) {
        if (!g_ascii_isdigit(text.data[i]) && (text.data[i] != '.' || points++ > 0))
            return false;
    }
    return text.length > first + points;
}

static void put_number(struct slice text, GString *sql)
{
    if (G_LIKELY(is_plain_number(text)))
        bytes_put(sql, text.data, text.length);
    else
        client_put_text(sql, text);
}

/* The value that the column will have. */
static double read_float(const struct bound_column *column, struct slice text)
{
    return column->form == LITERAL_FLOAT ? real_read_float(text) : real_read_double(text);
}

/* The server reads every number as a double, so a float needs all of a double's digits. */
static void put_float(const struct bound_column *column, struct slice text, GString *sql)
{
    char digits[SHORT_TEXT_MAX];

    if (column->form == LITERAL_FLOAT) {
        char *end = real_write_double(digits, read_float(column, text));
        text = (struct slice){digits, (size_t)(end - digits)};
    }
    put_number(text, sql);
    if (is_plain_number(text))
        bytes_put_literal(sql, "e0");
}

/* Takes back a literal that has grown by more than base64 would. */
static void put_as_base64(GString *sql, size_t start, struct slice hex)
{
    g_autoptr(GString) bytes = g_string_sized_new(hex.length / 2);

    hex_decode_value(hex, bytes);

    g_autofree char *encoded = g_base64_encode((const guchar *)bytes->str, bytes->len);
    g_string_truncate(sql, start);
    bytes_put_literal(sql, "FROM_BASE64('");
    g_string_append(sql, encoded);
    bytes_put_literal(sql, "')");
}

/* As they are, since hex would halve the largest value that fits a packet. */
static void put_bytes(struct slice text, GString *sql)
{
    enum {
        SMALL = 256
    };
    size_t start = sql->len;

    bytes_put_literal(sql, "_binary'");

    char *at = bytes_room(sql, text.length);
    for (size_t i = strlen("\\x"); i + 1 < text.length; i += 2) {
        char byte = hex_byte(text.data + i);
        if (byte == '\'' || byte == '\\' || byte == '\0')
            *at++ = '\\';
        *at++ = (char)(byte != '\0' ? byte : '0');
    }
    *at++ = '\'';
    bytes_done(sql, at);
    if (sql->len - start > SMALL + text.length / 3 * 2)
        put_as_base64(sql, start, text);
}

void literal_put(const struct bound_column *column, struct value value, GString *sql)
{
    struct slice text = value.text;

    if (value.kind != VALUE_TEXT) {
        bytes_put_literal(sql, "NULL");
        return;
    }
    if (column->source->type != column->type)
        text = fit_spell(column->source->type, column->type, text);
    switch (column->form) {
    case LITERAL_NUMBER:
        put_number(text, sql);
        break;
    case LITERAL_FLOAT:
    case LITERAL_DOUBLE:
        put_float(column, text, sql);
        break;
    case LITERAL_TEMPORAL:
        client_put_text(sql, column->type == TYPE_INSTANT
                                 ? fit_spell(TYPE_INSTANT, TYPE_DATETIME, text)
                                 : text);
        break;
    case LITERAL_TEXT:
        client_put_text(sql, text);
        break;
    case LITERAL_BYTES:
        put_bytes(text, sql);
        break;
    case LITERAL_JSON:
        literal_put_json(text, sql);
        break;
    }
}

/* A float(m,d) rounds in just this way, and gives no warning. */
static bool survives_rounding(const struct bound_column *column, struct slice text)
{
    double value = read_float(column, text);
    double factor = pow(10, column->rounds_to);
    double rounded = floor(value) + rint((value - floor(value)) * factor) / factor;

    return (column->form == LITERAL_FLOAT ? (float)rounded : rounded) == value;
}

static int refuse_rounding(const struct bound_table *table, const struct bound_column *column,
                           struct error *error)
{
    error_set(error, ERANGE, "the target's column %s would round the value to %d decimal places",
              column->field->name, column->rounds_to);
    error_hint(error, "ALTER TABLE %s MODIFY %s double%s;", table->name, column->name,
               column->field->not_null ? " NOT NULL" : "");
    return error_as_conflict(error);
}

int literal_check_row(const struct bound_table *table, struct slice row, struct error *error)
{
    struct reader values = reader_of(row);
    int blanks = 0;

    for (size_t i = 0; table->needs_value_check && i < table->column_count; i++) {
        const struct bound_column *column = &table->columns[i];
        const struct field *field = column->field;
        struct value value = row_next(&values);
        if (value.kind != VALUE_TEXT || field->is_generated)
            continue;
        if (column->rounds_to >= 0 && !survives_rounding(column, value.text))
            return refuse_rounding(table, column, error);
        if (field->type == FIELD_YEAR && value.text.length <= 2 && *value.text.data != '0') {
            error_set(error, ERANGE, "the target's column %s would add a century to the year",
                      field->name);
            error_hint(error, "give the year with four digits");
            return error_as_conflict(error);
        }
        blanks += field->type == FIELD_ENUM && value.text.length == 0 &&
                  !g_strv_contains((const char *const *)field->labels, "");
    }
    return blanks;
}
