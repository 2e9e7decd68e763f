/* Sending changes to the target: COPY for inserts, arrays for other sets, a pipeline for rows. */
#include "connectors/postgres/statement.h"
#include "core/model/bulk.h"

enum {
    LOAD_CHUNK = 64 << 10,
    PIPELINE_DEPTH = 512,
    PIPELINE_BYTES = 1 << 20,
    TEXT_OID = 25
};

/* One statement on the source is many here, so a deferrable constraint must wait for all. */
int write_enter(struct target *target, const struct postgres_table *table, struct error *error)
{
    if (table == NULL || !table->calls_functions)
        return 0;
    target->has_deferred |= table->table.runs_triggers;
    return link_run(target->link, error, USERS_PATH_SQL "SET CONSTRAINTS ALL DEFERRED");
}

static void explain_refusal(const struct target *target, const struct postgres_table *table,
                            struct error *error)
{
    if (link_failed_with(target->link, SQLSTATE_CHECK_VIOLATION) && *table->only == '\0')
        error_hint(error,
                   "give %s the partition, or change the check, so that it takes the source's "
                   "rows; the applier then goes on by itself",
                   table->name);
    else if (link_failed_with(target->link, SQLSTATE_FOREIGN_KEY_VIOLATION) &&
             target->fires_triggers)
        error_hint(error, "with `triggers = fire` foreign keys act too: drop that one, or leave "
                          "`triggers` off and use ALTER TABLE ... ENABLE ALWAYS TRIGGER");
}

int write_leave(struct target *target, const struct postgres_table *table, int result,
                struct error *error)
{
    PGTransactionStatusType state = PQtransactionStatus(target->link->connection);

    if (table == NULL || target->is_application)
        return result;
    if (result != 0 && state == PQTRANS_INERROR)
        explain_refusal(target, table, error);
    if (table->calls_functions && state == PQTRANS_INTRANS &&
        link_run(target->link, error, OWN_PATH_SQL) != 0)
        return -1;
    return result;
}

int load_start(struct target *target, const struct schema *schema, bool is_binary,
               struct error *error)
{
    g_autofree char *table = link_table_name(target->link, schema->namespace, schema->name);
    g_autofree char *columns = columns_list(target->link, schema);

    target->loading = g_hash_table_lookup(target->tables, schema);
    if (write_enter(target, target->loading, error) != 0)
        return -1;
    if (*columns == '\0')
        return link_run(target->link, error, "COPY %s FROM STDIN", table);
    return link_run(target->link, error, "COPY %s (%s) FROM STDIN%s", table, columns,
                    is_binary ? " (FORMAT binary)" : "");
}

/* libpq refuses more data once the server has reported an error, which is then collected. */
static int fail_to_load(struct link *link, struct error *error)
{
    g_autoptr(PGresult) result = link_collect(link, error);

    return result != NULL ? link_fail(link, NULL, error) : -1;
}

static int send_lines(struct target *target, struct slice rows, struct error *error)
{
    for (struct reader rest = reader_of(rows); reader_has_more(&rest);) {
        struct slice piece = reader_take(&rest, MIN((size_t)(rest.end - rest.at), 4 * LOAD_CHUNK));
        if (PQputCopyData(target->link->connection, piece.data, (int)piece.length) != 1)
            return fail_to_load(target->link, error);
        if (link_flush(target->link, error) != 0)
            return -1;
    }
    return 0;
}

/* No spelling concerns a value with an escape in it, so the fields can stay as they are. */
static void respell_lines(const struct postgres_table *table, struct slice lines, GString *out)
{
    const char *start = lines.data;
    guint column = 0;

    for (const char *at = start; at < lines.data + lines.length; at++) {
        if (*at != '\t' && *at != '\n')
            continue;
        struct value field = {VALUE_TEXT, {start, (size_t)(at - start)}};
        if (*start != '\\')
            field = spelled(table, column, field);
        bytes_put(out, field.text.data, field.text.length);
        bytes_put_byte(out, *at);
        column = *at == '\t' ? column + 1 : 0;
        start = at + 1;
    }
}

int load_rows(struct target *target, struct slice rows, struct error *error)
{
    if (target->loading == NULL || !target->loading->is_respelled)
        return send_lines(target, rows, error);

    g_autoptr(GString) lines = g_string_sized_new(rows.length);
    respell_lines(target->loading, rows, lines);
    return send_lines(target, slice_of(lines), error);
}

static PGresult *end_load(struct target *target, struct error *error)
{
    g_autoptr(PGresult) result = NULL;

    if (PQputCopyEnd(target->link->connection, NULL) == 1)
        result = link_collect(target->link, error);
    else
        fail_to_load(target->link, error);
    return write_leave(target, target->loading, result != NULL ? 0 : -1, error) == 0
               ? g_steal_pointer(&result)
               : NULL;
}

int load_finish(struct target *target, struct error *error)
{
    g_autoptr(PGresult) result = end_load(target, error);

    return result != NULL ? 0 : -1;
}

static PGresult *insert_set(struct target *target, const struct schema *schema,
                            const struct slice *rows, size_t count, struct error *error)
{
    if (load_start(target, schema, false, error) != 0)
        return NULL;
    for (size_t i = 0; i < count;) {
        g_string_truncate(target->scratch, 0);
        while (i < count && target->scratch->len < LOAD_CHUNK)
            bulk_put_row(target->scratch, rows[i++]);

        int result = load_rows(target, slice_of(target->scratch), error);
        bytes_reset(&target->scratch, LOAD_CHUNK);
        if (result != 0)
            return NULL;
    }
    return end_load(target, error);
}

/* A statement's parameters, all in binary form, which for text is the text itself. */
struct parameters {
    int count;
    const char **values;
    int *lengths;
    int *formats;
};

static struct parameters parameters_new(size_t most)
{
    struct parameters parameters = {0, g_new(const char *, most + 1), g_new(int, most + 1),
                                    g_new(int, most + 1)};

    return parameters;
}

static void parameters_add(struct parameters *parameters, struct value value)
{
    parameters->values[parameters->count] = value.kind == VALUE_TEXT ? value.text.data : NULL;
    parameters->lengths[parameters->count] = (int)value.text.length;
    parameters->formats[parameters->count++] = 1;
}

static size_t parameters_size(const struct parameters *parameters)
{
    size_t size = 0;

    for (int i = 0; i < parameters->count; i++)
        size += (size_t)parameters->lengths[i];
    return size;
}

static void parameters_clear(struct parameters *parameters)
{
    g_free(parameters->values);
    g_free(parameters->lengths);
    g_free(parameters->formats);
}

typedef struct parameters parameters_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(parameters_t, parameters_clear)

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

static PGresult *change_set(struct target *target, const struct postgres_table *table, enum op op,
                            const struct slice *rows, size_t count, struct error *error)
{
    struct link *link = target->link;

    statement_uses(table, &(struct change){.op = op, .after = rows[0]}, target->scratch);

    g_autofree char *sql = statement_sql(table, target->scratch->str, true);
    g_autoptr(GPtrArray) arrays = to_arrays(table, target->scratch->str, rows, count);
    g_auto(parameters_t) parameters = parameters_new(arrays->len);
    for (guint i = 0; i < arrays->len; i++) {
        if (arrays->pdata[i] != NULL)
            parameters_add(&parameters, (struct value){VALUE_TEXT, slice_of(arrays->pdata[i])});
    }
    if ((!table->is_indexed && link_run(link, error, PLAN_FREELY_SQL) != 0) ||
        write_enter(target, table, error) != 0 ||
        link_start_sending(link, parameters_size(&parameters), error) != 0)
        return NULL;

    bool is_sent = PQsendQueryParams(link->connection, sql, parameters.count, NULL,
                                     parameters.values, parameters.lengths, parameters.formats, 0);
    if (link_stop_sending(link, is_sent, error) != 0)
        return NULL;
    g_ptr_array_set_size(arrays, 0);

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
        op == OP_INSERT ? insert_set(target, table->schema, rows, count, error)
                        : change_set(target, postgres_table(table), op, rows, count, error);

    if (result == NULL)
        return -1;
    *affected = g_ascii_strtoull(PQcmdTuples(result), NULL, 10);
    return 0;
}

/* Returns the name of the prepared statement for the uses in `scratch`, or NULL if there
 * is none. */
static const char *find_statement(struct target *target, const struct row_change *row)
{
    statement_uses(postgres_table(row->table), &row->change, target->scratch);
    return g_hash_table_lookup(postgres_table(row->table)->statements, target->scratch->str);
}

static int prepare_statement(struct target *target, struct postgres_table *table,
                             struct error *error)
{
    g_autofree char *sql = statement_sql(table, target->scratch->str, false);
    g_autofree char *name = g_strdup_printf("s%u", ++target->statements_prepared);

    if (!PQsendPrepare(target->link->connection, name, sql, 0, NULL))
        return link_fail(target->link, NULL, error);

    g_autoptr(PGresult) result = link_collect(target->link, error);
    if (result == NULL)
        return -1;
    g_hash_table_insert(table->statements, g_strdup(target->scratch->str), g_steal_pointer(&name));
    return 0;
}

static int send_row(struct target *target, const char *statement, const struct row_change *row,
                    struct error *error)
{
    const struct change *change = &row->change;
    struct reader old_values = reader_of(change_identity(change));
    struct reader new_values = reader_of(change_latest(change));
    g_auto(parameters_t) parameters = parameters_new(2 * target->scratch->len);

    for (const char *use = target->scratch->str + 1; *use != '\0'; use++) {
        guint column = (guint)(use - target->scratch->str - 1);
        struct value old = spelled(postgres_table(row->table), column, row_next(&old_values));
        struct value new = spelled(postgres_table(row->table), column, row_next(&new_values));
        if ((*use - USE_BASE) & USE_MATCHES)
            parameters_add(&parameters, old);
        if ((*use - USE_BASE) & (USE_WRITES | USE_CHECKS))
            parameters_add(&parameters, new);
    }
    if (link_start_sending(target->link, parameters_size(&parameters), error) != 0)
        return -1;

    bool is_sent =
        PQsendQueryPrepared(target->link->connection, statement, parameters.count,
                            parameters.values, parameters.lengths, parameters.formats, 0);
    return link_stop_sending(target->link, is_sent, error);
}

/* An identity that is GENERATED ALWAYS cannot be updated, so a new value finds no row. */
static int suggest_plain_identity(const struct row_change *row, struct error *error)
{
    const struct postgres_table *table = postgres_table(row->table);

    for (guint i = 0; row->change.op == OP_UPDATE && i < table->columns->len; i++) {
        const struct target_column *column = target_column(table, i);
        if (!column->is_identity ||
            (error->code == ENOENT && schema_column(row->table->schema, i)->key_rank > 0))
            continue;
        g_autofree char *otherwise = g_strdup(error->hint);
        return error_hint(error,
                          "if the update changes %s: ALTER TABLE %s ALTER COLUMN %s SET GENERATED "
                          "BY DEFAULT;  else %s",
                          column->name, table->name, column->name, otherwise);
    }
    return -1;
}

static int check_row(struct target *target, const struct row_change *row, PGresult *result,
                     struct error *error)
{
    if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
        link_fail(target->link, result, error);
        if (error->code == EEXIST)
            error_hint(error, "delete or change the target's row that is in the way; the applier "
                              "then goes on by itself");
        else if (error->code == EINVAL)
            error_hint(error, "alter the target's table so that it takes this row; the applier "
                              "then goes on by itself");
        return -1;
    }

    uint64_t affected = g_ascii_strtoull(PQcmdTuples(result), NULL, 10);
    if (affected == 1 || target->is_application ||
        (row->change.op == OP_INSERT && postgres_table(row->table)->may_skip_rows))
        return 0;
    target_miscount(affected, error);
    return affected == 0 ? suggest_plain_identity(row, error) : -1;
}

/* Reads every result up to the pipeline's end. `done` counts the rows before the first failure. */
static int collect_rows(struct target *target, const struct row_change *changes, size_t *done,
                        struct error *error)
{
    struct link *link = target->link;
    bool has_failed = false;
    struct error lost;

    if (!PQpipelineSync(link->connection))
        return link_fail(link, NULL, error);
    if (link_flush(link, error) != 0)
        return -1;
    for (;;) {
        if (link_await_result(link, &lost) != 0 ||
            (PQstatus(link->connection) == CONNECTION_BAD && link_fail(link, NULL, &lost) != 0)) {
            *error = lost;
            return -1;
        }

        g_autoptr(PGresult) result = PQgetResult(link->connection);
        if (result != NULL && PQresultStatus(result) == PGRES_PIPELINE_SYNC)
            break;
        if (result != NULL && !has_failed) {
            has_failed = check_row(target, &changes[*done], result, error) != 0;
            *done += !has_failed;
        }
    }
    if (!PQexitPipelineMode(link->connection))
        return link_fail(link, NULL, error);
    return has_failed ? -1 : 0;
}

static int send_rows(struct target *target, const struct row_change *changes, size_t count,
                     size_t *failed, struct error *error)
{
    struct link *link = target->link;

    for (*failed = 0; *failed < count;) {
        const struct row_change *first = &changes[*failed];
        size_t bytes = 0;
        if (find_statement(target, first) == NULL &&
            prepare_statement(target, postgres_table(first->table), error) != 0)
            return link_failed_with(link, SQLSTATE_GENERATED_ALWAYS)
                       ? suggest_plain_identity(first, error)
                       : -1;
        if (!PQenterPipelineMode(link->connection))
            return link_fail(link, NULL, error);
        for (size_t i = 0; i < MIN(count - *failed, PIPELINE_DEPTH) && bytes < PIPELINE_BYTES;
             i++) {
            const char *statement = find_statement(target, &first[i]);
            if (statement == NULL)
                break;
            if (send_row(target, statement, &first[i], error) != 0)
                return -1;
            bytes += first[i].change.before.length + first[i].change.after.length;
        }
        if (collect_rows(target, changes, failed, error) != 0)
            return -1;
    }
    return 0;
}

int write_rows(struct target *target, const struct row_change *changes, size_t count,
               size_t *failed, struct error *error)
{
    const struct postgres_table *caller = NULL;

    *failed = 0;
    for (size_t i = 0; i < count; i++) {
        const struct postgres_table *table = postgres_table(changes[i].table);
        if (table->calls_functions && (caller == NULL || table->table.runs_triggers))
            caller = table;
    }
    if (write_enter(target, caller, error) != 0)
        return -1;

    int result = send_rows(target, changes, count, failed, error);
    bool is_refused = result != 0 && *failed < count &&
                      PQtransactionStatus(target->link->connection) == PQTRANS_INERROR;
    return write_leave(target, is_refused ? postgres_table(changes[*failed].table) : caller, result,
                       error);
}
