#include "connectors/mysql/query/query.h"

#include <mysqld_error.h>

struct query_session {
    struct client *client;
    struct config *connection;
    GPtrArray *queries;
    bool is_abandoned; /* a statement may still be running */
};

/* What is bound for each marker, or for each column. */
struct bindings {
    MYSQL_BIND *binds;
    struct slot *slots;
    struct query_row row;
};

struct prepared {
    struct query query;
    struct query_session *session;
    MYSQL_STMT *statement;
    size_t parameter_count;
    GArray *uses;
    struct bindings in;
    struct bindings out;
};

static struct bindings bindings_new(size_t count)
{
    return (struct bindings){g_new0(MYSQL_BIND, count), g_new0(struct slot, count),
                             query_row_new(count)};
}

static void bindings_clear(struct bindings *bindings)
{
    g_free(bindings->binds);
    g_free(bindings->slots);
    query_row_clear(&bindings->row);
}

static void free_prepared(void *data)
{
    struct prepared *prepared = data;

    query_release(&prepared->query);
    g_clear_pointer(&prepared->statement, mysql_stmt_close);
    g_array_unref(prepared->uses);
    bindings_clear(&prepared->in);
    bindings_clear(&prepared->out);
    g_free(prepared);
}

/* The connection goes first, or closing a statement would read the rest of its rows. */
static void close_session(struct query_session *session)
{
    if (session->is_abandoned)
        kill_statement_of(session->client, session->connection);
    client_close(session->client);
    g_ptr_array_unref(session->queries);
    config_unref(session->connection);
    g_free(session);
}

static struct query_session *open_session(struct task *task, const struct config *connection,
                                          struct error *error)
{
    g_autoptr(client_t) client = client_open(task, connection, CLIENT_PATIENT, error);
    g_autoptr(GString) sql = g_string_new("SET SESSION TRANSACTION READ ONLY");
    g_autofree char *database = client_database(connection);

    if (database != NULL)
        client_put_name(g_string_append(sql, "; USE "), database);
    if (client == NULL || client_run(client, error, "%s", sql->str) != 0)
        return NULL;

    struct query_session *session = g_new(struct query_session, 1);
    *session =
        (struct query_session){g_steal_pointer(&client), config_ref((struct config *)connection),
                               .queries = g_ptr_array_new_with_free_func(free_prepared)};
    return session;
}

static int fail(struct prepared *prepared, struct error *error)
{
    struct query_session *session = prepared->session;
    MYSQL_STMT *statement = prepared->statement;

    client_fail_with(session->client, mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                     mysql_stmt_error(statement), error);
    session->is_abandoned = error->code == ECANCELED;
    if (error->code == ECONNRESET || session->client->failure == ER_NEED_REPREPARE)
        error->class = ERROR_RETRY;
    return session->client->failure == ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION
               ? query_refuse_writing(error)
               : -1;
}

static int describe(struct prepared *prepared, const char *sql, struct error *error)
{
    struct client *client = prepared->session->client;
    MYSQL_STMT *statement = prepared->statement = mysql_stmt_init(client->mysql);

    if (statement == NULL)
        return client_fail(client, error);
    if (client_start_waiting(client, error) != 0)
        return -1;

    int result = mysql_stmt_prepare(statement, sql, strlen(sql));
    client_stop_waiting(client);
    if (result != 0)
        return fail(prepared, error);

    unsigned width = mysql_stmt_field_count(statement);
    if (width == 0)
        return query_refuse_writing(error);
    if (mysql_stmt_param_count(statement) != prepared->uses->len) {
        error_set(error, EINVAL, "the server finds other parameters in the query than its :names");
        error_hint(error, "keep parameters and quotes out of /*! comments */");
        return error_as_conflict(error);
    }

    struct schema *columns = schema_new(MYSQL_DIALECT, "", "");
    for (unsigned i = 0; i < width; i++) {
        struct column column = slot_describe(&statement->fields[i]);
        g_array_append_val(columns->columns, column);
    }
    prepared->query.columns = schema_seal(columns);
    prepared->parameter_count = g_strv_length(prepared->query.parameters);
    prepared->in = bindings_new(prepared->uses->len);
    prepared->out = bindings_new(width);
    return 0;
}

static struct query *prepare(struct query_session *session, const char *sql, struct error *error)
{
    static const struct query_syntax syntax = {"?", false, "?", .has_backticks = true,
                                               .has_backslashes = true};
    struct prepared *prepared = g_new0(struct prepared, 1);

    g_ptr_array_add(session->queries, prepared);
    prepared->session = session;
    prepared->uses = g_array_new(FALSE, FALSE, sizeof(guint));

    g_autofree char *text =
        query_translate(&syntax, sql, &prepared->query.parameters, prepared->uses, error);
    return text != NULL && describe(prepared, text, error) == 0 ? &prepared->query : NULL;
}

static int bind_values(struct prepared *prepared, const struct datum *values, struct error *error)
{
    struct bindings *in = &prepared->in;

    query_row_trim(&in->row);
    for (size_t i = 0; i < in->row.width; i++) {
        guint parameter = g_array_index(prepared->uses, guint, i);
        const char *flaw =
            slot_bind_value(&values[parameter], &in->binds[i], &in->slots[i], in->row.texts[i]);
        if (flaw != NULL)
            return query_refuse_value(&prepared->query, parameter, flaw, error);
    }
    return in->row.width == 0 || mysql_stmt_bind_param(prepared->statement, in->binds) == 0
               ? 0
               : fail(prepared, error);
}

static int fail_while_running(struct prepared *prepared, struct error *error)
{
    fail(prepared, error);
    if (g_str_has_prefix(mysql_stmt_sqlstate(prepared->statement), "45"))
        g_strlcpy(error->message, "a function has raised an exception", sizeof error->message);
    else if (error->code == EINVAL && prepared->session->client->failure != ER_BAD_FIELD_ERROR)
        query_hide_values(error);
    return -1;
}

static int pass_row(struct prepared *prepared, size_t run, const struct query_reader *reader,
                    struct error *error)
{
    struct query_row *row = &prepared->out.row;

    query_row_trim(row);
    for (unsigned i = 0; i < row->width; i++) {
        const char *flaw = slot_read(prepared->statement, i, &prepared->out.slots[i], row->texts[i],
                                     &row->values[i]);
        if (flaw != NULL) {
            error_set(error, EINVAL, "the column %s has %s",
                      schema_column(prepared->query.columns, i)->name, flaw);
            return error_hint(error, "change the query");
        }
    }
    return reader->take(reader->data, run, row->values, error);
}

/* The columns' types may follow those of the parameters, so they are bound for each run. */
static int execute(struct prepared *prepared, size_t run, const struct query_reader *reader,
                   struct error *error)
{
    MYSQL_STMT *statement = prepared->statement;
    struct bindings *out = &prepared->out;
    int state;

    if (mysql_stmt_execute(statement) != 0)
        return fail_while_running(prepared, error);
    if (mysql_stmt_field_count(statement) != out->row.width) {
        error_set(error, ESTALE, "the query's columns have changed");
        error->class = ERROR_RETRY;
        return error_hint(error, "repeat the request");
    }
    for (size_t i = 0; i < out->row.width; i++)
        slot_bind_column(&statement->fields[i], &out->binds[i], &out->slots[i]);
    if (mysql_stmt_bind_result(statement, out->binds) != 0)
        return fail(prepared, error);
    while ((state = mysql_stmt_fetch(statement)) == 0 || state == MYSQL_DATA_TRUNCATED) {
        if (pass_row(prepared, run, reader, error) != 0) {
            prepared->session->is_abandoned = true;
            error->class = ERROR_FATAL;
            return -1;
        }
    }
    return state == MYSQL_NO_DATA ? 0 : fail_while_running(prepared, error);
}

/* A query only warns where it takes '1x' for 1, or cuts a result short. */
static int check_warnings(struct client *client, struct error *error)
{
    if (mysql_warning_count(client->mysql) == 0)
        return 0;

    g_autoptr(MYSQL_RES) warnings = client_query(client, error, "SHOW WARNINGS");
    for (MYSQL_ROW row; warnings != NULL && (row = mysql_fetch_row(warnings)) != NULL;) {
        if (strcmp(row[0], "Note") == 0 || strstr(row[2], "deprecated") != NULL)
            continue;
        g_autofree char *text = g_utf8_make_valid(row[2], -1);
        error_set(error, EINVAL, "%s", text);
        query_hide_values(error);
        error_wrap(error, "the server warns that the result may be wrong");
        error_hint(error, "give each value the type that the query takes (warning %s)", row[1]);
        return error_as_conflict(error);
    }
    return warnings != NULL ? 0 : -1;
}

static int run(struct query *query, const struct datum *values, size_t count,
               const struct query_reader *reader, size_t *failed, struct error *error)
{
    struct prepared *prepared = (struct prepared *)query;
    struct client *client = prepared->session->client;

    for (*failed = 0; *failed < count; (*failed)++) {
        if (bind_values(prepared, values + *failed * prepared->parameter_count, error) != 0 ||
            client_start_waiting(client, error) != 0)
            return -1;

        int result = execute(prepared, *failed, reader, error);
        client_stop_waiting(client);
        if (result != 0 || check_warnings(client, error) != 0)
            return -1;
    }
    return 0;
}

const struct query_ops server_query_ops = {
    .open = open_session,
    .close = close_session,
    .prepare = prepare,
    .run = run,
};
