#include "core/apply/scope.h"

void table_put_scope(struct worker *worker, const struct applied_table *table, const char *lead,
                     GString *sql)
{
    const struct projection *projection = table->projection;

    if (!projection->has_tag)
        return;
    worker->ops->put_name(worker->target,
                          schema_column(projection->to, projection->tag_column)->name,
                          g_string_append(sql, lead));
    worker->ops->put_value(worker->target, table->bound, projection->tag_column, projection->tag,
                           g_string_append(sql, " = "));
}

void table_put_keys(struct worker *worker, const struct applied_table *table, const GArray *places,
                    const struct slice *keys, size_t count, GString *sql)
{
    bool is_list = places->len == 1;

    g_string_append_c(sql, '(');
    for (size_t key = 0; key < count; key++) {
        struct reader values = reader_of(keys[key]);
        for (guint i = 0; i < places->len; i++) {
            size_t place = g_array_index(places, size_t, i);
            struct value value = row_next(&values);
            if (key > 0 || i > 0)
                g_string_append(sql, is_list ? ", " : i > 0 ? " AND " : " OR ");
            if (key == 0 || !is_list) {
                worker->ops->put_name(worker->target,
                                      schema_column(table->bound->schema, place)->name, sql);
                g_string_append(sql, is_list ? " IN (" : " = ");
            }
            if (value.kind == VALUE_TEXT)
                worker->ops->put_value(worker->target, table->bound, place, value.text, sql);
            else
                g_string_append(sql, "NULL");
        }
    }
    g_string_append(sql, is_list ? "))" : ")");
}

static int run_in_scope(struct worker *worker, const struct applied_table *table, const char *head,
                        const char *tail, struct sql_result *result, struct error *error)
{
    const struct schema *schema = table->bound->schema;
    g_autoptr(GString) sql = g_string_new(head);

    worker->ops->put_table(worker->target, schema->namespace, schema->name, sql);
    table_put_scope(worker, table, " WHERE ", sql);
    return worker->ops->run(worker->target, g_string_append(sql, tail)->str, result, error);
}

int table_has_own_rows(struct worker *worker, struct applied_table *table, struct error *error)
{
    g_autoptr(GPtrArray) rows = sql_rows_new();

    if (!table->projection->has_tag)
        return worker->ops->has_rows(worker->target, table->bound, error);
    return run_in_scope(worker, table, "SELECT 1 FROM ", " LIMIT 1",
                        &(struct sql_result){.rows = rows}, error) == 0
               ? rows->len > 0
               : -1;
}

int table_has_others_rows(struct worker *worker, struct applied_table *table, struct error *error)
{
    const struct schema *schema = table->bound->schema;
    g_autoptr(GPtrArray) rows = sql_rows_new();
    g_autoptr(GString) sql = g_string_new("SELECT 1 FROM ");

    if (!table->projection->has_tag || !table->bound->exists)
        return 0;
    worker->ops->put_table(worker->target, schema->namespace, schema->name, sql);
    table_put_scope(worker, table, " WHERE CASE WHEN ", sql);
    g_string_append(sql, " THEN 0 ELSE 1 END = 1 LIMIT 1");
    if (worker->ops->run(worker->target, sql->str, &(struct sql_result){.rows = rows}, error) != 0)
        return -1;
    return rows->len > 0;
}

int table_erase_own(struct worker *worker, struct applied_table *table, size_t place,
                    struct slice value, struct error *error)
{
    g_autoptr(GString) condition = g_string_new(table->projection->has_tag ? " AND " : " WHERE ");

    worker->ops->put_name(worker->target, schema_column(table->bound->schema, place)->name,
                          condition);
    worker->ops->put_value(worker->target, table->bound, place, value,
                           g_string_append(condition, " = "));
    if (ledger_mark(worker->ledger, table->trail, error) != 0)
        return -1;
    return run_in_scope(worker, table, "DELETE FROM ", condition->str, NULL, error);
}

int table_empty_own(struct worker *worker, struct applied_table *table, const char *trail,
                    struct error *error)
{
    if (ledger_mark(worker->ledger, trail, error) != 0)
        return -1;
    if (table->projection->has_tag)
        return run_in_scope(worker, table, "DELETE FROM ", "", NULL, error);

    int has_rows = table_has_own_rows(worker, table, error);
    if (has_rows < 0 || (has_rows > 0 && ledger_check_unshared(worker->ledger, "emptying",
                                                               table->bound->schema, error) != 0))
        return -1;
    return worker->ops->empty_table(worker->target, table->bound, error);
}
