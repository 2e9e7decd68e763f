/* A statement for each change. */
#include "connectors/mysql/target/target.h"

void change_put_values(const struct bound_table *table, struct slice row, GString *sql)
{
    struct reader values = reader_of(row);

    bytes_put_byte(sql, '(');

    size_t start = sql->len;
    for (size_t i = 0; i < table->column_count; i++) {
        struct value value = row_next(&values);
        if (table->columns[i].field->is_generated)
            continue;
        if (sql->len > start)
            bytes_put_byte(sql, ',');
        literal_put(&table->columns[i], value, sql);
    }
    bytes_put_byte(sql, ')');
}

/* Assignments take effect from left to right, so pinning a column keeps its new value too. */
static void put_assignments(const struct bound_table *table, struct slice row, GString *sql)
{
    struct reader values = reader_of(row);

    for (size_t i = 0; i < table->column_count; i++) {
        const struct bound_column *column = &table->columns[i];
        struct value value = row_next(&values);
        if (i > 0)
            bytes_put_byte(sql, ',');
        g_string_append_c(g_string_append(sql, column->name), '=');
        if (column->field->is_generated)
            bytes_put_literal(sql, "DEFAULT");
        else if (value.kind == VALUE_ABSENT)
            g_string_append(sql, column->name);
        else
            literal_put(column, value, sql);
    }
    bytes_put(sql, table->pinned->str, table->pinned->len);
}

/* The clause acts on a clash in any unique index. If that is not the key's, the subquery fails. */
static void put_upsert(const struct bound_table *table, struct slice row, GString *sql)
{
    const char *name = table->columns[0].name;

    g_string_append_printf(sql, " ON DUPLICATE KEY UPDATE %s=IF(", name);
    match_put_row(table, row, sql);
    g_string_append_printf(sql, ",%s,(SELECT NULL UNION ALL SELECT NULL)),", name);
    put_assignments(table, row, sql);
}

/* Only IGNORE stores an enum's empty value. It turns errors into warnings, which are counted. */
int change_add(struct pipeline *pipeline, const struct bound_table *table,
               const struct change *change, struct error *error)
{
    static const char *const verbs[] = {
        [OP_INSERT] = "INSERT ", [OP_UPDATE] = "UPDATE ", [OP_DELETE] = "DELETE FROM "};
    GString *sql = pipeline->target->sql;
    int blanks = change->op != OP_DELETE ? literal_check_row(table, change->after, error) : 0;

    /* What comes before it may fail first. */
    if (blanks < 0) {
        pipeline_flush(pipeline, error);
        return -1;
    }
    g_string_append(sql, verbs[change->op]);
    g_string_append(sql, blanks > 0 ? "IGNORE " : "");
    g_string_append(sql, table->name);
    if (change->op == OP_INSERT) {
        g_string_append(sql, table->insert_head->str);
        change_put_values(table, change->after, sql);
        if (table->table.upserts)
            put_upsert(table, change->after, sql);
        return pipeline_end_statement(pipeline, table, (unsigned)blanks, error);
    }
    if (change->op == OP_UPDATE) {
        bytes_put_literal(sql, " SET ");
        put_assignments(table, change->after, sql);
    }
    bytes_put_literal(sql, " WHERE ");
    match_put_row(table, change_identity(change), sql);
    if (!table->table.schema->has_key)
        bytes_put_literal(sql, " LIMIT 1");
    return pipeline_end_statement(pipeline, table, (unsigned)blanks, error);
}

int changes_write(struct target *target, const struct row_change *changes, size_t count,
                  size_t *failed, struct error *error)
{
    g_auto(pipeline_t) pipeline = pipeline_new(target);
    int result = 0;

    pipeline.each_affects_one = true;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = change_add(&pipeline, bound_table(changes[i].table), &changes[i].change, error);
    if (result == 0 && pipeline_flush(&pipeline, error) == 0)
        return 0;
    *failed = MIN(pipeline.done, count - 1);
    return -1;
}
