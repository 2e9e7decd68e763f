#include "core/apply/difference.h"

#include "core/model/fit.h"
#include "core/model/standard.h"

static const struct computed_column *computed_at(const struct schema *schema, guint index)
{
    return &g_array_index(schema->computed, struct computed_column, index);
}

static bool keeps_computed(const struct computed_column *column, const struct schema *schema)
{
    const struct computed_column *other = schema_find_computed(schema, column->name);

    return other != NULL && strcmp(other->type_name, column->type_name) == 0 &&
           slice_equal(computed_column_formula(other), computed_column_formula(column));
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
    return schema_has_same_types(a, b);
}

static void add(GArray *list, enum alteration_kind kind, const struct schema *table,
                const char *column, const char *old_name)
{
    g_array_append_vals(list, &(struct alteration){kind, table, column, old_name, NULL}, 1);
}

static bool is_plain_text(const struct column *column)
{
    return g_regex_match_simple("^(character varying|varchar|(tiny|medium|long)?text)(\\(|\\[|$)",
                                column->type_name, G_REGEX_RAW, 0);
}

/* MySQL's enum('a') has become enum('a','b'), or the like of a set. */
static bool has_more_labels(const struct column *old, const struct column *new)
{
    return g_str_has_suffix(old->type_name, "')") &&
           strncmp(old->type_name, new->type_name, strlen(old->type_name) - strlen(")")) == 0;
}

/* Whether the values stay as they are, to the letter. Of types that cdcfs does not understand, and
 * of enums, the extent says too little. */
static bool is_wider(const struct schema *schema, const struct column *old,
                     const struct column *new)
{
    const struct extent *was = &old->extent;
    struct extent room = new->extent;

    if (schema_is_standard(schema))
        return standard_is_wider(standard_type_of(old), standard_type_of(new));
    room.lacks &= ~(unsigned)LACKS_NULL;
    if (old->type != new->type || old->array_delimiter != new->array_delimiter ||
        !have_same_collation(old, new) || !fit_is_certain(was, &room))
        return false;
    if (old->type == TYPE_TEXT)
        return (is_plain_text(old) && is_plain_text(new)) || has_more_labels(old, new);
    if (old->type == TYPE_DECIMAL)
        return !room.has_scale || room.scale == was->scale;
    return old->type != TYPE_FLOAT && old->type != TYPE_JSON;
}

struct finder {
    const struct schema *old;
    const struct schema *new;
    const struct column **origins; /* for each new column, the old one that it was, or NULL */
    GHashTable *unclaimed;         /* the old columns that are no origin */
    struct difference *difference;
};

static void claim(struct finder *finder, guint place, const struct column *old)
{
    if (finder->origins[place] == NULL && g_hash_table_remove(finder->unclaimed, old))
        finder->origins[place] = old;
}

static bool match_in_any_case(const char *a, const char *b)
{
    g_autofree char *one = g_utf8_casefold(a, -1);
    g_autofree char *other = g_utf8_casefold(b, -1);

    return strcmp(one, other) == 0;
}

/* To add a column beside one whose name differs in case would do nothing on most targets. */
static void find_origins(struct finder *finder, bool guesses)
{
    const struct schema *old = finder->old;
    const struct schema *new = finder->new;

    for (guint i = 0; i < old->columns->len; i++)
        g_hash_table_add(finder->unclaimed, (void *)schema_column(old, i));
    for (guint i = 0; i < new->columns->len; i++)
        claim(finder, i, counterpart(old, schema_column(new, i), i));
    for (guint i = 0; i < new->columns->len; i++) {
        for (guint j = 0; finder->origins[i] == NULL && j < old->columns->len; j++) {
            if (match_in_any_case(schema_column(old, j)->name, schema_column(new, i)->name))
                claim(finder, i, schema_column(old, j));
        }
    }
    for (guint i = 0; guesses && i < MIN(old->columns->len, new->columns->len); i++)
        claim(finder, i, schema_column(old, i));
}

static bool refuses_null(const struct column *column)
{
    return column->not_null || column->key_rank > 0;
}

/* Returns whether the key has changed. A column of the old key cannot be null before that goes. */
static bool compare_column(const struct finder *finder, guint place)
{
    const struct schema *new = finder->new;
    const struct column *column = schema_column(new, place);
    const struct column *was = finder->origins[place];
    struct difference *difference = finder->difference;
    bool is_renamed = was != NULL && strcmp(was->name, column->name) != 0;
    GArray *changes = is_renamed || schema_find_computed(finder->old, column->name) != NULL
                          ? difference->rewriting
                          : difference->widening;

    if (is_renamed)
        add(changes, ALTER_RENAME, new, column->name, was->name);
    if (was == NULL || is_renamed)
        add(changes, ALTER_ADD, new, column->name, NULL);
    if (was == NULL)
        return column->key_rank > 0;

    /* What was made for nulls alone is a text, which takes the values that follow. */
    bool is_retyped = !have_same_type(was, column) && !was->extent.is_null;
    if (is_retyped && is_wider(new, was, column))
        add(changes, ALTER_WIDEN, new, column->name, NULL);
    else if (is_retyped)
        add(difference->rewriting, ALTER_RETYPE, new, column->name, NULL);
    if (refuses_null(was) && !refuses_null(column))
        add(was->key_rank > 0 ? difference->narrowing : changes, ALTER_RELAX, new, column->name,
            NULL);
    return (was->key_rank > 0) != (column->key_rank > 0);
}

static void compare_columns(const struct finder *finder)
{
    const struct schema *new = finder->new;
    struct difference *difference = finder->difference;
    bool rekeys = false;

    for (guint i = 0; i < new->columns->len; i++)
        rekeys |= compare_column(finder, i);
    for (guint i = 0; i < finder->old->columns->len; i++) {
        const struct column *column = schema_column(finder->old, i);
        if (!g_hash_table_contains(finder->unclaimed, column))
            continue;
        rekeys |= column->key_rank > 0;
        if (refuses_null(column))
            add(column->key_rank > 0 ? difference->narrowing : difference->widening, ALTER_RELAX,
                new, column->name, NULL);
        add(difference->narrowing, ALTER_DROP, new, column->name, NULL);
    }
    if (rekeys)
        add(difference->rewriting, ALTER_REKEY, new, NULL, NULL);
}

static void compare_schemas(const struct schema *old, const struct schema *new, bool guesses,
                            struct difference *difference)
{
    g_autofree const struct column **origins = g_new0(const struct column *, new->columns->len + 1);
    g_autoptr(GHashTable) unclaimed = g_hash_table_new(NULL, NULL);
    struct finder finder = {old, new, origins, unclaimed, difference};

    for (guint i = 0; i < old->computed->len; i++) {
        const char *name = computed_at(old, i)->name;
        if (!keeps_computed(computed_at(old, i), new))
            add(schema_find_column(new, name) >= 0 ? difference->rewriting : difference->widening,
                ALTER_DROP_COMPUTED, new, name, NULL);
    }
    find_origins(&finder, guesses);
    compare_columns(&finder);
    for (guint i = 0; i < new->computed->len; i++) {
        if (!keeps_computed(computed_at(new, i), old))
            add(difference->narrowing, ALTER_ADD_COMPUTED, new, computed_at(new, i)->name, NULL);
    }
}

void difference_find(const struct schema *old, const struct schema *new, bool guesses,
                     struct difference *difference)
{
    *difference = (struct difference){g_array_new(FALSE, FALSE, sizeof(struct alteration)),
                                      g_array_new(FALSE, FALSE, sizeof(struct alteration)),
                                      g_array_new(FALSE, FALSE, sizeof(struct alteration))};
    if (new->custom_types->len > 0 && (old == NULL || !schema_has_same_types(old, new)))
        add(difference->widening, ALTER_TYPES, new, NULL, NULL);
    if (old != NULL && schema_redefines_types(old, new))
        add(difference->rewriting, ALTER_REDEFINE, new, NULL, NULL);
    for (guint i = 0; old == NULL && i < new->columns->len; i++)
        add(difference->widening, ALTER_ADD, new, schema_column(new, i)->name, NULL);
    if (old != NULL)
        compare_schemas(old, new, guesses, difference);
}

bool difference_rewrites(const struct difference *difference, enum alteration_kind kind)
{
    for (guint i = 0; i < difference->rewriting->len; i++) {
        if (g_array_index(difference->rewriting, struct alteration, i).kind == kind)
            return true;
    }
    return false;
}

void difference_clear(struct difference *difference)
{
    g_clear_pointer(&difference->widening, g_array_unref);
    g_clear_pointer(&difference->rewriting, g_array_unref);
    g_clear_pointer(&difference->narrowing, g_array_unref);
}
