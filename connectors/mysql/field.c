#include "connectors/mysql/field.h"

#include "connectors/mysql/client.h"

/* What stands in parentheses after a type's name. */
enum parameters {
    NO_PARAMETERS,
    LENGTH,
    LENGTH_AND_SCALE,
    SCALE_IF_ANY,
    LABELS,
};

enum {
    NUMBER_LACKS = LACKS_NAN | LACKS_INFINITY,
    DATE_LACKS = LACKS_INFINITY | LACKS_FAR_YEARS,
};

static const struct {
    const char *name;
    enum value_type type;
    enum parameters parameters;
    unsigned lacks;
    uint32_t size; /* the bits of a number, or the bytes of a string, where the type fixes them */
} types[] = {
    [FIELD_TINYINT] = {"tinyint", TYPE_INTEGER, .size = 8},
    [FIELD_SMALLINT] = {"smallint", TYPE_INTEGER, .size = 16},
    [FIELD_MEDIUMINT] = {"mediumint", TYPE_INTEGER, .size = 24},
    [FIELD_INT] = {"int", TYPE_INTEGER, .size = 32},
    [FIELD_BIGINT] = {"bigint", TYPE_INTEGER, .size = 64},
    [FIELD_YEAR] = {"year", TYPE_INTEGER, .size = 12},
    [FIELD_BIT] = {"bit", TYPE_INTEGER, .parameters = LENGTH},
    [FIELD_DECIMAL] = {"decimal", TYPE_DECIMAL, LENGTH_AND_SCALE, .lacks = NUMBER_LACKS},
    [FIELD_FLOAT] = {"float", TYPE_FLOAT, .lacks = NUMBER_LACKS, .size = 32},
    [FIELD_DOUBLE] = {"double", TYPE_FLOAT, .lacks = NUMBER_LACKS, .size = 64},
    [FIELD_DATE] = {"date", TYPE_DATE, .lacks = DATE_LACKS},
    [FIELD_TIME] = {"time", TYPE_TIME, .parameters = SCALE_IF_ANY},
    [FIELD_DATETIME] = {"datetime", TYPE_DATETIME, SCALE_IF_ANY, .lacks = DATE_LACKS},
    [FIELD_TIMESTAMP] = {"timestamp", TYPE_INSTANT, SCALE_IF_ANY,
                         .lacks = DATE_LACKS | LACKS_FAR_INSTANTS},
    [FIELD_CHAR] = {"char", TYPE_TEXT, LENGTH, .lacks = LACKS_TRAILING_BLANKS},
    [FIELD_VARCHAR] = {"varchar", TYPE_TEXT, .parameters = LENGTH},
    [FIELD_TINYTEXT] = {"tinytext", TYPE_TEXT, .size = 0xff},
    [FIELD_TEXT] = {"text", TYPE_TEXT, .size = 0xffff},
    [FIELD_MEDIUMTEXT] = {"mediumtext", TYPE_TEXT, .size = 0xffffff},
    [FIELD_LONGTEXT] = {"longtext", TYPE_TEXT, .size = 0xffffffff},
    [FIELD_BINARY] = {"binary", TYPE_BINARY, LENGTH, .lacks = LACKS_SHORT_VALUES},
    [FIELD_VARBINARY] = {"varbinary", TYPE_BINARY, .parameters = LENGTH},
    [FIELD_TINYBLOB] = {"tinyblob", TYPE_BINARY, .size = 0xff},
    [FIELD_BLOB] = {"blob", TYPE_BINARY, .size = 0xffff},
    [FIELD_MEDIUMBLOB] = {"mediumblob", TYPE_BINARY, .size = 0xffffff},
    [FIELD_LONGBLOB] = {"longblob", TYPE_BINARY, .size = 0xffffffff},
    [FIELD_ENUM] = {"enum", TYPE_TEXT, LABELS, .lacks = LACKS_TRAILING_BLANKS},
    [FIELD_SET] = {"set", TYPE_TEXT, LABELS, .lacks = LACKS_TRAILING_BLANKS},
    [FIELD_JSON] = {"json", TYPE_JSON, .lacks = LACKS_LONG_JSON_NUMBERS | LACKS_REPEATED_JSON_KEYS},
    [FIELD_GEOMETRY] = {"geometry", .type = TYPE_BINARY},
    [FIELD_POINT] = {"point", .type = TYPE_BINARY},
    [FIELD_LINESTRING] = {"linestring", .type = TYPE_BINARY},
    [FIELD_POLYGON] = {"polygon", .type = TYPE_BINARY},
    [FIELD_MULTIPOINT] = {"multipoint", .type = TYPE_BINARY},
    [FIELD_MULTILINESTRING] = {"multilinestring", .type = TYPE_BINARY},
    [FIELD_MULTIPOLYGON] = {"multipolygon", .type = TYPE_BINARY},
    [FIELD_GEOMETRYCOLLECTION] = {"geometrycollection", .type = TYPE_BINARY},
    [FIELD_VECTOR] = {"vector", TYPE_BINARY, .parameters = LENGTH},
    [FIELD_UUID] = {"uuid", TYPE_TEXT, .lacks = LACKS_ALL_BUT_UUIDS, .size = 36},
    [FIELD_INET4] = {"inet4", TYPE_TEXT, .size = 15},
    [FIELD_INET6] = {"inet6", TYPE_TEXT, .size = 45},
};

void field_clear(struct field *field)
{
    g_clear_pointer(&field->name, g_free);
    g_clear_pointer(&field->labels, g_strfreev);
    g_clear_pointer(&field->collation, g_free);
}

static void clear_element(void *field)
{
    field_clear(field);
}

GArray *fields_new(void)
{
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct field));

    g_array_set_clear_func(fields, clear_element);
    return fields;
}

void fields_add(GArray *fields, const struct field *field)
{
    struct field copy = *field;

    copy.name = g_strdup(field->name);
    copy.labels = g_strdupv(field->labels);
    copy.collation = g_strdup(field->collation);
    g_array_append_val(fields, copy);
}

/* A byte that starts no character counts as one of its own. */
static gunichar take_folded(const char **text)
{
    gunichar character = g_utf8_get_char_validated(*text, -1);

    if (!g_unichar_validate(character))
        return 0x110000 + (unsigned char)*(*text)++;
    *text = g_utf8_next_char(*text);
    return g_unichar_tolower(character);
}

bool field_names_match(const char *a, const char *b)
{
    while (*a != '\0' && *b != '\0') {
        if (take_folded(&a) != take_folded(&b))
            return false;
    }
    return *a == *b;
}

int fields_find(const GArray *fields, const char *name)
{
    for (guint i = 0; i < fields->len; i++) {
        if (field_names_match(fields_at(fields, i)->name, name))
            return (int)i;
    }
    return -1;
}

bool field_type_by_name(struct slice name, enum field_type *type)
{
    for (*type = 0; *type < G_N_ELEMENTS(types); (*type)++) {
        const char *known = types[*type].name;
        if (strlen(known) == name.length && g_ascii_strncasecmp(known, name.data, name.length) == 0)
            return true;
    }
    return false;
}

static void put_labels(GString *out, char *const *labels)
{
    g_string_append_c(out, '(');
    for (char *const *label = labels; label != NULL && *label != NULL; label++) {
        g_string_append(out, label == labels ? "'" : ",'");
        for (const char *at = *label; *at != '\0'; at++) {
            if (*at == '\'' || *at == '\\')
                g_string_append_c(out, *at);
            g_string_append_c(out, *at);
        }
        g_string_append_c(out, '\'');
    }
    g_string_append_c(out, ')');
}

unsigned field_name_bit(const char *name)
{
    g_autofree char *folded = g_utf8_casefold(name, -1);

    return 1U << g_str_hash(folded) % 31;
}

char *field_type_name(const struct field *field)
{
    GString *name = g_string_new(types[field->type].name);
    enum parameters parameters = types[field->type].parameters;

    if (parameters == LENGTH)
        g_string_append_printf(name, "(%u)", field->length);
    else if (parameters == LENGTH_AND_SCALE)
        g_string_append_printf(name, "(%u,%u)", field->length, field->scale);
    else if (parameters == SCALE_IF_ANY && field->scale > 0)
        g_string_append_printf(name, "(%u)", field->scale);
    else if (parameters == LABELS)
        put_labels(name, field->labels);
    if (field->is_unsigned)
        g_string_append(name, " unsigned");
    return g_string_free(name, FALSE);
}

void fields_remove_unsteady(GArray *fields)
{
    for (guint i = fields->len; i-- > 0;) {
        if (fields_at(fields, i)->is_unsteady)
            g_array_remove_index(fields, i);
    }
}

struct schema *fields_to_schema(const char *database, const char *name, const GArray *fields)
{
    struct schema *schema = schema_new(MYSQL_DIALECT, database, name);

    for (guint i = 0; i < fields->len; i++) {
        const struct field *field = fields_at(fields, i);
        struct column column = {
            .name = g_strdup(field->name),
            .type_name = field_type_name(field),
            .type = types[field->type].type,
            .not_null = field->not_null,
            .key_rank = field->key_rank,
            .collation = g_strdup(field->collation),
        };
        g_array_append_val(schema->columns, column);
    }
    return schema;
}

bool field_labels_start(const struct field *field, const struct field *other)
{
    for (size_t i = 0; field->labels != NULL && field->labels[i] != NULL; i++) {
        if (other->labels == NULL || g_strcmp0(field->labels[i], other->labels[i]) != 0)
            return false;
    }
    return true;
}

bool field_has_charset(const struct field *field, const char *charset)
{
    size_t length = strlen(charset);

    return field->collation != NULL && strncmp(field->collation, charset, length) == 0 &&
           (field->collation[length] == '\0' || field->collation[length] == '_');
}

static bool may_have_astral_characters(const struct field *field)
{
    static const char *const charsets[] = {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"};

    for (size_t i = 0; i < G_N_ELEMENTS(charsets); i++) {
        if (field_has_charset(field, charsets[i]))
            return true;
    }
    return field->collation == NULL;
}

char *field_type_as_shown(const char *type_name)
{
    GString *shown = g_string_new(NULL);

    for (const unsigned char *at = (const unsigned char *)type_name; *at != '\0'; at++) {
        bool is_astral = *at >= 0xf0;
        bytes_put_byte(shown, is_astral ? '?' : *at);
        while (is_astral && (at[1] & 0xc0) == 0x80)
            at++;
    }
    return g_string_free(shown, FALSE);
}

static uint64_t longest_of_labels(const struct field *field)
{
    uint64_t longest = 0;

    for (char **label = field->labels; label != NULL && *label != NULL; label++) {
        uint64_t length = (uint64_t)g_utf8_strlen(*label, -1);
        if (field->type == FIELD_SET)
            longest += length + (label != field->labels);
        else
            longest = MAX(longest, length);
    }
    return longest;
}

static void measure_text(const struct field *field, struct extent *extent)
{
    uint32_t size = types[field->type].size;

    if (!may_have_astral_characters(field))
        extent->lacks |= LACKS_ASTRAL_CHARACTERS;
    if (types[field->type].parameters == LABELS)
        extent->characters = longest_of_labels(field);
    else if (size == 0)
        extent->characters = field->length;
    else if (field_has_charset(field, "utf8mb4") || field_has_charset(field, "utf8mb3"))
        extent->bytes = size;
    else
        extent->characters = size;
    if (field->type == FIELD_ENUM)
        extent->labels = field->labels;
}

void field_measure(const struct field *field, struct extent *extent)
{
    uint32_t size = types[field->type].size;
    enum parameters parameters = types[field->type].parameters;

    *extent = (struct extent){
        .type = types[field->type].type,
        .lacks = types[field->type].lacks | (field->not_null ? LACKS_NULL : 0),
        .is_unsigned = field->is_unsigned || field->type == FIELD_YEAR || field->type == FIELD_BIT,
        .has_scale = parameters == LENGTH_AND_SCALE || parameters == SCALE_IF_ANY,
        .scale = (int)field->scale,
    };
    if (extent->type == TYPE_INTEGER || extent->type == TYPE_FLOAT)
        extent->bits = size > 0 ? size : field->length;
    else if (extent->type == TYPE_DECIMAL)
        extent->digits = field->length;
    else if (field->type == FIELD_VECTOR)
        extent->bytes = (uint64_t)field->length * sizeof(float);
    else if (extent->type == TYPE_BINARY)
        extent->bytes = size > 0 ? size : field->length;
    else if (extent->type == TYPE_TEXT)
        measure_text(field, extent);
}

/* Reads what put_labels has written, from after the parenthesis. */
static GStrv read_labels(const char *at)
{
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();

    while (*at == '\'') {
        g_autoptr(GString) label = g_string_new(NULL);
        for (at++; *at != '\0' && (*at != '\'' || at[1] == '\''); at++) {
            at += (*at == '\'' || *at == '\\') && at[1] == *at;
            g_string_append_c(label, *at);
        }
        g_strv_builder_add(labels, label->str);
        if (!g_str_has_prefix(at, "',"))
            break;
        at += 2;
    }
    return g_strv_builder_end(labels);
}

static void read_parameters(const char *at, struct field *field)
{
    enum parameters parameters = types[field->type].parameters;
    char *end = NULL;
    unsigned first = (unsigned)strtoul(at, &end, 10);

    if (parameters == LABELS)
        field->labels = read_labels(at);
    else if (parameters == SCALE_IF_ANY)
        field->scale = first;
    else
        field->length = first;
    if (*end == ',')
        field->scale = (unsigned)strtoul(end + 1, NULL, 10);
}

bool field_from_column(const struct column *column, struct field *field)
{
    struct slice name = {column->type_name, strcspn(column->type_name, "( ")};
    const char *rest = name.data + name.length;

    *field = (struct field){
        .is_unsigned = *rest == ' ',
        .not_null = column->not_null,
        .collation = column->collation,
    };
    if (!field_type_by_name(name, &field->type))
        return false;
    if (*rest == '(')
        read_parameters(rest + 1, field);
    return true;
}

void field_measure_column(const struct schema *schema G_GNUC_UNUSED, const struct column *column,
                          struct extent *extent)
{
    struct field field;

    if (!field_from_column(column, &field)) {
        *extent = (struct extent){.type = column->type};
        return;
    }
    field_measure(&field, extent);
    extent->labels = NULL;
    g_strfreev(field.labels);
}

bool field_knows_type(const struct schema *schema, const struct column *column)
{
    struct field field;

    if (strcmp(schema->dialect, MYSQL_DIALECT) != 0 || !field_from_column(column, &field))
        return false;

    g_autofree char *name = field_type_name(&field);
    g_strfreev(field.labels);
    return strcmp(name, column->type_name) == 0 && types[field.type].type == column->type &&
           column->array_delimiter == 0;
}
