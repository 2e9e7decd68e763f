#include "core/apply/cascade_sql.h"

#include "core/apply/scope.h"
#include "core/apply/tables.h"
#include "core/apply/trail.h"

bool cascade_sql_can_name(const struct applied_table *table, char **columns)
{
    for (; *columns != NULL; columns++) {
        if (projection_plain_column(table->projection, *columns) < 0)
            return false;
    }
    return true;
}

static size_t place_of(const struct applied_table *table, const char *column)
{
    return (size_t)projection_plain_column(table->projection, column);
}

static enum value_type type_of(const struct applied_table *table, const char *column)
{
    return schema_column(table->bound->schema, place_of(table, column))->type;
}

bool cascade_sql_can_read(const struct applied_table *table, char **columns)
{
    const unsigned readable =
        1 << TYPE_INTEGER | 1 << TYPE_TEXT | 1 << TYPE_BINARY | 1 << TYPE_DATE | 1 << TYPE_DECIMAL;

    if (!cascade_sql_can_name(table, columns))
        return false;
    for (; *columns != NULL; columns++) {
        if (!(readable >> type_of(table, *columns) & 1))
            return false;
    }
    return true;
}

static void put_table(struct worker *worker, const char *lead, const struct applied_table *table,
                      GString *sql)
{
    const struct schema *schema = table->bound->schema;

    worker->ops->put_table(worker->target, schema->namespace, schema->name,
                           g_string_append(sql, lead));
}

static void put_column(struct worker *worker, const char *lead, const struct applied_table *table,
                       const char *column, GString *sql)
{
    worker->ops->put_name(worker->target,
                          schema_column(table->bound->schema, place_of(table, column))->name,
                          g_string_append(sql, lead));
}

static void put_equation(struct worker *worker, const char *lead, const struct applied_table *table,
                         const char *column, struct value value, GString *sql)
{
    put_column(worker, lead, table, column, sql);
    g_string_append(sql, value.kind == VALUE_TEXT ? " = " : " = NULL");
    if (value.kind == VALUE_TEXT)
        worker->ops->put_value(worker->target, table->bound, place_of(table, column), value.text,
                               sql);
}

char *cascade_sql_condition(struct worker *worker, const struct applied_table *table,
                            char **columns, GBytes **keys, size_t count)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autofree struct slice *rows = g_new(struct slice, count);
    GString *sql = g_string_new(NULL);

    for (; *columns != NULL; columns++)
        g_array_append_vals(places, &(size_t){place_of(table, *columns)}, 1);
    for (size_t i = 0; i < count; i++)
        rows[i] = slice_of_bytes(keys[i]);
    table_put_keys(worker, table, places, rows, count, sql);
    table_put_scope(worker, table, " AND ", sql);
    return g_string_free(sql, FALSE);
}

char *cascade_sql_is_orphan(struct worker *worker, const struct cascade *cascade,
                            const struct applied_table *parent, const struct applied_table *child)
{
    GString *sql = g_string_new(NULL);
    char **columns = cascade->child.columns;

    put_table(worker, "NOT EXISTS (SELECT 1 FROM ", parent, sql);
    for (size_t i = 0; columns[i] != NULL; i++) {
        put_column(worker, i > 0 ? " AND cdcfs_parent." : " cdcfs_parent WHERE cdcfs_parent.",
                   parent, cascade->parent.columns[i], sql);
        put_table(worker, " = ", child, sql);
        put_column(worker, ".", child, columns[i], sql);
    }
    table_put_scope(worker, parent, " AND cdcfs_parent.", sql);
    table_put_scope(worker, child, " AND ", g_string_append_c(sql, ')'));
    return g_string_free(sql, FALSE);
}

static GBytes *key_of(const struct applied_table *table, char **columns, char **row)
{
    GString *key = g_string_new(NULL);

    for (size_t i = 0; columns[i] != NULL; i++) {
        g_autofree char *binary = NULL;
        if (type_of(table, columns[i]) == TYPE_BINARY) {
            g_autofree char *hex = g_ascii_strdown(row[i], -1);
            binary = g_strconcat("\\x", hex, NULL);
        }
        row_put(key, (struct value){VALUE_TEXT, slice_of_text(binary != NULL ? binary : row[i])});
    }
    return g_string_free_to_bytes(key);
}

int cascade_sql_read_keys(struct worker *worker, const struct applied_table *table, char **columns,
                          const char *condition, unsigned most, GPtrArray *keys,
                          struct error *error)
{
    const struct sql_words *words = &worker->ops->words;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(GPtrArray) rows = sql_rows_new();

    for (size_t i = 0; columns[i] != NULL; i++) {
        bool is_binary = type_of(table, columns[i]) == TYPE_BINARY;
        g_string_append(sql, i > 0 ? ", " : "SELECT DISTINCT ");
        put_column(worker, is_binary ? words->start_hex : "", table, columns[i], sql);
        g_string_append(sql, is_binary ? words->end_hex : "");
    }
    put_table(worker, " FROM ", table, sql);
    g_string_append_printf(sql, " WHERE %s", condition);
    for (size_t i = 0; columns[i] != NULL; i++) {
        put_column(worker, " AND ", table, columns[i], sql);
        g_string_append(sql, " IS NOT NULL");
    }
    g_string_append_printf(sql, " LIMIT %u", most);
    if (worker->ops->run(worker->target, sql->str, &(struct sql_result){.rows = rows}, error) != 0)
        return -1;
    for (guint i = 0; i < rows->len; i++)
        g_ptr_array_add(keys, key_of(table, columns, rows->pdata[i]));
    return 0;
}

static void put_assignments(struct worker *worker, const struct applied_table *table,
                            GHashTable *assigned, GString *sql)
{
    const char *lead = " SET ";
    GHashTableIter each;
    GBytes *bytes;
    char *column;

    g_hash_table_iter_init(&each, assigned);
    for (; g_hash_table_iter_next(&each, (void **)&column, (void **)&bytes); lead = ", ") {
        struct value value = {.kind = VALUE_NULL};
        if (bytes != NULL)
            value = (struct value){VALUE_TEXT, slice_of_bytes(bytes)};
        put_equation(worker, lead, table, column, value, sql);
    }
    g_string_append(sql, table->bound->pinned != NULL ? table->bound->pinned : "");
}

static int check_fit(const struct applied_table *table, GHashTable *assigned, struct error *error)
{
    const struct schema *from = table->projection->from;
    g_autoptr(GString) row = g_string_new(NULL);
    g_autofree struct value *values = g_new(struct value, table->bound->schema->columns->len);

    for (guint i = 0; i < table->bound->schema->columns->len; i++)
        values[i] = (struct value){.kind = VALUE_ABSENT};
    for (guint i = 0; i < from->columns->len; i++) {
        GBytes *bytes = g_hash_table_lookup(assigned, schema_column(from, i)->name);
        if (bytes != NULL)
            values[place_of(table, schema_column(from, i)->name)] =
                (struct value){VALUE_TEXT, slice_of_bytes(bytes)};
    }
    for (guint i = 0; i < table->bound->schema->columns->len; i++)
        row_put(row, values[i]);
    return table_check_values(table, slice_of(row), error);
}

int cascade_sql_change(struct worker *worker, const struct applied_table *table,
                       GHashTable *assigned, const char *condition, struct error *error)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    put_table(worker, assigned != NULL ? "UPDATE " : "DELETE FROM ", table, sql);
    if (assigned != NULL)
        put_assignments(worker, table, assigned, sql);
    g_string_append_printf(sql, " WHERE %s", condition);
    if ((assigned != NULL && check_fit(table, assigned, error) != 0) ||
        ledger_mark(worker->ledger, trail_start(worker, table), error) != 0)
        return -1;
    return worker->ops->run(worker->target, sql->str, NULL, error);
}
