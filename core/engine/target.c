#include "core/engine/target.h"

#include "core/model/bulk.h"
#include "core/rules/normal.h"

#include <inttypes.h>

const char *target_find_twins(const struct schema *schema, char *(*fold)(const char *, gssize),
                              const char **earlier)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < schema->columns->len; i++) {
        char *name = schema_column(schema, i)->name;
        char *folded = fold(name, -1);
        *earlier = g_hash_table_lookup(seen, folded);
        if (!g_hash_table_insert(seen, folded, name))
            return name;
    }
    return NULL;
}

int target_miscount(uint64_t affected, struct error *error)
{
    error_set(error, ENOENT, "the target has %s such row", affected == 0 ? "no" : "more than one");
    error_hint(error, "give it that one row, and the applier goes on by itself; or `skip` the "
                      "transaction, `copy` the table anew, or choose an `on_conflict`");
    return error_as_conflict(error);
}

int target_lacks_column(const struct schema *schema, const struct column *column,
                        const char *add_column, struct error *error)
{
    error_set(error, EINVAL, "%s has no column %s on the target", schema->label, column->name);
    error_hint(
        error,
        "%s;  or rename the column that it was; or drop the table, which is then copied anew",
        add_column);
    return error_as_conflict(error);
}

int target_alters_column(const struct schema *schema, const struct column *column,
                         const char *type_name, const char *remedy, struct error *error)
{
    error_set(error, EINVAL, "%s.%s is %s on the target, which may alter the source's %s",
              schema->label, column->name, type_name, column->type_name);
    error_hint(error, "%s", remedy);
    return error_as_conflict(error);
}

int target_goes_stale(const struct schema *schema, const struct computed_column *column,
                      struct error *error)
{
    error_set(error, EINVAL,
              "%s.%s is generated on the source, which does not send it, and would go stale as a "
              "plain column on the target",
              schema->label, column->name);
    error_hint(error, "drop it there, or make it GENERATED ALWAYS AS (%s) STORED",
               column->expression);
    return error_as_conflict(error);
}

int target_check_set(const struct row_set *set, uint64_t affected, struct error *error)
{
    if (affected == set->expected)
        return 0;
    error_set(error, ENOENT, "a set of changes to %s affected %" PRIu64 " rows, not %" PRIu64,
              set->table->schema->label, affected, set->expected);
    error->class = ERROR_CONFLICT;
    return -1;
}

int target_write_set(const struct target_ops *ops, struct target *target, const struct row_set *set,
                     struct error *error)
{
    uint64_t affected;

    if (ops->write_set(target, set->table, set->op, set->rows, set->count, &affected, error) != 0)
        return -1;
    return target_check_set(set, affected, error);
}

int target_pass_lines(const struct schema *schema, struct slice lines,
                      int (*take)(void *data, struct slice row, struct error *error), void *data,
                      struct error *error)
{
    g_autoptr(GString) given = g_string_new(NULL);
    g_autoptr(GString) row = g_string_new(NULL);

    for (struct reader in = reader_of(lines); reader_has_more(&in);) {
        bulk_take_row(&in, schema->columns->len, g_string_truncate(given, 0));

        struct reader values = reader_of(slice_of(given));
        g_string_truncate(row, 0);
        for (guint i = 0; i < schema->columns->len; i++)
            normal_put_canonical(schema_column(schema, i), row_next(&values), row);
        if (take(data, slice_of(row), error) != 0) {
            error->class = ERROR_FATAL;
            return -1;
        }
    }
    return 0;
}
