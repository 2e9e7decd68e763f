#include "core/decode/field.h"

#include "core/decode/value.h"
#include "core/model/fit_parts.h"

#define LARGEST_PLAIN_INTEGER ((INT64_C(1) << 53) - 1)

static void clear_field(void *data)
{
    struct record_field *field = data;

    g_free((char *)field->name.data);
    g_strfreev(field->labels);
}

GArray *record_fields_new(void)
{
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct record_field));

    g_array_set_clear_func(fields, clear_field);
    return fields;
}

static struct record_field *append(GArray *fields, struct slice name)
{
    g_array_append_vals(fields, &(struct record_field){.name = name}, 1);
    return &g_array_index(fields, struct record_field, fields->len - 1);
}

struct record_field *record_fields_add(GArray *fields, struct slice name)
{
    return append(fields, (struct slice){g_strndup(name.data, name.length), name.length});
}

struct record_field *record_fields_find(const GArray *fields, struct slice name, guint place)
{
    for (guint i = 0; i < fields->len; i++) {
        struct record_field *field =
            &g_array_index(fields, struct record_field, (place + i) % fields->len);
        if (slice_equal(field->name, name))
            return field;
    }
    return NULL;
}

static bool is_quoted_integer(const struct json_node *string)
{
    int64_t number;

    return node_to_integer(string, &number) && string->text.data[number < 0] != '0' &&
           (number > LARGEST_PLAIN_INTEGER || number < -LARGEST_PLAIN_INTEGER);
}

static enum standard_kind infer(const struct json_node *value, bool has_quoted_integers)
{
    int64_t number;

    switch (value->kind) {
    case NODE_NULL:
        return STANDARD_UNKNOWN;
    case NODE_BOOLEAN:
        return STANDARD_BOOLEAN;
    case NODE_NUMBER:
        return node_to_integer(value, &number) ? STANDARD_BIGINT : STANDARD_NUMERIC;
    case NODE_STRING:
        if (value_is_unavailable(value))
            return STANDARD_UNKNOWN;
        return has_quoted_integers && is_quoted_integer(value) ? STANDARD_BIGINT : STANDARD_TEXT;
    default:
        return STANDARD_JSON;
    }
}

void record_fields_infer(GArray *fields, const struct json_node *row, bool has_quoted_integers)
{
    bool is_first = fields->len == 0;
    guint place = 0;

    if (row->kind != NODE_OBJECT)
        return;
    FOR_EACH_NODE (member, row) {
        struct standard_type type = {.kind = infer(member, has_quoted_integers)};
        struct record_field *field =
            is_first ? NULL : record_fields_find(fields, member->name, place++);
        if (field != NULL)
            field->type = standard_join(field->type, type, true);
        else
            append(fields, member->name)->type = type;
    }
}

/* A target trusts that values keep within their column's type. */
static bool read_declared(const struct record_field *field, const struct json_node *value,
                          GString *out)
{
    struct extent extent = standard_extent(field->type);
    size_t start = out->len;

    if (!value_read_coded(field, &extent, value, out))
        return false;
    return extent.type == TYPE_FLOAT ||
           misfit_of(&(struct extent){.type = extent.type}, &extent,
                     (struct slice){out->str + start, out->len - start}) == FITS;
}

static bool read_scalar(const struct column *column, const struct record_field *field,
                        const struct json_node *value, GString *out)
{
    return field != NULL ? read_declared(field, value, out)
                         : value_read_plain(column->type, value, out);
}

static bool needs_quotes(const struct column *column, const GString *element)
{
    return element->len == 0 || g_ascii_strcasecmp(element->str, "null") == 0 ||
           strpbrk(element->str, "{}\"\\ \t\n\r\v\f") != NULL ||
           strchr(element->str, column->array_delimiter) != NULL;
}

static void put_element(const struct column *column, const GString *element, GString *out)
{
    if (!needs_quotes(column, element)) {
        bytes_put(out, element->str, element->len);
        return;
    }
    bytes_put_byte(out, '"');
    for (const char *at = element->str; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\')
            bytes_put_byte(out, '\\');
        bytes_put_byte(out, *at);
    }
    bytes_put_byte(out, '"');
}

static bool read_array(const struct column *column, const struct record_field *field,
                       const struct json_node *array, GString *element, GString *out)
{
    bytes_put_byte(out, '{');
    FOR_EACH_NODE (value, array) {
        if (value > array + 1)
            bytes_put_byte(out, column->array_delimiter);
        if (value->kind == NODE_NULL) {
            bytes_put_literal(out, "NULL");
        } else if (value->kind == NODE_ARRAY) {
            if (!read_array(column, field, value, element, out))
                return false;
        } else {
            if (!read_scalar(column, field, value, g_string_truncate(element, 0)) ||
                strlen(element->str) != element->len)
                return false;
            put_element(column, element, out);
        }
    }
    bytes_put_byte(out, '}');
    return true;
}

bool field_read_value(const struct column *column, const struct record_field *field,
                      const struct json_node *value, GString *out)
{
    if (column->array_delimiter == 0)
        return read_scalar(column, field, value, out);

    g_autoptr(GString) element = g_string_new(NULL);
    return value->kind == NODE_ARRAY && read_array(column, field, value, element, out);
}
