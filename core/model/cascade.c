#include "core/model/cascade.h"

bool schema_goes_with_parent(const struct schema *schema)
{
    unsigned actions = 0;

    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade *cascade = schema_cascade(schema, i);
        if (cascade_leads_to(cascade, schema))
            actions |= 1U << cascade->on_delete;
    }
    return (actions & 1U << CASCADE_FOLLOW) &&
           (schema->has_key || !(actions & 1U << CASCADE_SET_NULL));
}

struct value row_value_named(const struct schema *schema, struct slice row, const char *column)
{
    struct reader values = reader_of(row);
    struct value value = {.kind = VALUE_NULL};

    for (int left = schema_find_column(schema, column); left >= 0; left--)
        value = row_next(&values);
    return value;
}

bool change_alters(const struct change *change, const char *column)
{
    struct value old = row_value_named(change->schema, change->before, column);
    struct value new = row_value_named(change->schema, change->after, column);

    return old.kind != new.kind || !slice_equal(old.text, new.text);
}

bool change_sets_off_cascade(const struct change *change)
{
    const struct schema *schema = change->schema;

    for (guint i = 0; change->before.data != NULL && i < schema->cascades->len; i++) {
        const struct cascade *cascade = schema_cascade(schema, i);
        if ((change->op == OP_DELETE ? cascade->on_delete : cascade->on_update) ==
                CASCADE_NOTHING ||
            !cascade_leads_from(cascade, schema))
            continue;
        for (char **column = cascade->parent.columns; *column != NULL; column++) {
            if (change->op == OP_DELETE || change_alters(change, *column))
                return true;
        }
    }
    return false;
}

int schema_count_cascades_onward(const struct schema *schema)
{
    int count = 0;

    for (guint i = 0; i < schema->cascades->len; i++)
        count += !cascade_leads_to(schema_cascade(schema, i), schema);
    return count;
}
