#include "connectors/postgres/unseen.h"

/* In doubt, it has. */
static int has_rows(struct tracker *tracker, uint32_t oid, enum rows known, struct error *error)
{
    if (known != ROWS_UNKNOWN)
        return known == ROWS_SOME;

    g_autoptr(PGresult) result = link_query(
        tracker->sql, error, "SELECT " HAS_ROWS_SQL("t.id") " FROM (SELECT %u::oid) t (id)", oid);
    if (result == NULL)
        return error->class == ERROR_CONFLICT ? 1 : -1;
    return PQgetisnull(result, 0, 0) || result_is_true(result, 0, 0);
}

static char *column_identity(const struct shape *shape, const char *column)
{
    g_autofree char *table = schema_identity(shape->namespace, shape->name);

    return schema_identity(table, column);
}

/* Notes the columns that have gone. Returns whether a new one has the name of an earlier one, whose
 * values a reader may still hold. */
static bool reuses_column_name(struct tracker *tracker, const struct shape *old,
                               const struct shape *shape)
{
    GHashTable *once_captured = tracker->output.catalog->once_captured;
    bool reuses = false;

    for (guint i = 0; i < old->columns->len; i++) {
        if (shape_find_column(shape, shape_column(old, i)->name) == NULL)
            g_hash_table_add(once_captured, column_identity(shape, shape_column(old, i)->name));
    }
    for (guint i = 0; i < shape->columns->len; i++) {
        const struct shape_column *column = shape_column(shape, i);
        g_autofree char *identity =
            column->number > old->column_slots ? column_identity(shape, column->name) : NULL;
        reuses |= identity != NULL && g_hash_table_contains(once_captured, identity);
    }
    return reuses;
}

/* An earlier release has stored a membership without what follows the plus sign. */
static bool has_stayed_published(const struct shape *old, const struct shape *shape)
{
    const char *rest = g_str_has_prefix(shape->membership, old->membership)
                           ? shape->membership + strlen(old->membership)
                           : NULL;

    return rest != NULL &&
           (*rest == '\0' || (*rest == '+' && strchr(old->membership, '+') == NULL));
}

static int differs_unseen(struct tracker *tracker, const struct sighting *sighting,
                          const struct shape *old, const struct shape *shape, struct error *error)
{
    struct shape_difference difference = shape_compare(old, shape);
    g_autoptr(GArray) attached = difference.attached_leaves;
    void *truncator = NULL;

    g_hash_table_steal_extended(tracker->truncated, GUINT_TO_POINTER(sighting->oid), NULL,
                                &truncator);
    int differs = difference.rows_changed ||
                  (difference.may_be_truncated && (shape->is_partitioned || !tracker->has_notes) &&
                   difference.truncator != GPOINTER_TO_UINT(truncator)) ||
                  !has_stayed_published(old, shape);

    difference.values_changed |= reuses_column_name(tracker, old, shape);
    /* Only at the change itself does an empty table prove that no row was affected. */
    if (!differs && difference.values_changed)
        differs = sighting->rows != ROWS_NONE;
    for (guint i = 0; differs == 0 && i < attached->len; i++)
        differs = has_rows(tracker, g_array_index(attached, uint32_t, i), ROWS_UNKNOWN, error);
    return differs;
}

int unseen_changes(struct tracker *tracker, const struct sighting *sighting,
                   const struct shape *shape, struct error *error)
{
    const struct catalog_entry *entry = tracker_entry(tracker, sighting->oid);
    g_autoptr(shape_t) old = entry != NULL && entry->is_captured ? shape_parse(entry->memo) : NULL;
    g_autofree char *identity = schema_identity(shape->namespace, shape->name);

    if (old != NULL && strcmp(old->namespace, shape->namespace) == 0 &&
        strcmp(old->name, shape->name) == 0)
        return differs_unseen(tracker, sighting, old, shape, error);
    if (g_hash_table_contains(tracker->output.catalog->once_captured, identity))
        return 1;
    return has_rows(tracker, sighting->oid, sighting->rows, error);
}

bool unseen_renames(const struct schema *before, const struct schema *shown,
                    const struct schema *sighted)
{
    int last = -1;

    for (guint i = 0; i < before->columns->len; i++) {
        const char *name = schema_column(before, i)->name;
        if (schema_find_column(sighted, name) < 0)
            continue;
        int place = schema_find_column(shown, name);
        if (place <= last)
            return true;
        last = place;
    }
    return false;
}

bool unseen_truncations(const struct catalog_entry *entry, const struct shape *shape)
{
    g_autoptr(shape_t) old = entry != NULL && entry->is_captured ? shape_parse(entry->memo) : NULL;

    return shape->is_partitioned && shape_adds_rewritten_leaf(old, shape);
}
