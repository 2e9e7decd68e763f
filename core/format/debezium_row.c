#include "core/format/debezium_row.h"

#include "core/base/json.h"
#include "core/format/coding.h"
#include "core/model/render.h"

#define MARKER "__debezium_unavailable_value"
#define MARKER_AS_UUID "b68a35a7-17ad-35b3-af2a-ae46edb4545a" /* of version 3, from MARKER */

static bool put_element(const void *data, struct slice text, GString *out)
{
    const struct stencil_field *field = data;

    return field->put(field, text, out);
}

/* A schema's arrays have one dimension. */
static bool put_array(const struct stencil_field *field, struct slice text, GString *out)
{
    struct array_writer writer = {field->column->array_delimiter, put_element, field,
                                  &field->style->unescaped};
    size_t start = out->len;

    return render_array(&writer, text, out) &&
           !(field->style->has_envelope && g_str_has_prefix(out->str + start, "[["));
}

static inline bool put_text(const struct stencil_field *field, struct slice text, GString *out)
{
    return field->column->array_delimiter != 0 ? put_array(field, text, out)
                                               : field->put(field, text, out);
}

static void put_marker_codes(GString *out)
{
    for (const char *at = MARKER; *at != '\0'; at++) {
        json_put_number(out, (uint64_t)*at);
        if (at[1] != '\0')
            bytes_put_byte(out, ',');
    }
}

/* A type that has no marker gets the string, unless a schema would belie it. */
static bool put_marker(const struct stencil_field *field, GString *out)
{
    const struct coding *coding = field->coding;
    bool is_array = field->column->array_delimiter != 0;
    enum value_type type = field->column->type;

    g_string_append(out, is_array ? "[" : "");
    if (type == TYPE_BINARY && field->nature.flavor == FLAVOR_PLAIN)
        json_put_base64(out, slice_of_text(MARKER));
    else if (is_array && (type == TYPE_INTEGER || type == TYPE_FLOAT))
        put_marker_codes(out);
    else if (is_array && field->nature.flavor == FLAVOR_UUID)
        json_put_text(out, MARKER_AS_UUID);
    else if (!field->style->has_envelope || strcmp(coding->type, "string") == 0)
        json_put_text(out, MARKER);
    else
        return false;
    g_string_append(out, is_array ? "]" : "");
    return true;
}

/* What stands in a column that cannot be null, when the source has sent only the old key. */
static const char *filler_of(const struct stencil_field *field)
{
    static const char *const by_flavor[FLAVOR_COUNT] = {
        [FLAVOR_BIT_STRING] = "0", [FLAVOR_INTERVAL] = "PT0S", [FLAVOR_POINT_TEXT] = "(0,0)"};
    static const char *const by_type[TYPE_COUNT] = {
        [TYPE_TEXT] = "",
        [TYPE_BOOLEAN] = "f",
        [TYPE_INTEGER] = "0",
        [TYPE_FLOAT] = "0",
        [TYPE_DECIMAL] = "0",
        [TYPE_MONEY] = "$0.00",
        [TYPE_BINARY] = "\\x",
        [TYPE_JSON] = "",
        [TYPE_DATE] = "1970-01-01",
        [TYPE_TIME] = "00:00:00",
        [TYPE_TIME_TZ] = "00:00:00+00",
        [TYPE_DATETIME] = "1970-01-01 00:00:00",
        [TYPE_INSTANT] = "1970-01-01 00:00:00+00",
    };
    const char *filler = by_flavor[field->nature.flavor];

    if (field->column->array_delimiter != 0)
        return "{}";
    return filler != NULL ? filler : by_type[field->column->type];
}

static inline bool put_member(const struct stencil_field *field, struct value value, bool is_old,
                              GString *out)
{
    bytes_put_slice(out, field->column->json_name);
    if (value.kind == VALUE_TEXT)
        return put_text(field, value.text, out);
    if (value.kind == VALUE_ABSENT && !is_old)
        return put_marker(field, out);
    if (value.kind == VALUE_ABSENT && field->column->not_null)
        return put_text(field, slice_of_text(filler_of(field)), out);
    bytes_put_literal(out, "null");
    return true;
}

const struct stencil_field *debezium_put_row(const struct stencil *stencil, const struct value *row,
                                             bool is_old, GString *out)
{
    bytes_put_byte(out, '{');
    for (guint i = 0; i < stencil->count; i++) {
        if (i > 0)
            bytes_put_byte(out, ',');
        if (!put_member(&stencil->fields[i], row[i], is_old, out))
            return &stencil->fields[i];
    }
    bytes_put_byte(out, '}');
    return NULL;
}

const struct stencil_field *debezium_put_key_columns(const struct stencil *stencil,
                                                     const struct value *row, GString *out)
{
    for (guint rank = 0; rank < stencil->key->len; rank++) {
        guint place = stencil_key_place(stencil, rank);
        bytes_put_byte(out, rank == 0 ? '{' : ',');
        if (!put_member(&stencil->fields[place], row[place], false, out))
            return &stencil->fields[place];
    }
    bytes_put_byte(out, '}');
    return NULL;
}
