/* A statement for each change. */
#include "connectors/mysql/target.h"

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

static void start_assignment(const char *name, GString *sql)
{
    g_string_append_c(g_string_append(sql, name), '=');
}

/* Assignments take effect from left to right, so a column that is first given its own value counts
 * as set, and a new value can still follow. */
static void put_assignments(const struct bound_table *table, struct slice row, GString *sql)
{
    struct reader values = reader_of(row);

    if (table->pinned != NULL)
        g_string_append_c(g_string_append(sql, table->pinned + strlen(", ")), ',');
    for (size_t i = 0; i < table->column_count; i++) {
        const struct bound_column *column = &table->columns[i];
        struct value value = row_next(&values);
        if (value.kind == VALUE_ABSENT && column->source->key_rank == 0)
            continue;
        start_assignment(column->name, sql);
        if (column->field->is_generated)
            bytes_put_literal(sql, "DEFAULT");
        else if (value.kind == VALUE_ABSENT)
            g_string_append(sql, column->name);
        else
            literal_put(column, value, sql);
        bytes_put_byte(sql, ',');
    }
    if (table->key_hash != NULL)
        g_string_append(g_string_append(sql, table->key_hash), "=DEFAULT,");
    if (sql->str[sql->len - 1] == ',')
        g_string_truncate(sql, sql->len - 1);
    else
        g_string_append_printf(sql, "%1$s=%1$s", table->columns[0].name);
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
