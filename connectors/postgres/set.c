/* Sending sets of changes to the target: many inserts by COPY, and all else as arrays. */
#include "connectors/postgres/pipeline.h"
#include "connectors/postgres/statement.h"

enum {
    TEXT_OID = 25,
    /* From either on, what COPY saves outweighs its two round trips. */
    COPY_FROM_VALUES = 1000,
    COPY_FROM_BYTES = 64 << 10
};

static void put_int32(GString *out, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    bytes_put(out, &number, sizeof number);
}

static GString *new_text_array(size_t count)
{
    const uint32_t header[] = {1 /* dimension */, 1 /* may have nulls */, TEXT_OID, (uint32_t)count,
                               1};
    GString *array = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(header); i++)
        put_int32(array, header[i]);
    return array;
}

static void free_array(void *array)
{
    if (array != NULL)
        g_string_free(array, TRUE);
}

/* One array for each column that is used, and NULL for the others. */
static GPtrArray *to_arrays(const struct postgres_table *table, const char *uses,
                            const struct slice *rows, size_t count)
{
    GPtrArray *arrays = g_ptr_array_new_with_free_func(free_array);

    for (const char *use = uses + 1; *use != '\0'; use++)
        g_ptr_array_add(arrays, *use != USE_BASE ? new_text_array(count) : NULL);
    for (size_t row = 0; row < count; row++) {
        struct reader values = reader_of(rows[row]);
        for (guint i = 0; i < arrays->len; i++) {
            struct value value = spelled(table, i, row_next(&values));
            if (arrays->pdata[i] == NULL)
                continue;
            put_int32(arrays->pdata[i],
                      value.kind == VALUE_TEXT ? (uint32_t)value.text.length : UINT32_MAX);
            bytes_put(arrays->pdata[i], value.text.data, value.text.length);
        }
    }
    return arrays;
}

static int send_set(struct target *target, const struct row_set *set, struct error *error)
{
    const struct postgres_table *table = postgres_table(set->table);

    statement_set_uses(table, set->op, set->rows[0], target->scratch);

    g_autofree char *sql = statement_sql(table, target->scratch->str, true);
    g_autoptr(GPtrArray) arrays = to_arrays(table, target->scratch->str, set->rows, set->count);
    g_auto(parameters_t) parameters = parameters_new(arrays->len);
    for (guint i = 0; i < arrays->len; i++) {
        if (arrays->pdata[i] != NULL)
            parameters_add(&parameters, (struct value){VALUE_TEXT, slice_of(arrays->pdata[i])});
    }
    return pipeline_send(target->link, sql, false, &parameters, error);
}

static PGresult *change_set(struct target *target, const struct row_set *set, struct error *error)
{
    const struct postgres_table *table = postgres_table(set->table);
    struct link *link = target->link;

    if ((!table->is_indexed && link_run(link, error, PLAN_FREELY_SQL) != 0) ||
        write_enter(target, table, error) != 0 || send_set(target, set, error) != 0)
        return NULL;

    g_autoptr(PGresult) result = link_collect(link, error);
    if (write_leave(target, table, result != NULL ? 0 : -1, error) != 0 ||
        (!table->is_indexed && link_run(link, error, PLAN_BY_INDEX_SQL) != 0))
        return NULL;
    return g_steal_pointer(&result);
}

int write_set(struct target *target, struct target_table *table, enum op op,
              const struct slice *rows, size_t count, uint64_t *affected, struct error *error)
{
    g_autoptr(PGresult) result =
        op == OP_INSERT ? load_set(target, table->schema, rows, count, error)
                        : change_set(target, &(struct row_set){table, op, rows, count, 0}, error);

    if (result == NULL)
        return -1;
    *affected = result_affected(result);
    return 0;
}

static size_t size_of(const struct row_set *set)
{
    size_t size = 0;

    for (size_t i = 0; i < set->count; i++)
        size += set->rows[i].length;
    return size;
}

/* Whether it is one statement, with no settings around it. */
static bool fits_pipeline(const struct row_set *set)
{
    const struct postgres_table *table = postgres_table(set->table);
    size_t values = set->count * table->columns->len;

    if (table->calls_functions)
        return false;
    return set->op == OP_INSERT
               ? values > 0 && values < COPY_FROM_VALUES && size_of(set) < COPY_FROM_BYTES
               : table->is_indexed;
}

static int check_set(struct target *target, const void *sets, size_t index, PGresult *result,
                     struct error *error)
{
    return PQresultStatus(result) == PGRES_FATAL_ERROR
               ? link_fail(target->link, result, error)
               : target_check_set((const struct row_set *)sets + index, result_affected(result),
                                  error);
}

/* Writes the set at `done`, and as many of the next as fit. */
static int pipe_sets(struct target *target, const struct row_set *sets, size_t count, size_t *done,
                     struct error *error)
{
    size_t end = MIN(count, *done + PIPELINE_DEPTH);
    size_t bytes = 0;

    if (!PQenterPipelineMode(target->link->connection))
        return link_fail(target->link, NULL, error);
    for (size_t i = *done; i < end && bytes < PIPELINE_BYTES && fits_pipeline(&sets[i]); i++) {
        if (send_set(target, &sets[i], error) != 0)
            return -1;
        bytes += size_of(&sets[i]);
    }
    return pipeline_collect(target, check_set, sets, done, error);
}

int write_sets(struct target *target, const struct row_set *sets, size_t count, size_t *failed,
               struct error *error)
{
    for (*failed = 0; *failed < count;) {
        bool is_piped = fits_pipeline(&sets[*failed]);
        if ((is_piped ? pipe_sets(target, sets, count, failed, error)
                      : target_write_set(&postgres_target_ops, target, &sets[*failed], error)) != 0)
            return -1;
        *failed += !is_piped;
    }
    return 0;
}
