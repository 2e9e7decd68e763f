/* Sets of rows in few statements. */
#include "connectors/mysql/target/target.h"

#include "core/model/render.h"

enum {
    INSERT_BYTES = 32 << 10, /* the server takes longer for each row of a larger statement */
    /* The server tries alternatives one by one for each row that it finds. */
    MOST_ALTERNATIVES = 100,
    MOST_LISTED_KEYS = 5000,
    FIRST_WITH_ROW_ALIAS = 80019,
};

/* The place of the key's only column, if IN finds exactly its values; else -1. */
static int listed_column(const struct bound_table *table)
{
    int found = -1;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct bound_column *column = &table->columns[i];
        if (column->source->key_rank == 0)
            continue;
        if (found >= 0 || column->is_loose || !match_is_direct(column))
            return -1;
        found = (int)i;
    }
    return found;
}

static void put_key(const struct bound_table *table, struct slice row, GString *sql)
{
    struct reader values = reader_of(row);
    const struct bound_column *column = table->columns;

    for (; column->source->key_rank == 0; column++)
        row_next(&values);
    literal_put(column, row_next(&values), sql);
}

/* Runs `action` FROM the table, for the rows with these keys. */
static int run_by_keys(struct pipeline *pipeline, const struct bound_table *table,
                       const char *action, const char *tail, const struct slice *rows, size_t count,
                       struct error *error)
{
    int listed = listed_column(table);
    g_autofree char *head =
        g_strdup_printf("%s FROM %s WHERE %s%s(", action, table->name,
                        listed >= 0 ? table->columns[listed].name : "", listed >= 0 ? " IN " : "");
    struct row_list list = {head, match_put_row, " OR ", tail, MOST_ALTERNATIVES, SIZE_MAX};

    if (listed >= 0)
        list = (struct row_list){head, put_key, ",", tail, MOST_LISTED_KEYS, SIZE_MAX};
    if (pipeline_add_list(pipeline, table, &list, rows, count, error) != 0)
        return -1;
    return pipeline_flush(pipeline, error);
}

static int run_singly(struct pipeline *pipeline, const struct bound_table *table, enum op op,
                      const struct slice *rows, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct change change = {op, table->table.schema, .after = rows[i]};
        if (change_add(pipeline, table, &change, error) != 0)
            return -1;
    }
    return pipeline_flush(pipeline, error);
}

static int insert(struct pipeline *pipeline, const struct bound_table *table, const char *tail,
                  const struct slice *rows, size_t count, struct error *error)
{
    g_autofree char *head = g_strconcat("INSERT ", table->name, table->insert_head->str, NULL);
    struct row_list list = {head, change_put_values, ",", tail, SIZE_MAX, INSERT_BYTES};

    if (pipeline_add_list(pipeline, table, &list, rows, count, error) != 0)
        return -1;
    return pipeline_flush(pipeline, error);
}

/* The key is assigned too: were another unique index to lead to a wrong row, that would fail. */
static char *overwriting_clause(const struct client *client, const struct bound_table *table)
{
    bool has_alias = !client->is_mariadb && client->version >= FIRST_WITH_ROW_ALIAS;
    const char *alias = field_names_match(table->table.schema->name, "n") ? "m" : "n";
    GString *sql = g_string_new(NULL);
    const char *separator = " ON DUPLICATE KEY UPDATE ";

    if (has_alias)
        g_string_printf(sql, " AS %s", alias);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->columns[i].name;
        if (table->columns[i].field->is_generated)
            continue;
        if (has_alias)
            g_string_append_printf(sql, "%s%s=%s.%s", separator, name, alias, name);
        else
            g_string_append_printf(sql, "%s%s=VALUES(%s)", separator, name, name);
        separator = ",";
    }
    return g_string_free(sql, FALSE);
}

static void add_count(void *data, MYSQL_RES *rows)
{
    *(uint64_t *)data += g_ascii_strtoull(mysql_fetch_row(rows)[0], NULL, 10);
}

/* Once every row is known to be there, INSERT ... ON DUPLICATE KEY UPDATE is a plain update, and is
 * logged as one. */
static int overwrite(struct pipeline *pipeline, const struct bound_table *table,
                     const struct slice *rows, size_t count, struct error *error)
{
    g_autofree char *clause = overwriting_clause(pipeline->target->client, table);
    uint64_t found = 0;

    pipeline->take_rows = add_count;
    pipeline->data = &found;
    if (run_by_keys(pipeline, table, "SELECT COUNT(*)", ") FOR UPDATE", rows, count, error) != 0)
        return -1;
    pipeline->data = NULL;
    if (found != count)
        return run_singly(pipeline, table, OP_UPDATE, rows, count, error);

    uint64_t affected = pipeline->affected + count;
    if (insert(pipeline, table, clause, rows, count, error) != 0)
        return -1;
    pipeline->affected = affected;
    return 0;
}

/* The server checks the row as one to insert before it finds the key taken, so it must be whole. */
static bool may_overwrite(const struct bound_table *table, struct slice row)
{
    for (struct reader values = reader_of(row); reader_has_more(&values);) {
        if (row_next(&values).kind == VALUE_ABSENT)
            return false;
    }
    return table->has_unique_key && !table->table.has_extra_columns;
}

static int write_plain_rows(struct pipeline *pipeline, const struct bound_table *table, enum op op,
                            const struct slice *rows, size_t count, struct error *error)
{
    if (op == OP_INSERT)
        return insert(pipeline, table, "", rows, count, error);
    if (count > 1 && may_overwrite(table, rows[0]))
        return overwrite(pipeline, table, rows, count, error);
    return run_singly(pipeline, table, op, rows, count, error);
}

/* A row with an enum's empty value needs a statement of its own. */
static int write_new_rows(struct pipeline *pipeline, const struct bound_table *table, enum op op,
                          const struct slice *rows, size_t count, struct error *error)
{
    g_autoptr(GArray) plain = g_array_new(FALSE, FALSE, sizeof(struct slice));

    if (!table->needs_value_check)
        return write_plain_rows(pipeline, table, op, rows, count, error);
    for (size_t i = 0; i < count; i++) {
        struct change change = {op, table->table.schema, .after = rows[i]};
        int blanks = literal_check_row(table, rows[i], error);
        if (blanks < 0)
            return render_blame_row("", table->table.schema, rows[i], "", error);
        if (blanks == 0)
            g_array_append_val(plain, rows[i]);
        else if (change_add(pipeline, table, &change, error) != 0)
            return -1;
    }
    return write_plain_rows(pipeline, table, op, (const struct slice *)(void *)plain->data,
                            plain->len, error);
}

int rowset_write(struct target *target, struct target_table *base, enum op op,
                 const struct slice *rows, size_t count, uint64_t *affected, struct error *error)
{
    struct bound_table *table = bound_table(base);

    if (op == OP_DELETE && !base->schema->has_key)
        return keyless_delete(target, table, rows, count, affected, error);

    g_auto(pipeline_t) pipeline = pipeline_new(target);
    int result = op == OP_DELETE ? run_by_keys(&pipeline, table, "DELETE", ")", rows, count, error)
                                 : write_new_rows(&pipeline, table, op, rows, count, error);
    *affected = pipeline.affected;
    return result;
}
