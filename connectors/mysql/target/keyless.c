/* Deleting a set of rows from a table without a key, in two passes over it: one counts the rows
 * that have each digest, and one deletes them. */
#include "connectors/mysql/target/target.h"

#include <inttypes.h>

enum {
    FEW_SCANS = 4,
    MOST_TO_PUT_BACK = 100,
    WIDEST_FILTER = 255,
    LONGEST_LISTING = 4 * WIDEST_FILTER + 100, /* of one row in a statement */
    MOST_LISTED = 10000,
};

/* The rows with one content. */
struct kind {
    struct slice row;
    const char *digest;
    uint64_t unwanted;
    uint64_t found;
};

struct sweep {
    struct pipeline *pipeline;
    const struct bound_table *table;
    const struct slice *rows;
    size_t digested;
    GHashTable *kinds; /* digest -> struct kind */
};

static void take_digest(void *data, MYSQL_RES *result)
{
    struct sweep *sweep = data;
    const char *digest = mysql_fetch_row(result)[0];
    struct kind *kind = g_hash_table_lookup(sweep->kinds, digest);

    if (kind == NULL) {
        char *key = g_strdup(digest);
        kind = g_new(struct kind, 1);
        *kind = (struct kind){.row = sweep->rows[sweep->digested], .digest = key};
        g_hash_table_insert(sweep->kinds, key, kind);
    }
    kind->unwanted++;
    sweep->digested++;
}

static void take_counts(void *data, MYSQL_RES *result)
{
    struct sweep *sweep = data;

    for (MYSQL_ROW row; (row = mysql_fetch_row(result)) != NULL;) {
        struct kind *kind = g_hash_table_lookup(sweep->kinds, row[0]);
        if (kind != NULL)
            kind->found = g_ascii_strtoull(row[1], NULL, 10);
    }
}

/* Only the server knows how it spells a value, so it works out the digests of the given rows too.
 */
static int sort_into_kinds(struct sweep *sweep, size_t count, struct error *error)
{
    struct pipeline *pipeline = sweep->pipeline;

    pipeline->take_rows = take_digest;
    for (size_t i = 0; i < count; i++) {
        bytes_put_literal(pipeline->target->sql, "SELECT ");
        match_put_digest(sweep->table, &sweep->rows[i], pipeline->target->sql);
        bytes_put_literal(pipeline->target->sql, " AS d");
        if (pipeline_end_statement(pipeline, sweep->table, 0, error) != 0)
            return -1;
    }
    return pipeline_flush(pipeline, error);
}

static bool may_filter(const struct bound_column *column)
{
    const struct field *field = column->field;

    return match_is_direct(column) && !field->is_generated &&
           ((column->type != TYPE_TEXT && column->type != TYPE_BINARY) ||
            (field->length > 0 && field->length <= WIDEST_FILTER));
}

/* The column that spares most rows their digest: the first with an index, else the first of all. */
static const struct bound_column *filtering_column(const struct bound_table *table)
{
    const struct bound_column *first = NULL;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct bound_column *column = &table->columns[i];
        if (may_filter(column) && column->leads_index)
            return column;
        if (may_filter(column) && first == NULL)
            first = column;
    }
    return first;
}

static void put_filter(const struct bound_table *table, const GPtrArray *kinds, GString *sql)
{
    const struct bound_column *column = filtering_column(table);
    bool has_null = false;

    if (column == NULL)
        return;
    g_string_append_printf(sql, "(%s IN (", column->name);
    for (guint i = 0; i < kinds->len; i++) {
        struct reader values = reader_of(((const struct kind *)kinds->pdata[i])->row);
        for (const struct bound_column *before = table->columns; before < column; before++)
            row_next(&values);
        struct value value = row_next(&values);
        has_null |= value.kind == VALUE_NULL;
        g_string_append(sql, i > 0 ? "," : "");
        literal_put(column, value, sql);
    }
    bytes_put_byte(sql, ')');
    if (has_null)
        g_string_append_printf(sql, " OR %s<=>NULL", column->name);
    bytes_put_literal(sql, ") AND ");
}

static void put_rows_of(const struct bound_table *table, const GPtrArray *kinds, GString *sql)
{
    g_string_append_printf(sql, " FROM %s WHERE ", table->name);
    put_filter(table, kinds, sql);
    match_put_digest(table, NULL, sql);
    bytes_put_literal(sql, " IN (");
    for (guint i = 0; i < kinds->len; i++) {
        g_string_append(sql, i > 0 ? "," : "");
        client_put_text(sql, slice_of_text(((const struct kind *)kinds->pdata[i])->digest));
    }
    bytes_put_byte(sql, ')');
}

static int count_kinds(struct sweep *sweep, const GPtrArray *kinds, struct error *error)
{
    GString *sql = sweep->pipeline->target->sql;

    sweep->pipeline->take_rows = take_counts;
    bytes_put_literal(sql, "SELECT ");
    match_put_digest(sweep->table, NULL, sql);
    bytes_put_literal(sql, ", COUNT(*)");
    put_rows_of(sweep->table, kinds, sql);
    bytes_put_literal(sql, " GROUP BY 1");
    if (pipeline_end_statement(sweep->pipeline, sweep->table, 0, error) != 0)
        return -1;
    return pipeline_flush(sweep->pipeline, error);
}

static int delete_some(struct pipeline *pipeline, const struct bound_table *table, struct slice row,
                       uint64_t count, struct error *error)
{
    GString *sql = pipeline->target->sql;

    g_string_append_printf(sql, "DELETE FROM %s WHERE ", table->name);
    match_put_row(table, row, sql);
    g_string_append_printf(sql, " LIMIT %" PRIu64, count);
    return pipeline_end_statement(pipeline, table, 0, error);
}

/* One statement cannot spare some of a row's equals. Beyond a few such rows it is cheaper to delete
 * them all and put some back; a row with very many equals is soon found by a scan of its own. */
static int delete_kinds(struct sweep *sweep, const GPtrArray *kinds, GArray *to_put_back,
                        struct error *error)
{
    g_autoptr(GPtrArray) swept = g_ptr_array_new();
    unsigned scans = 0;

    for (guint i = 0; i < kinds->len; i++) {
        struct kind *kind = kinds->pdata[i];
        uint64_t surplus = kind->found - MIN(kind->found, kind->unwanted);
        if (surplus > MOST_TO_PUT_BACK || (surplus > 0 && scans++ < FEW_SCANS)) {
            if (delete_some(sweep->pipeline, sweep->table, kind->row, kind->unwanted, error) != 0)
                return -1;
            continue;
        }
        g_ptr_array_add(swept, kind);
        for (; surplus > 0; surplus--)
            g_array_append_val(to_put_back, kind->row);
    }
    if (swept->len == 0)
        return 0;
    bytes_put_literal(sweep->pipeline->target->sql, "DELETE");
    put_rows_of(sweep->table, swept, sweep->pipeline->target->sql);
    return pipeline_end_statement(sweep->pipeline, sweep->table, 0, error);
}

static int sweep_rows(struct target *target, struct bound_table *table, const struct slice *rows,
                      size_t count, uint64_t *affected, struct error *error)
{
    g_autoptr(GHashTable) by_digest =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    g_autoptr(GArray) to_put_back = g_array_new(FALSE, FALSE, sizeof(struct slice));
    g_auto(pipeline_t) pipeline = pipeline_new(target);
    struct sweep sweep = {&pipeline, table, rows, 0, by_digest};
    uint64_t put_back = 0;
    GHashTableIter each;

    pipeline.data = &sweep;
    if (sort_into_kinds(&sweep, count, error) != 0)
        return -1;
    g_hash_table_iter_init(&each, by_digest);
    for (void *kind; g_hash_table_iter_next(&each, NULL, &kind);)
        g_ptr_array_add(kinds, kind);
    if (count_kinds(&sweep, kinds, error) != 0 ||
        delete_kinds(&sweep, kinds, to_put_back, error) != 0 ||
        pipeline_flush(&pipeline, error) != 0 ||
        rowset_write(target, &table->table, OP_INSERT,
                     (const struct slice *)(void *)to_put_back->data, to_put_back->len, &put_back,
                     error) != 0)
        return -1;
    *affected += pipeline.affected - put_back;
    return 0;
}

static int delete_singly(struct target *target, const struct bound_table *table,
                         const struct slice *rows, size_t count, uint64_t *affected,
                         struct error *error)
{
    g_auto(pipeline_t) pipeline = pipeline_new(target);

    for (size_t i = 0; i < count; i++) {
        if (delete_some(&pipeline, table, rows[i], 1, error) != 0)
            return -1;
    }
    if (pipeline_flush(&pipeline, error) != 0)
        return -1;
    *affected = pipeline.affected;
    return 0;
}

int keyless_delete(struct target *target, struct bound_table *table, const struct slice *rows,
                   size_t count, uint64_t *affected, struct error *error)
{
    size_t most = CLAMP(target->client->max_packet / 2 / LONGEST_LISTING, 1, MOST_LISTED);

    *affected = 0;
    if (count <= FEW_SCANS)
        return delete_singly(target, table, rows, count, affected, error);
    for (size_t done = 0; done < count; done += most) {
        if (sweep_rows(target, table, rows + done, MIN(count - done, most), affected, error) != 0)
            return -1;
    }
    return 0;
}
