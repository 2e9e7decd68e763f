#include "core/apply/difference.h"

#include "core/model/fit.h"

static const struct computed_column *computed_at(const struct schema *schema, guint index)
{
    return &g_array_index(schema->computed, struct computed_column, index);
}

static const struct computed_column *find_computed(const struct schema *schema, const char *name)
{
    for (guint i = 0; i < schema->computed->len; i++) {
        if (strcmp(computed_at(schema, i)->name, name) == 0)
            return computed_at(schema, i);
    }
    return NULL;
}

static bool keeps_computed(const struct computed_column *column, const struct schema *schema)
{
    const struct computed_column *other = find_computed(schema, column->name);

    return other != NULL && strcmp(other->type_name, column->type_name) == 0 &&
           strcmp(other->expression, column->expression) == 0;
}

static bool have_same_types(const struct schema *a, const struct schema *b)
{
    for (guint i = 0; a->custom_types->len == b->custom_types->len && i < a->custom_types->len;
         i++) {
        if (strcmp(g_array_index(a->custom_types, struct custom_type, i).definition,
                   g_array_index(b->custom_types, struct custom_type, i).definition) != 0)
            return false;
    }
    return a->custom_types->len == b->custom_types->len;
}

/* One that is not known, or is only a charset's name, counts as the same as any of that charset. */
static bool have_same_collation(const struct column *a, const struct column *b)
{
    if (a->collation == NULL || b->collation == NULL)
        return true;

    size_t length = MIN(strlen(a->collation), strlen(b->collation));
    return strncmp(a->collation, b->collation, length) == 0 &&
           (strchr(a->collation, '_') == NULL || strchr(b->collation, '_') == NULL ||
            strcmp(a->collation, b->collation) == 0);
}

static bool have_same_type(const struct column *a, const struct column *b)
{
    return strcmp(a->type_name, b->type_name) == 0 && have_same_collation(a, b);
}

/* Columns mostly keep their places. */
static const struct column *counterpart(const struct schema *schema, const struct column *column,
                                        guint place)
{
    if (place < schema->columns->len &&
        strcmp(schema_column(schema, place)->name, column->name) == 0)
        return schema_column(schema, place);

    int found = schema_find_column(schema, column->name);
    return found >= 0 ? schema_column(schema, (size_t)found) : NULL;
}

bool difference_is_none(const struct schema *a, const struct schema *b)
{
    if (a->columns->len != b->columns->len || a->computed->len != b->computed->len)
        return false;
    for (guint i = 0; i < a->columns->len; i++) {
        const struct column *column = schema_column(a, i);
        const struct column *other = counterpart(b, column, i);
        if (other == NULL || !have_same_type(column, other) ||
            other->not_null != column->not_null || (other->key_rank > 0) != (column->key_rank > 0))
            return false;
    }
    for (guint i = 0; i < a->computed->len; i++) {
        if (!keeps_computed(computed_at(a, i), b))
            return false;
    }
    return have_same_types(a, b);
}

static void add(GArray *list, enum alteration_kind kind, const struct schema *table,
                const char *column, const char *old_name)
{
    g_array_append_vals(list, &(struct alteration){kind, table, column, old_name, NULL}, 1);
}

/* Of types that cdcfs does not understand, every extent is the same. */
static bool is_wider(const struct column *old, const struct column *new)
{
    return old->type == new->type &&
           old->array_delimiter == new->array_delimiter &&have_same_collation(old, new) &&
           fit_is_certain(&old->extent, &(struct extent){new->extent.type,
                                                         new->extent.lacks & ~(unsigned)LACKS_NULL,
                                                         new->extent.bits, new->extent.is_unsigned,
                                                         new->extent.has_scale, new->extent.scale,
                                                         new->extent.digits, new->extent.characters,
                                                         .bytes = new->extent.bytes});
}

/* The column of `old` that the one at this place in `new` may have been. */
static const struct column *predecessor(const struct schema *old, const struct schema *new,
                                        guint place)
{
    const struct column *column = place < old->columns->len ? schema_column(old, place) : NULL;

    return column != NULL && place < new->columns->len &&counterpart(new, column, place) ==
                                 NULL &&counterpart(old, schema_column(new, place), place) == NULL
               ? column
               : NULL;
}

/* Returns whether the key has changed. */
static bool compare_column(const struct schema *old, const struct schema *new, guint place,
                           bool guesses, struct difference *difference)
{
    const struct column *column = schema_column(new, place);
    const struct column *was = counterpart(old, column, place);
    GArray *changes = difference->widening;

    if (was == NULL && guesses && (was = predecessor(old, new, place)) != NULL)
        add(changes = difference->rewriting, ALTER_RENAME, new, column->name, was->name);
    if (was == NULL) {
        add(find_computed(old, column->name) != NULL ? difference->rewriting : changes, ALTER_ADD,
            new, column->name, NULL);
        return column->key_rank > 0;
    }
    if (!have_same_type(was, column))
        add(is_wider(was, column) ? changes : difference->rewriting,
            is_wider(was, column) ? ALTER_WIDEN : ALTER_RETYPE, new, column->name, NULL);
    if (was->not_null && !column->not_null)
        add(was->key_rank > 0 ? difference->narrowing : changes, ALTER_RELAX, new, column->name,
            NULL);
    return (was->key_rank > 0) != (column->key_rank > 0);
}

void difference_find(const struct schema *old, const struct schema *new, bool guesses,
                     struct difference *difference)
{
    bool rekeys = false;

    *difference = (struct difference){g_array_new(FALSE, FALSE, sizeof(struct alteration)),
                                      g_array_new(FALSE, FALSE, sizeof(struct alteration)),
                                      g_array_new(FALSE, FALSE, sizeof(struct alteration))};
    if (new->custom_types->len > 0 && (old == NULL || !have_same_types(old, new)))
        add(difference->widening, ALTER_TYPES, new, NULL, NULL);
    for (guint i = 0; old == NULL && i < new->columns->len; i++)
        add(difference->widening, ALTER_ADD, new, schema_column(new, i)->name, NULL);
    if (old == NULL)
        return;
    for (guint i = 0; i < old->computed->len; i++) {
        const char *name = computed_at(old, i)->name;
        if (!keeps_computed(computed_at(old, i), new))
            add(schema_find_column(new, name) >= 0 ? difference->rewriting : difference->widening,
                ALTER_DROP_COMPUTED, new, name, NULL);
    }
    for (guint i = 0; i < new->columns->len; i++)
        rekeys |= compare_column(old, new, i, guesses, difference);
    for (guint i = 0; i < old->columns->len; i++) {
        const struct column *column = schema_column(old, i);
        if (counterpart(new, column, i) != NULL || (guesses && predecessor(old, new, i) != NULL))
            continue;
        rekeys |= column->key_rank > 0;
        if (column->not_null)
            add(column->key_rank > 0 ? difference->narrowing : difference->widening, ALTER_RELAX,
                new, column->name, NULL);
        add(difference->narrowing, ALTER_DROP, new, column->name, NULL);
    }
    if (rekeys)
        add(difference->rewriting, ALTER_REKEY, new, NULL, NULL);
    for (guint i = 0; i < new->computed->len; i++) {
        if (!keeps_computed(computed_at(new, i), old))
            add(difference->narrowing, ALTER_ADD_COMPUTED, new, computed_at(new, i)->name, NULL);
    }
}

void difference_clear(struct difference *difference)
{
    g_clear_pointer(&difference->widening, g_array_unref);
    g_clear_pointer(&difference->rewriting, g_array_unref);
    g_clear_pointer(&difference->narrowing, g_array_unref);
}
