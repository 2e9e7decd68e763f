#include "core/rules/portable.h"
#include "core/rules/rules.h"

struct plan {
    struct projection projection;
    GString *before, *after, *value;
};

static bool wants_index(const struct schema *schema, const struct column *column)
{
    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade_end *child = &g_array_index(schema->cascades, struct cascade, i).child;
        bool is_wanted = strcmp(child->namespace, schema->namespace) == 0 &&
                         strcmp(child->name, schema->name) == 0 &&
                         g_strcmp0(child->columns[0], column->name) == 0;
        for (char **name = child->columns; is_wanted && *name != NULL; name++) {
            int place = schema_find_column(schema, *name);
            is_wanted = place < 0 || schema_column(schema, (size_t)place)->key_rank != 1;
        }
        if (is_wanted)
            return true;
    }
    return false;
}

struct projection *projection_new(struct rules *rules, const struct schema *from,
                                  struct error *error G_GNUC_UNUSED)
{
    struct plan *plan = g_new0(struct plan, 1);
    g_autofree char *namespace = NULL;
    g_autofree char *name = NULL;

    rules_name_table(rules, from->namespace, from->name, &namespace, &name);
    struct schema *to = schema_new(from->dialect, namespace, name);
    to->is_in_place = strcmp(namespace, from->namespace) == 0 && strcmp(name, from->name) == 0;
    plan->projection.is_verbatim = true;
    for (guint i = 0; i < from->columns->len; i++) {
        const struct column *source = schema_column(from, i);
        struct column column = *source;
        column.name = g_strdup(source->name);
        column.type_name = g_strdup(source->type_name);
        column.collation = g_strdup(source->collation);
        column.is_native = rules->is_like;
        column.wants_index = wants_index(from, source);
        column.extent = (struct extent){.type = source->type};
        rules->source->measure_column(from, source, &column.extent);
        if (!rules->is_like && portable_is_needed(source)) {
            portable_retype(&column);
            plan->projection.is_verbatim &= column.type == TYPE_TEXT;
        }
        column.extent.lacks |= column.not_null ? LACKS_NULL : 0;
        g_array_append_val(to->columns, column);
    }
    for (guint i = 0; i < from->computed->len; i++) {
        struct computed_column c = g_array_index(from->computed, struct computed_column, i);
        c = (struct computed_column){g_strdup(c.name), g_strdup(c.type_name),
                                     g_strdup(c.expression), c.place};
        g_array_append_val(to->computed, c);
    }
    for (guint i = 0; rules->is_like && i < from->custom_types->len; i++) {
        struct custom_type t = g_array_index(from->custom_types, struct custom_type, i);
        t = (struct custom_type){g_strdup(t.namespace), g_strdup(t.type_name),
                                 g_strdup(t.definition)};
        g_array_append_val(to->custom_types, t);
    }
    plan->projection.from = schema_ref(from);
    plan->projection.to = schema_seal(to);
    plan->before = g_string_new(NULL);
    plan->after = g_string_new(NULL);
    plan->value = g_string_new(NULL);
    return &plan->projection;
}

void projection_free(struct projection *projection)
{
    struct plan *plan = (struct plan *)projection;

    if (projection == NULL)
        return;
    schema_unref(projection->from);
    schema_unref(projection->to);
    g_string_free(plan->before, TRUE);
    g_string_free(plan->after, TRUE);
    g_string_free(plan->value, TRUE);
    g_free(plan);
}

static struct slice map_row(struct plan *plan, struct slice row, GString *out)
{
    const struct schema *from = plan->projection.from;
    struct reader values = reader_of(row);

    if (plan->projection.is_verbatim || row.data == NULL)
        return row;
    g_string_truncate(out, 0);
    for (guint i = 0; i < from->columns->len; i++) {
        struct value value = row_next(&values);
        if (value.kind == VALUE_TEXT && portable_is_needed(schema_column(from, i))) {
            portable_put(schema_column(from, i), value.text, g_string_truncate(plan->value, 0));
            value.text = slice_of(plan->value);
        }
        row_put(out, value);
    }
    return slice_of(out);
}

int projection_row(struct projection *projection, struct slice row, struct slice *projected,
                   struct error *error G_GNUC_UNUSED)
{
    struct plan *plan = (struct plan *)projection;

    *projected = map_row(plan, row, plan->after);
    return 1;
}

int projection_change(struct projection *projection, const struct change *change,
                      struct change *projected, struct error *error G_GNUC_UNUSED)
{
    struct plan *plan = (struct plan *)projection;

    *projected = *change;
    projected->schema = projection->to;
    projected->before = map_row(plan, change->before, plan->before);
    projected->after = map_row(plan, change->after, plan->after);
    return 1;
}

int projection_plain_column(const struct projection *projection, const char *name)
{
    return schema_find_column(projection->from, name);
}
