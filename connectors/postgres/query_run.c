/* Running a prepared query, whose rows come one by one. */
#include "connectors/postgres/query.h"

#include "core/model/decimal.h"
#include "core/model/fit.h"

enum {
    /* Runs that go out together fit the socket's buffers, or libpq would hoard their results. */
    WINDOW_BYTES = 32 << 10,
    BYTES_OF_RUN = 48,
    LONGEST_NAME = 63,
};

/* These are fixed in PostgreSQL's pg_type.dat. */
enum {
    OID_NAME = 19,
    OID_BIGINT = 20,
    OID_SMALLINT = 21,
    OID_INTEGER = 23,
    OID_DATE = 1082,
    OID_TIMESTAMP = 1114,
};

/* t as 1, and 19.00 as 19. */
static struct slice spell(const struct datum *value, Oid type)
{
    bool wants_integer = type == OID_BIGINT || type == OID_INTEGER || type == OID_SMALLINT;
    struct slice text = datum_text(value);

    if (wants_integer &&
        (value->type == TYPE_BOOLEAN ||
         (value->type == TYPE_DECIMAL && decimal_parse(text).fraction.length == 0)))
        return fit_spell(value->type, TYPE_INTEGER, text);
    return text;
}

/* What libpq or the server would drop without a word, or NULL. */
static const char *loss_in(const GString *text, Oid type)
{
    const char *clock = type == OID_DATE || type == OID_TIMESTAMP ? strchr(text->str, ':') : NULL;

    if (strlen(text->str) < text->len)
        return "a NUL character, which PostgreSQL cannot take";
    if (type == OID_NAME && text->len > LONGEST_NAME)
        return "a text that is too long for a name";
    if (clock == NULL)
        return NULL;
    if (type == OID_DATE && strpbrk(MAX(clock - 2, text->str), "123456789") != NULL)
        return "a time of day, where the query takes a date";

    const char *zone = strpbrk(clock, "+-");
    return zone != NULL && strpbrk(zone, "123456789") != NULL
               ? "a time zone, where the query takes a timestamp without one"
               : NULL;
}

static int take_arguments(struct prepared *prepared, const struct datum *values,
                          struct error *error)
{
    query_row_trim(&prepared->arguments);
    for (size_t i = 0; i < prepared->parameter_count; i++) {
        GString *argument = prepared->arguments.texts[i];
        prepared->pointers[i] = NULL;
        if (values[i].data == NULL)
            continue;

        struct slice text = spell(&values[i], prepared->parameter_types[i]);
        bytes_put(argument, text.data, text.length);

        const char *loss = loss_in(argument, prepared->parameter_types[i]);
        if (loss != NULL)
            return query_refuse_value(&prepared->query, i, loss, error);
        prepared->pointers[i] = argument->str;
    }
    return 0;
}

static int lose(struct link *link, struct error *error)
{
    link_fail(link, NULL, error);
    return note_loss(error);
}

static int send_run(struct prepared *prepared, const struct datum *values, struct error *error)
{
    if (take_arguments(prepared, values, error) != 0)
        return -1;
    return PQsendQueryPrepared(prepared->link->connection, prepared->name,
                               (int)prepared->parameter_count, prepared->pointers, NULL, NULL, 0)
               ? 0
               : lose(prepared->link, error);
}

static int pass_row(struct prepared *prepared, const PGresult *result, size_t run,
                    const struct query_reader *reader, struct error *error)
{
    const struct schema *columns = prepared->query.columns;

    for (guint i = 0; i < columns->columns->len; i++) {
        const struct column *column = schema_column(columns, i);
        prepared->row[i] = (struct datum){
            PQgetisnull(result, 0, (int)i) ? NULL : PQgetvalue(result, 0, (int)i),
            (uint32_t)PQgetlength(result, 0, (int)i), column->type, column->array_delimiter};
    }
    if (reader->take(reader->data, run, prepared->row, error) == 0)
        return 0;
    error->class = ERROR_FATAL;
    return -1;
}

/* The statement was sound when it was prepared. If it is not now, a table has changed. */
static void explain(struct link *link, const PGresult *result, struct error *error)
{
    link_fail(link, result, error);
    note_loss(error);
    if (link_failed_with(link, "25006"))
        query_refuse_writing(error);
    else if (link_failed_with(link, "0A000") || link_failed_with(link, "26000") ||
             (g_str_has_prefix(link->sqlstate, "42") && error->code != EACCES))
        error->class = ERROR_RETRY;
}

/* Passes on what has arrived of one run's answer. Returns QUERY_PENDING, 0 at its end, or -1. */
static int pass_arrived(struct prepared *prepared, size_t run, const struct query_reader *reader,
                        struct error *error)
{
    struct link *link = prepared->link;

    while (!PQisBusy(link->connection)) {
        g_autoptr(PGresult) result = PQgetResult(link->connection);
        if (result == NULL) {
            g_autofree struct error *refusal = g_steal_pointer(&prepared->refusal);
            if (refusal != NULL)
                *error = *refusal;
            return refusal != NULL ? -1 : 0;
        }
        if (PQresultStatus(result) == PGRES_SINGLE_TUPLE) {
            if (pass_row(prepared, result, run, reader, error) != 0)
                return -1;
        } else if (PQresultStatus(result) != PGRES_TUPLES_OK) {
            explain(link, result, error);
            if (error->class != ERROR_CONFLICT)
                return -1;
            g_free(prepared->refusal);
            prepared->refusal = g_memdup2(error, sizeof *error);
        }
    }
    return QUERY_PENDING;
}

static int await_run(struct prepared *prepared, size_t run, const struct query_reader *reader,
                     struct error *error)
{
    int state;

    while ((state = pass_arrived(prepared, run, reader, error)) == QUERY_PENDING) {
        if (link_await_input(prepared->link, error) != 0)
            return note_loss(error);
    }
    return state;
}

int prepared_send(struct query *query, const struct datum *values, struct error *error)
{
    struct prepared *prepared = (struct prepared *)query;

    if (send_run(prepared, values, error) != 0)
        return -1;
    PQsetSingleRowMode(prepared->link->connection);
    return PQsocket(prepared->link->connection);
}

int prepared_receive(struct query *query, bool may_wait, const struct query_reader *reader,
                     struct error *error)
{
    struct prepared *prepared = (struct prepared *)query;

    if (may_wait)
        return link_flush(prepared->link, error) == 0 ? await_run(prepared, 0, reader, error)
                                                      : note_loss(error);
    return PQconsumeInput(prepared->link->connection) ? pass_arrived(prepared, 0, reader, error)
                                                      : lose(prepared->link, error);
}

/* Sends runs from `first` on, and returns where it has stopped. A run that cannot be sent fails
 * once it is the first, so that earlier ones fail earlier. */
static size_t send_window(struct prepared *prepared, const struct datum *values, size_t first,
                          size_t count, struct error *error)
{
    size_t bytes = 0;
    size_t run = first;

    for (; run < count; run++) {
        const struct datum *row = values + run * prepared->parameter_count;
        bytes += BYTES_OF_RUN;
        for (size_t i = 0; i < prepared->parameter_count; i++)
            bytes += sizeof(uint32_t) + row[i].length;
        if ((run > first && bytes > WINDOW_BYTES) || send_run(prepared, row, error) != 0)
            break;
    }
    return run;
}

/* Passes over the runs that the server has skipped after a refusal. */
static int leave_pipeline(struct link *link, struct error *error)
{
    for (bool is_over = false; !is_over;) {
        if (link_await_result(link, error) != 0)
            return note_loss(error);
        if (PQstatus(link->connection) == CONNECTION_BAD)
            return lose(link, error);

        g_autoptr(PGresult) result = PQgetResult(link->connection);
        is_over = result != NULL && PQresultStatus(result) == PGRES_PIPELINE_SYNC;
    }
    return PQexitPipelineMode(link->connection) ? 0 : lose(link, error);
}

static int run_window(struct prepared *prepared, const struct datum *values, size_t count,
                      const struct query_reader *reader, size_t *run, struct error *error)
{
    struct link *link = prepared->link;

    if (!PQenterPipelineMode(link->connection))
        return lose(link, error);

    size_t end = send_window(prepared, values, *run, count, error);
    int result = end > *run ? 0 : -1;
    if (!PQpipelineSync(link->connection))
        return lose(link, error);
    if (link_flush(link, error) != 0)
        return note_loss(error);
    while (result == 0 && *run < end) {
        PQsetSingleRowMode(link->connection);
        result = await_run(prepared, *run, reader, error);
        *run += result == 0;
    }
    if (result != 0 && error->class != ERROR_CONFLICT)
        return -1;
    if (leave_pipeline(link, error) == 0)
        return result;
    *run = MIN(*run, count - 1);
    return -1;
}

int prepared_run(struct query *query, const struct datum *values, size_t count,
                 const struct query_reader *reader, size_t *failed, struct error *error)
{
    for (*failed = 0; *failed < count;) {
        if (run_window((struct prepared *)query, values, count, reader, failed, error) != 0)
            return -1;
    }
    return 0;
}
