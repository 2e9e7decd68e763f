#include "core/format/stencil.h"

#include "core/base/hex.h"
#include "core/base/json.h"
#include "core/engine/connector.h"
#include "core/model/render.h"

struct style style_new(void)
{
    return (struct style){.scratch = g_string_new(NULL),
                          .times = g_string_new(NULL),
                          .position = g_string_new(NULL),
                          .origin = g_string_new(NULL)};
}

void style_clear(struct style *style)
{
    g_free(style->channel);
    g_free(style->database);
    g_string_free(style->scratch, TRUE);
    if (style->unescaped != NULL)
        g_string_free(style->unescaped, TRUE);
    g_string_free(style->times, TRUE);
    g_string_free(style->position, TRUE);
    g_string_free(style->origin, TRUE);
}

/* A column that a rule sets may have any value of its type. One that a rule adds has an extent,
 * and a type name that is no engine's. */
static void describe(const struct connector *connector, const struct schema *schema,
                     struct stencil_field *field)
{
    const struct column *column = field->column;

    field->extent = (struct extent){.type = column->type};
    if (column->extent.is_unsure || connector == NULL)
        return;
    if (column->extent.bits > 0 || column->extent.has_scale)
        field->extent = column->extent;
    else if (connector->measure_column != NULL)
        connector->measure_column(schema, column, &field->extent);
    if (connector->peer != NULL)
        connector->peer->describe(schema, column, &field->nature);
}

static int compare_ranks(const void *a, const void *b, void *schema)
{
    return (int)schema_column(schema, *(const guint *)a)->key_rank -
           (int)schema_column(schema, *(const guint *)b)->key_rank;
}

struct stencil *stencil_new(const struct schema *schema, struct style *style)
{
    const struct connector *connector = connector_of_dialect(schema->dialect);
    guint count = schema->columns->len;
    struct stencil *stencil = g_new(struct stencil, 1);

    *stencil = (struct stencil){
        .schema = schema_ref(schema),
        .style = style,
        .peer = connector != NULL ? connector->peer : NULL,
        .count = count,
        .fields = g_new0(struct stencil_field, count),
        .key = g_array_new(FALSE, FALSE, sizeof(guint)),
        .before = g_new(struct value, count),
        .after = g_new(struct value, count),
        .key_start = g_string_new(NULL),
        .value_start = g_string_new(NULL),
        .subject = g_string_new(NULL),
        .description = g_string_new(NULL),
    };
    for (guint i = 0; i < count; i++) {
        stencil->fields[i].column = schema_column(schema, i);
        stencil->fields[i].style = style;
        describe(connector, schema, &stencil->fields[i]);
        if (schema_column(schema, i)->key_rank > 0)
            g_array_append_val(stencil->key, i);
    }
    g_array_sort_with_data(stencil->key, compare_ranks, stencil->schema);
    return stencil;
}

void stencil_free(void *data)
{
    struct stencil *stencil = data;

    for (guint i = 0; i < stencil->count; i++)
        g_strfreev(stencil->fields[i].nature.labels);
    schema_unref(stencil->schema);
    g_free(stencil->fields);
    g_array_unref(stencil->key);
    g_free(stencil->before);
    g_free(stencil->after);
    g_string_free(stencil->key_start, TRUE);
    g_string_free(stencil->value_start, TRUE);
    g_string_free(stencil->subject, TRUE);
    g_string_free(stencil->description, TRUE);
    g_free(stencil);
}

struct slice stencil_bytes_of(const struct stencil_field *field, struct slice text)
{
    hex_decode_value(text, g_string_truncate(field->style->scratch, 0));
    return slice_of(field->style->scratch);
}

bool put_as_string(const struct stencil_field *field G_GNUC_UNUSED, struct slice text, GString *out)
{
    json_put_string(out, text);
    return true;
}

bool put_as_in_events(const struct stencil_field *field, struct slice text, GString *out)
{
    render_scalar(field->column->type, text, out);
    return true;
}

bool put_sql_instant(const struct stencil_field *field G_GNUC_UNUSED, struct slice text,
                     GString *out)
{
    size_t start = out->len;

    render_scalar(TYPE_INSTANT, text, out);

    char *between = memchr(out->str + start, 'T', out->len - start);
    if (between != NULL)
        *between = ' ';
    return true;
}
