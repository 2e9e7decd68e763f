#include "core/rules/shape.h"

#include "core/rules/fates.h"
#include "core/rules/portable.h"
#include "core/rules/tokens.h"

enum {
    MICROSECOND_DIGITS = 6
};

struct shaper {
    const struct rules *rules;
    const struct schema *from;
    const struct fates *fates;
    struct schema *to;
    GArray *outlets;
};

static bool wants_index(const struct schema *schema, const struct column *column)
{
    for (guint i = 0; i < schema->cascades->len; i++) {
        const struct cascade_end *child = &schema_cascade(schema, i)->child;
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

struct schema *shape_measure(const struct rules *rules, const struct schema *from)
{
    struct schema *measured = schema_copy(from);

    for (guint i = 0; i < measured->columns->len; i++) {
        struct column *column = &g_array_index(measured->columns, struct column, i);
        column->extent.type = column->type;
        rules->source->measure_column(from, schema_column(from, i), &column->extent);
        column->is_native = rules->is_like || (rules->target->knows_type != NULL &&
                                               rules->target->knows_type(from, column));
        column->wants_index = wants_index(from, column);
    }
    return measured;
}

static void clear_outlet(void *data)
{
    struct outlet *outlet = data;

    g_clear_pointer(&outlet->sets, g_ptr_array_unref);
}

GArray *shape_new_outlets(void)
{
    GArray *outlets = g_array_new(FALSE, FALSE, sizeof(struct outlet));

    g_array_set_clear_func(outlets, clear_outlet);
    return outlets;
}

struct column shape_copy_column(const struct column *column)
{
    struct column copy = *column;

    copy.name = g_strdup(column->name);
    copy.type_name = g_strdup(column->type_name);
    copy.collation = g_strdup(column->collation);
    return copy;
}

void shape_retype(struct column *column, const struct rule *set)
{
    enum value_type type = set->type_name != NULL ? set->type : TYPE_TEXT;
    bool has_clock = type == TYPE_TIME || type == TYPE_DATETIME || type == TYPE_INSTANT;

    if (set->type_name == NULL && column->type_name != NULL)
        return;
    column->type_name = (char *)(set->type_name != NULL ? set->type_name : "text");
    column->type = type;
    column->array_delimiter = 0;
    column->collation = NULL;
    column->is_native = false;
    column->extent =
        (struct extent){type, .bits = type == TYPE_INTEGER || type == TYPE_FLOAT ? 64 : 0,
                        .has_scale = has_clock, .scale = has_clock ? MICROSECOND_DIGITS : 0};
}

static const char *name_after(struct fate fate, const char *name)
{
    return fate.rename != NULL ? fate.rename->new_name : name;
}

static int check_name_is_free(const struct schema *to, const char *name, struct error *error)
{
    if (!rules_know_column(to, name))
        return 0;
    error_set(error, EINVAL, "the rules make two columns named %s", name);
    return error_hint(error, "rename or omit one of them; every rule takes the source's names");
}

static struct column target_column(const struct rules *rules, const struct outlet *outlet,
                                   struct fate fate)
{
    struct column column = shape_copy_column(&outlet->form);

    if (fate.rename != NULL) {
        column.source_name = column.name;
        column.name = g_strdup(fate.rename->new_name);
    }
    if (!rules->is_like && !column.is_native && portable_is_needed(&column))
        portable_retype(&column);
    if (outlet->sets != NULL) {
        column.not_null = column.key_rank > 0;
        column.extent.is_unsure = true;
    }
    column.extent.lacks &= ~(unsigned)LACKS_NULL;
    column.extent.lacks |= column.not_null ? LACKS_NULL : 0;
    return column;
}

static int add_column(const struct shaper *shaper, int source, const struct column *initial,
                      struct error *error)
{
    struct fate fate = fates_of(shaper->fates, initial->name);
    struct outlet outlet = {source, .initial = *initial, .form = *initial};

    if (fate.omit != NULL && initial->key_rank > 0) {
        error_set(error, EINVAL, "%s: the column is part of the key", fate.omit->label);
        return error_hint(error,
                          "the target needs it to find rows; `set` can give it other values");
    }
    if (fate.omit != NULL)
        return 0;
    if (check_name_is_free(shaper->to, name_after(fate, initial->name), error) != 0)
        return -1;
    outlet.sets = fate.sets != NULL ? g_ptr_array_ref(fate.sets) : NULL;
    for (guint i = 0; fate.sets != NULL && i < fate.sets->len; i++)
        shape_retype(&outlet.form, fate.sets->pdata[i]);
    outlet.is_converted =
        !shaper->rules->is_like && !outlet.form.is_native && portable_changes_text(&outlet.form);
    g_array_append_val(shaper->outlets, outlet);

    struct column column = target_column(shaper->rules, &outlet, fate);
    g_array_append_val(shaper->to->columns, column);
    return 0;
}

static int add_columns(const struct shaper *shaper, struct error *error)
{
    const GPtrArray *added = shaper->fates->added;

    for (guint i = 0; i < shaper->from->columns->len; i++) {
        if (add_column(shaper, (int)i, schema_column(shaper->from, i), error) != 0)
            return -1;
    }
    for (guint i = 0; i < added->len; i++) {
        if (add_column(shaper, -1, &(struct column){.name = added->pdata[i]}, error) != 0)
            return -1;
    }
    if (shaper->outlets->len > 0 || shaper->from->columns->len == 0)
        return 0;
    error_set(error, EINVAL, "the rules omit every column");
    return error_hint(error, "put the table in `exclude` instead");
}

/* A like engine would be given the expression as it is. */
static int check_inputs(const struct shaper *shaper, const struct computed_column *column,
                        struct error *error)
{
    GHashTableIter each;
    const struct fate *fate;

    g_hash_table_iter_init(&each, shaper->fates->by_name);
    while (shaper->rules->is_like && g_hash_table_iter_next(&each, NULL, (void **)&fate)) {
        const struct rule *rule = fate->omit != NULL ? fate->omit : fate->rename;
        if (rule == NULL || !tokens_mention(column->expression, rule->column))
            continue;
        error_set(error, EINVAL, "%s: %s is computed from that column", rule->label, column->name);
        return error_hint(error, "omit %s, or `set` it", column->name);
    }
    return 0;
}

static unsigned count_outlets_before(const GArray *outlets, unsigned place)
{
    unsigned count = 0;

    for (guint i = 0; i < outlets->len; i++) {
        int source = g_array_index(outlets, struct outlet, i).source;
        count += source >= 0 && (unsigned)source < place;
    }
    return count;
}

static int add_computed(const struct shaper *shaper, struct error *error)
{
    for (guint i = 0; i < shaper->from->computed->len; i++) {
        const struct computed_column *column =
            &g_array_index(shaper->from->computed, struct computed_column, i);
        struct fate fate = fates_of(shaper->fates, column->name);
        const char *name = name_after(fate, column->name);
        if (fate.omit != NULL || fate.sets != NULL)
            continue;
        if (check_name_is_free(shaper->to, name, error) != 0 ||
            check_inputs(shaper, column, error) != 0)
            return -1;

        struct computed_column copy = {g_strdup(name), g_strdup(column->type_name),
                                       g_strdup(column->expression),
                                       count_outlets_before(shaper->outlets, column->place)};
        g_array_append_val(shaper->to->computed, copy);
    }
    return 0;
}

/* It is the last column, and the first of the key, so that the key's index finds a source's rows.
 */
static int add_tag(const struct shaper *shaper, struct error *error)
{
    const struct rule *tag = shaper->rules->tag;
    GArray *columns = shaper->to->columns;

    if (tag == NULL)
        return 0;
    if (rules_know_column(shaper->to, tag->new_name)) {
        error_set(error, EINVAL, "%s: the table has a column of that name", tag->label);
        return error_hint(error, "give the tag another name, or rename the column");
    }

    struct column column = {tag->new_name, .not_null = true, .key_rank = shaper->from->has_key};
    shape_retype(&column, tag);
    column.extent.lacks = LACKS_NULL | (tag->type == TYPE_TEXT ? LACKS_NUL_CHARACTER : 0);
    column.extent.characters = tag->type == TYPE_TEXT ? TAG_CHARACTERS : 0;
    for (guint i = 0; i < columns->len; i++) {
        struct column *other = &g_array_index(columns, struct column, i);
        other->key_rank += other->key_rank > 0;
    }

    struct outlet outlet = {-1, .initial = column, .form = column,
                            .constant = slice_of_text(tag->value)};
    g_array_append_val(shaper->outlets, outlet);
    column = shape_copy_column(&column);
    g_array_append_val(columns, column);
    return 0;
}

static bool is_mentioned(const struct shaper *shaper, const struct custom_type *type)
{
    const GArray *types = shaper->from->custom_types;
    const struct schema *to = shaper->to;
    bool is_found = false;

    for (guint i = 0; i < to->columns->len; i++)
        is_found |= strstr(schema_column(to, i)->type_name, type->type_name) != NULL;
    for (guint i = 0; i < to->computed->len; i++)
        is_found |= strstr(g_array_index(to->computed, struct computed_column, i).type_name,
                           type->type_name) != NULL;
    for (guint i = 0; i < types->len; i++)
        is_found |=
            strstr(g_array_index(types, struct custom_type, i).definition, type->type_name) != NULL;
    return is_found;
}

/* A type that no definition spells out, such as an extension's, is not needed for a column that
 * does not get to the target. */
static void add_custom_types(const struct shaper *shaper)
{
    bool has_rules = g_hash_table_size(shaper->fates->by_name) > 0;

    for (guint i = 0; shaper->rules->is_like && i < shaper->from->custom_types->len; i++) {
        const struct custom_type *type =
            &g_array_index(shaper->from->custom_types, struct custom_type, i);
        if (has_rules && !is_mentioned(shaper, type))
            continue;

        struct custom_type copy = {g_strdup(type->namespace), g_strdup(type->type_name),
                                   g_strdup(type->definition)};
        g_array_append_val(shaper->to->custom_types, copy);
    }
}

struct schema *shape_make(const struct rules *rules, const struct schema *measured, GArray *outlets,
                          struct error *error)
{
    g_autofree char *namespace = NULL;
    g_autofree char *name = NULL;
    g_auto(fates_t) fates = {0};

    rules_name_table(rules, measured->namespace, measured->name, &namespace, &name);

    g_autoptr(schema_ref_t) to = schema_new(measured->dialect, namespace, name);
    struct shaper shaper = {rules, measured, &fates, to, outlets};
    if (fates_gather(&fates, rules, measured, error) != 0 || add_columns(&shaper, error) != 0 ||
        add_computed(&shaper, error) != 0 || add_tag(&shaper, error) != 0)
        return NULL;
    add_custom_types(&shaper);
    to->is_in_place =
        strcmp(namespace, measured->namespace) == 0 && strcmp(name, measured->name) == 0;
    return schema_seal(g_steal_pointer(&to));
}
