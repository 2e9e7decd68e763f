#include "connectors/postgres/shape.h"

enum {
    SHAPE_FIELDS = 8,
    COLUMN_FIELDS = 10 /* and the collation, unless an older release has stored the shape */
};
enum {
    LEAF_ID,
    LEAF_STORAGE,
    LEAF_VERSION,
    LEAF_LAST_DEFAULTED,
    LEAF_WAS_BORN,
    LEAF_FIELDS
};

static unsigned to_number(const char *text)
{
    return (unsigned)g_ascii_strtoll(text, NULL, 10);
}

static void clear_column(void *column)
{
    g_strfreev(((struct shape_column *)column)->fields);
}

static bool add_column(struct shape *shape, const char *text)
{
    g_auto(GStrv) fields = array_split(text);

    if (g_strv_length(fields) < COLUMN_FIELDS)
        return false;

    struct shape_column column = {
        .number = to_number(fields[0]),
        .name = fields[1],
        .type = to_number(fields[2]),
        .modifier = (int32_t)to_number(fields[3]),
        .type_name = fields[4],
        .not_null = *fields[5] == 't',
        .key_rank = to_number(fields[6]),
        .expression = fields[7],
        .version = fields[8],
        .spellings = fields[9],
        .collation = fields[10],
    };
    column.fields = g_steal_pointer(&fields);
    g_array_append_val(shape->columns, column);
    return true;
}

struct shape *shape_parse(const char *text)
{
    g_autoptr(shape_t) shape = g_new0(struct shape, 1);
    char **fields = shape->fields = array_split(text);

    shape->text = g_strdup(text);
    shape->columns = g_array_new(FALSE, FALSE, sizeof(struct shape_column));
    g_array_set_clear_func(shape->columns, clear_column);
    if (g_strv_length(fields) != SHAPE_FIELDS)
        return NULL;
    shape->namespace = fields[0];
    shape->name = fields[1];
    shape->is_partitioned = *fields[2] == 'p';
    shape->is_partition = *fields[3] == 't';
    shape->membership = fields[4];
    shape->is_unlisted = g_str_has_prefix(fields[4], UNLISTED);
    shape->column_slots = to_number(fields[5]);
    shape->leaves = array_split(fields[7]);

    g_auto(GStrv) columns = array_split(fields[6]);
    for (char **column = columns; *column != NULL; column++) {
        if (!add_column(shape, *column))
            return NULL;
    }
    return g_steal_pointer(&shape);
}

void shape_free(struct shape *shape)
{
    if (shape == NULL)
        return;
    g_free(shape->text);
    g_strfreev(shape->fields);
    g_strfreev(shape->leaves);
    g_array_unref(shape->columns);
    g_free(shape);
}

const struct shape_column *shape_find_column(const struct shape *shape, const char *name)
{
    for (guint i = 0; shape != NULL && i < shape->columns->len; i++) {
        if (strcmp(shape_column(shape, i)->name, name) == 0)
            return shape_column(shape, i);
    }
    return NULL;
}

/* Renaming an enum's label, or altering a composite, changes every value that has it. */
static bool keeps_spellings(const struct shape_column *before, const struct shape_column *column)
{
    g_auto(GStrv) spellings = g_strsplit(before->spellings, " ", -1);

    for (char **spelling = spellings; *spelling != NULL; spelling++) {
        if (strstr(column->spellings, *spelling) == NULL)
            return false;
    }
    return true;
}

/* Columns are told apart by number, since a rename and a drop with an add look alike by name.
 * Returns whether any column was added or redefined. */
static bool compare_columns(const struct shape *old, const struct shape *new,
                            struct shape_difference *difference)
{
    bool is_redefined = false;

    for (guint i = 0; i < new->columns->len; i++) {
        const struct shape_column *column = shape_column(new, i);
        const struct shape_column *before = shape_find_column(old, column->name);
        is_redefined |= before == NULL || strcmp(before->version, column->version) != 0;
        if (before == NULL)
            difference->values_changed |= column->number <= old->column_slots;
        else
            difference->values_changed |=
                before->number != column->number || before->type != column->type ||
                !keeps_spellings(before, column) ||
                (*before->expression != '\0' && *column->expression == '\0');
    }
    return is_redefined;
}

/* Empty if there is none. */
static const char *find_leaf(const struct shape *shape, uint32_t oid)
{
    char **leaf = shape->leaves;

    while (*leaf != NULL && to_number(*leaf) != oid)
        leaf++;
    return *leaf != NULL ? *leaf : "";
}

static bool has_first_storage(char **leaf)
{
    return to_number(leaf[LEAF_STORAGE]) == to_number(leaf[LEAF_ID]);
}

bool shape_has_leaf_since_birth(const struct shape *shape, uint32_t oid)
{
    g_auto(GStrv) fields = g_strsplit(find_leaf(shape, oid), " ", -1);

    return g_strv_length(fields) == LEAF_FIELDS && *fields[LEAF_WAS_BORN] == 't' &&
           has_first_storage(fields);
}

uint32_t shape_leaf_since(const struct shape *shape, uint32_t oid)
{
    const char *since = strchr(find_leaf(shape, oid), '@');

    return since != NULL ? to_number(since + 1) : 0;
}

/* Maps each leaf's id to its fields. */
static GHashTable *leaves_of(const struct shape *shape)
{
    GHashTable *leaves =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_strfreev);

    for (char **leaf = shape->leaves; *leaf != NULL; leaf++) {
        g_auto(GStrv) fields = g_strsplit(*leaf, " ", -1);
        char *id = fields[LEAF_ID];
        if (g_strv_length(fields) == LEAF_FIELDS)
            g_hash_table_replace(leaves, id, g_steal_pointer(&fields));
    }
    return leaves;
}

bool shape_adds_rewritten_leaf(const struct shape *old, const struct shape *new)
{
    g_autoptr(GHashTable) old_leaves = old != NULL ? leaves_of(old) : NULL;
    g_autoptr(GHashTable) new_leaves = leaves_of(new);
    GHashTableIter each;
    char **leaf;

    g_hash_table_iter_init(&each, new_leaves);
    while (g_hash_table_iter_next(&each, NULL, (void **)&leaf)) {
        if (!has_first_storage(leaf) &&
            (old == NULL || !g_hash_table_contains(old_leaves, leaf[LEAF_ID])))
            return true;
    }
    return false;
}

struct shape_difference shape_compare(const struct shape *old, const struct shape *new)
{
    struct shape_difference difference = {.attached_leaves =
                                              g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    g_autoptr(GHashTable) old_leaves = leaves_of(old);
    g_autoptr(GHashTable) new_leaves = leaves_of(new);
    bool is_redefined = compare_columns(old, new, &difference);
    const char *mover = NULL;
    bool has_one_mover = true;
    unsigned kept = 0;
    unsigned moved = 0;
    GHashTableIter each;
    char **leaf;

    g_hash_table_iter_init(&each, new_leaves);
    while (g_hash_table_iter_next(&each, NULL, (void **)&leaf)) {
        char **before = g_hash_table_lookup(old_leaves, leaf[LEAF_ID]);
        uint32_t oid = to_number(leaf[LEAF_ID]);
        if (before == NULL && *leaf[LEAF_WAS_BORN] != 't')
            g_array_append_val(difference.attached_leaves, oid);
        difference.values_changed |=
            to_number(leaf[LEAF_LAST_DEFAULTED]) >
            (before != NULL ? to_number(before[LEAF_LAST_DEFAULTED]) : old->column_slots);
        if (before == NULL)
            continue;
        kept++;
        if (strcmp(before[LEAF_STORAGE], leaf[LEAF_STORAGE]) != 0) {
            moved++;
            has_one_mover &= mover == NULL || strcmp(mover, leaf[LEAF_VERSION]) == 0;
            mover = leaf[LEAF_VERSION];
        }
    }

    /* New storage alone is a TRUNCATE or a VACUUM FULL. With a changed column it may be
     * a rewrite. */
    difference.values_changed |= moved > 0 && is_redefined;
    difference.may_be_truncated = moved > 0 && (new->is_partitioned || new->is_unlisted);
    difference.truncator = mover != NULL ? to_number(mover) : 0;
    difference.rows_changed = kept < g_hash_table_size(old_leaves) ||
                              (difference.may_be_truncated && (moved < kept || !has_one_mover));
    return difference;
}
