/* A column's type, under any of its names. */
#include "connectors/mysql/ddl/ddl.h"

#include "core/base/hex.h"

#define NATIONAL_CHARSET "utf8mb3"

/* Where two start alike, the longer one comes first. */
static const struct {
    const char *phrases;
    enum field_type type;
    const char *charset;
} synonyms[] = {
    {"bool|boolean|int1", .type = FIELD_TINYINT},
    {"int2", .type = FIELD_SMALLINT},
    {"int3|middleint", .type = FIELD_MEDIUMINT},
    {"integer|int4", .type = FIELD_INT},
    {"int8", .type = FIELD_BIGINT},
    {"sql_tsi_year", .type = FIELD_YEAR},
    {"dec|numeric|fixed", .type = FIELD_DECIMAL},
    {"float4", .type = FIELD_FLOAT},
    {"double precision|float8", .type = FIELD_DOUBLE},
    {"national varchar|national char varying|national character varying|nvarchar|nchar varchar|"
     "nchar varying",
     FIELD_VARCHAR, NATIONAL_CHARSET},
    {"national char|national character|nchar", FIELD_CHAR, NATIONAL_CHARSET},
    {"char varying|character varying|varcharacter", .type = FIELD_VARCHAR},
    {"character", .type = FIELD_CHAR},
    {"long varbinary", .type = FIELD_MEDIUMBLOB},
    {"long varchar|long char varying|long character varying|long", .type = FIELD_MEDIUMTEXT},
    {"geomcollection", .type = FIELD_GEOMETRYCOLLECTION},
};

static bool read_synonym(struct tokens *tokens, struct ddl_column *column)
{
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++) {
        if (tokens_take(tokens, synonyms[i].phrases)) {
            column->field.type = synonyms[i].type;
            column->text.charset = synonyms[i].charset;
            return true;
        }
    }
    return false;
}

static void read_type_name(struct tokens *tokens, struct ddl_column *column)
{
    struct field *field = &column->field;

    if (tokens_take(tokens, "serial")) {
        field->type = FIELD_BIGINT;
        field->is_unsigned = field->not_null = field->is_auto_increment = column->is_unique = true;
    } else if (tokens_take(tokens, "real")) {
        field->type = tokens->text->has_real_as_float ? FIELD_FLOAT : FIELD_DOUBLE;
    } else if (tokens->text->server->is_mariadb && tokens_take(tokens, "json")) {
        field->type = FIELD_LONGTEXT;
        column->text = (struct ddl_charset){"utf8mb4", "utf8mb4_bin"};
    } else if (!read_synonym(tokens, column) &&
               !field_type_by_name(slice_of_text(tokens_name(tokens)), &field->type)) {
        field->type = FIELD_INT;
        tokens_fail(tokens);
    }
}

static char *decode_hex(struct tokens *tokens, const char *digits)
{
    g_autoptr(GString) bytes = g_string_new(NULL);

    for (; g_ascii_isxdigit(digits[0]) && g_ascii_isxdigit(digits[1]); digits += 2)
        bytes_put_byte(bytes, hex_byte(digits));
    if (*digits != '\0')
        tokens_fail(tokens);
    return g_utf8_make_valid(bytes->str, -1);
}

static char *read_label(struct tokens *tokens)
{
    if (tokens_take(tokens, "x"))
        return decode_hex(tokens, tokens_string(tokens));
    if (tokens->kind == SQL_WORD && tokens->token.length > 2 &&
        memcmp(tokens->token.data, "0x", 2) == 0)
        return decode_hex(tokens, tokens_name(tokens) + 2);
    return g_strdup(tokens_string(tokens));
}

static GStrv read_labels(struct tokens *tokens)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

    tokens_expect(tokens, "(");
    do {
        g_autofree char *label = read_label(tokens);
        g_strv_builder_add(labels, label);
    } while (tokens_take(tokens, ","));
    tokens_expect(tokens, ")");
    return g_strv_builder_end(labels);
}

/* The numbers in parentheses after a type's name. */
struct size {
    unsigned count;
    unsigned first;
    unsigned second;
};

static struct size read_size(struct tokens *tokens)
{
    struct size size = {0};

    if (!tokens_take(tokens, "("))
        return size;
    size.count = 1;
    size.first = tokens_number(tokens);
    if (tokens_take(tokens, ",")) {
        size.count = 2;
        size.second = tokens_number(tokens);
    }
    tokens_expect(tokens, ")");
    return size;
}

static void size_float(struct field *field, struct size size)
{
    if (size.count == 1 && size.first > FLT_MANT_DIG)
        field->type = FIELD_DOUBLE;
    if (size.count == 2) {
        field->rounds = true;
        field->rounded_digits = size.first;
        field->rounded_scale = size.second;
    }
}

static void apply_size(struct ddl_column *column, struct size size)
{
    struct field *field = &column->field;

    switch (field->type) {
    case FIELD_BIT:
        field->length = MAX(size.first, 1);
        break;
    case FIELD_DECIMAL:
        field->length = size.first > 0 ? size.first : 10;
        field->scale = size.second;
        break;
    case FIELD_FLOAT:
    case FIELD_DOUBLE:
        size_float(field, size);
        break;
    case FIELD_TIME:
    case FIELD_DATETIME:
    case FIELD_TIMESTAMP:
        field->scale = size.first;
        break;
    case FIELD_CHAR:
    case FIELD_VARCHAR:
    case FIELD_BINARY:
    case FIELD_VARBINARY:
        field->length = size.count > 0 ? size.first : 1;
        break;
    case FIELD_VECTOR:
        field->length = size.count > 0 ? size.first : 2048;
        break;
    case FIELD_TEXT:
        column->text_length = size.first;
        break;
    case FIELD_BLOB:
        if (size.first > 0)
            field->type = ddl_type_for_bytes(FIELD_TINYBLOB, size.first);
        break;
    default: /* at most a display width */
        break;
    }
}

void ddl_read_type(struct tokens *tokens, struct ddl_column *column)
{
    struct field *field = &column->field;

    if (tokens->text->has_other_types)
        tokens_fail(tokens);
    read_type_name(tokens, column);
    if (ddl_has_labels(field->type))
        field->labels = read_labels(tokens);
    else
        apply_size(column, read_size(tokens));
    while (tokens_see(tokens, "signed|unsigned|zerofill")) {
        bool is_unsigned = !tokens_see(tokens, "signed");
        if (field->type <= FIELD_BIGINT)
            field->is_unsigned |= is_unsigned;
        else if (field->type != FIELD_YEAR)
            field->is_nonnegative |= is_unsigned;
        tokens_next(tokens);
    }
}
