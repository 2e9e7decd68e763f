#include "core/format/canal_type.h"

#include "core/base/json.h"
#include "core/model/render.h"

enum sql_type {
    SQL_BIT = -7,
    SQL_TINYINT = -6,
    SQL_BIGINT = -5,
    SQL_CHAR = 1,
    SQL_DECIMAL = 3,
    SQL_INTEGER = 4,
    SQL_SMALLINT = 5,
    SQL_REAL = 7,
    SQL_DOUBLE = 8,
    SQL_VARCHAR = 12,
    SQL_BOOLEAN = 16,
    SQL_DATE = 91,
    SQL_TIME = 92,
    SQL_TIMESTAMP = 93,
    SQL_BLOB = 2004,
    SQL_CLOB = 2005,
};

enum {
    LONGEST_VARCHAR = 16383
};

static bool has_canal_types(const struct stencil *stencil)
{
    return stencil->peer != NULL && stencil->peer->has_canal_types;
}

static bool put_boolean(const struct stencil_field *field, struct slice text, GString *out)
{
    bytes_put_byte(out, '"');
    put_as_in_events(field, text, out);
    bytes_put_byte(out, '"');
    return true;
}

static bool put_array(const struct stencil_field *field, struct slice text, GString *out)
{
    GString *array = g_string_truncate(field->style->scratch, 0);

    render_value(field->column, text, array);
    json_put_string(out, slice_of(array));
    return true;
}

/* Each byte as the character with its number. */
static bool put_latin1(const struct stencil_field *field, struct slice text, GString *out)
{
    GString *scratch = field->style->scratch;
    size_t count = stencil_bytes_of(field, text).length;
    char *at = bytes_room(scratch, 2 * count);

    for (size_t i = 0; i < count; i++)
        at += g_unichar_to_utf8((unsigned char)scratch->str[i], at);
    json_put_string(out, (struct slice){scratch->str + count, (size_t)(at - scratch->str) - count});
    return true;
}

/* Without a zone, and with as many digits after the point as the column has. */
static bool put_clock(const struct stencil_field *field, struct slice text, GString *out)
{
    const char *point = memchr(text.data, '.', text.length);

    text.length -= field->column->type == TYPE_INSTANT ? MIN(strlen("+00"), text.length) : 0;
    bytes_put_byte(out, '"');
    bytes_put_slice(out, text);
    if (point == NULL && field->extent.scale > 0)
        bytes_put_byte(out, '.');
    for (ptrdiff_t digits = point != NULL ? text.data + text.length - point - 1 : 0;
         digits < field->extent.scale; digits++)
        bytes_put_byte(out, '0');
    bytes_put_byte(out, '"');
    return true;
}

/* From 1; 0 if it is none. */
static unsigned label_number(const struct stencil_field *field, struct slice text)
{
    for (unsigned i = 0; field->nature.labels[i] != NULL; i++) {
        if (slice_equal(text, slice_of_text(field->nature.labels[i])))
            return i + 1;
    }
    return 0;
}

static bool put_quoted_number(uint64_t number, GString *out)
{
    bytes_put_byte(out, '"');
    json_put_number(out, number);
    bytes_put_byte(out, '"');
    return true;
}

static bool put_label_number(const struct stencil_field *field, struct slice text, GString *out)
{
    return put_quoted_number(label_number(field, text), out);
}

static bool put_label_bits(const struct stencil_field *field, struct slice text, GString *out)
{
    uint64_t bits = 0;

    for (struct reader in = reader_of(text); reader_has_more(&in); reader_byte(&in)) {
        const char *comma = memchr(in.at, ',', (size_t)(in.end - in.at));
        size_t length = (size_t)((comma != NULL ? comma : in.end) - in.at);
        unsigned number = label_number(field, reader_take(&in, length));
        bits |= number > 0 ? (uint64_t)1 << (number - 1) % 64 : 0;
    }
    return put_quoted_number(bits, out);
}

field_writer *canal_writer(const struct stencil *stencil, const struct stencil_field *field)
{
    enum value_type type = field->column->type;
    bool is_native = field->style->is_native;

    if (field->column->array_delimiter != 0)
        return put_array;
    if (has_canal_types(stencil) && is_native && field->nature.labels != NULL)
        return field->nature.flavor == FLAVOR_SET ? put_label_bits : put_label_number;
    if (has_canal_types(stencil) && type > TYPE_DATE && type != TYPE_TIME_TZ)
        return put_clock;
    switch (type) {
    case TYPE_BOOLEAN:
        return put_boolean;
    case TYPE_BINARY:
        return is_native ? put_latin1 : put_as_in_events;
    case TYPE_MONEY:
    case TYPE_TIME_TZ:
        return put_as_in_events;
    case TYPE_INSTANT:
        return put_sql_instant;
    default:
        return put_as_string;
    }
}

static enum sql_type integer_sql_type(unsigned bits)
{
    if (bits > 32)
        return bits > 64 ? SQL_DECIMAL : SQL_BIGINT;
    if (bits > 16)
        return SQL_INTEGER;
    return bits > 8 ? SQL_SMALLINT : SQL_TINYINT;
}

static enum sql_type text_sql_type(const struct stencil_field *field)
{
    const struct extent *extent = &field->extent;

    if (field->put == put_label_number)
        return SQL_INTEGER;
    if (field->put == put_label_bits)
        return SQL_BIT;
    if (field->nature.labels != NULL)
        return SQL_VARCHAR;
    if (extent->characters == 0 || extent->characters > LONGEST_VARCHAR)
        return SQL_CLOB;
    return (extent->lacks & (LACKS_TRAILING_BLANKS | LACKS_SHORT_VALUES)) != 0 ? SQL_CHAR
                                                                               : SQL_VARCHAR;
}

static const struct {
    enum sql_type sql_type;
    const char *name;
} plain_types[TYPE_COUNT] = {
    [TYPE_TEXT] = {SQL_CLOB, "longtext"},
    [TYPE_BOOLEAN] = {SQL_BOOLEAN, "boolean"},
    [TYPE_INTEGER] = {SQL_BIGINT, "bigint"},
    [TYPE_FLOAT] = {SQL_DOUBLE, "double"},
    [TYPE_DECIMAL] = {SQL_DECIMAL, "decimal"},
    [TYPE_MONEY] = {SQL_DECIMAL, "decimal(19,2)"},
    [TYPE_BINARY] = {SQL_BLOB, "longblob"},
    [TYPE_JSON] = {SQL_VARCHAR, "json"},
    [TYPE_DATE] = {SQL_DATE, "date"},
    [TYPE_TIME] = {SQL_TIME, "time(6)"},
    [TYPE_TIME_TZ] = {SQL_VARCHAR, "varchar(24)"},
    [TYPE_DATETIME] = {SQL_TIMESTAMP, "datetime(6)"},
    [TYPE_INSTANT] = {SQL_TIMESTAMP, "timestamp(6)"},
};

static enum value_type shown_type(const struct stencil_field *field)
{
    return field->column->array_delimiter != 0 ? TYPE_JSON : field->column->type;
}

int canal_sql_type(const struct stencil_field *field)
{
    enum value_type type = shown_type(field);

    if (field->nature.flavor == FLAVOR_YEAR)
        return SQL_VARCHAR;
    if (field->nature.flavor == FLAVOR_BITS)
        return SQL_BIT;
    if (type == TYPE_INTEGER)
        return integer_sql_type(stencil_signed_bits(field));
    if (type == TYPE_FLOAT && field->extent.bits == 32)
        return SQL_REAL;
    return type == TYPE_TEXT ? text_sql_type(field) : plain_types[type].sql_type;
}

char *canal_mysql_type(const struct stencil *stencil, const struct stencil_field *field)
{
    const struct extent *extent = &field->extent;
    enum value_type type = shown_type(field);
    int sql_type = canal_sql_type(field);

    if (has_canal_types(stencil) && !field->column->extent.is_unsure)
        return g_strdup(field->column->type_name);
    if (type == TYPE_TEXT && sql_type != SQL_CLOB)
        return g_strdup_printf("varchar(%" G_GUINT64_FORMAT ")", extent->characters);
    if (type == TYPE_DECIMAL && extent->digits == 0)
        return g_strdup("longtext");
    if (type == TYPE_DECIMAL)
        return g_strdup_printf("decimal(%u,%d)", extent->digits, extent->scale);
    if (sql_type == SQL_SMALLINT || sql_type == SQL_INTEGER)
        return g_strdup(sql_type == SQL_INTEGER ? "int" : "smallint");
    return g_strdup(sql_type == SQL_REAL ? "float" : plain_types[type].name);
}
