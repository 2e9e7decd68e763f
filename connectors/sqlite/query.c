#include "connectors/sqlite/query.h"

#include "connectors/sqlite/value.h"
#include "core/engine/query_text.h"
#include "core/model/decimal.h"

#include <float.h>

struct query_session {
    struct lite *lite;
    GPtrArray *queries;
};

struct prepared {
    struct query query;
    struct lite *lite;
    sqlite3_stmt *statement;
    size_t parameter_count;
    struct query_row blobs; /* of the parameters */
    struct query_row row;
};

static void free_prepared(void *data)
{
    struct prepared *prepared = data;

    query_release(&prepared->query);
    sqlite3_finalize(prepared->statement);
    query_row_clear(&prepared->blobs);
    query_row_clear(&prepared->row);
    g_free(prepared);
}

static void close_session(struct query_session *session)
{
    g_ptr_array_unref(session->queries);
    lite_close(session->lite);
    g_free(session);
}

static struct query_session *open_session(struct task *task, const struct config *connection,
                                          struct error *error)
{
    struct lite *lite = lite_open_as_application(task, connection, "query_only", error);

    if (lite == NULL)
        return NULL;

    struct query_session *session = g_new(struct query_session, 1);
    *session = (struct query_session){lite, g_ptr_array_new_with_free_func(free_prepared)};
    return session;
}

/* Any column may hold any type. */
static struct schema *columns_of(sqlite3_stmt *statement)
{
    struct schema *schema = schema_new("sqlite", "", "");

    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        struct column column = {.name = g_utf8_make_valid(sqlite3_column_name(statement, i), -1),
                                .type_name = g_strdup("")};
        g_array_append_val(schema->columns, column);
    }
    return schema_seal(schema);
}

static int explain(const struct lite *lite, struct error *error)
{
    if (error->code == ESTALE)
        error->class = ERROR_RETRY;
    return error->code == ECANCELED ? -1 : error_hint(error, "check the query and %s", lite->path);
}

static struct query *prepare(struct query_session *session, const char *sql, struct error *error)
{
    static const struct query_syntax syntax = {"?", true, "?@$:#", .has_backticks = true,
                                               .has_bracketed_names = true};
    struct prepared *prepared = g_new0(struct prepared, 1);
    g_autofree char *text = query_translate(&syntax, sql, &prepared->query.parameters, NULL, error);

    g_ptr_array_add(session->queries, prepared);
    if (text == NULL)
        return NULL;
    /* Reading first brings the schema up to date. */
    if (lite_run(session->lite, "SELECT 1 FROM sqlite_schema LIMIT 1", NULL, error) != 0 ||
        (prepared->statement = lite_prepare(session->lite, text, error)) == NULL) {
        explain(session->lite, error);
        return NULL;
    }
    if (!sqlite3_stmt_readonly(prepared->statement)) {
        query_refuse_writing(error);
        return NULL;
    }
    prepared->lite = session->lite;
    prepared->query.columns = columns_of(prepared->statement);
    prepared->parameter_count = g_strv_length(prepared->query.parameters);
    prepared->blobs = query_row_new(prepared->parameter_count);
    prepared->row = query_row_new(prepared->query.columns->columns->len);
    return &prepared->query;
}

/* A decimal goes as a number where that is exact, since text would be greater than any. */
static int bind_values(struct prepared *prepared, const struct datum *values, struct error *error)
{
    query_row_trim(&prepared->blobs);
    for (size_t i = 0; i < prepared->parameter_count; i++) {
        struct value value = {values[i].data != NULL ? VALUE_TEXT : VALUE_NULL,
                              datum_text(&values[i])};
        enum value_type type = values[i].array_delimiter != 0 ? TYPE_TEXT : values[i].type;
        struct decimal number =
            decimal_parse(type == TYPE_DECIMAL ? value.text : slice_of_text(""));
        bool is_number = number.class == DECIMAL_FINITE &&
                         (number.fraction.length == 0 ||
                          number.whole.length + number.fraction.length <= DBL_DIG);
        struct stored stored = lite_store(type, is_number ? AFFINITY_NUMERIC : AFFINITY_NONE, value,
                                          prepared->blobs.texts[i]);
        if (lite_bind(prepared->statement, (int)i + 1, stored) != SQLITE_OK)
            return lite_fail(prepared->lite, error);
    }
    return 0;
}

/* SQLite prepares a statement anew by itself, and then * may stand for other columns. */
static int check_columns(struct prepared *prepared, struct error *error)
{
    if (sqlite3_stmt_status(prepared->statement, SQLITE_STMTSTATUS_REPREPARE, true) == 0)
        return 0;

    g_autoptr(schema_ref_t) now = columns_of(prepared->statement);
    if (now->fingerprint == prepared->query.columns->fingerprint)
        return 0;
    error_set(error, ESTALE, "the query's columns have changed");
    return explain(prepared->lite, error);
}

static int pass_rows(struct prepared *prepared, size_t run, const struct query_reader *reader,
                     struct error *error)
{
    struct query_row *row = &prepared->row;
    int more;

    while ((more = lite_step(prepared->lite, prepared->statement, error)) > 0) {
        if (check_columns(prepared, error) != 0)
            return -1;
        query_row_trim(row);
        for (size_t i = 0; i < row->width; i++)
            row->values[i] = lite_datum(lite_stored_in(prepared->statement, (int)i), row->texts[i]);
        if (reader->take(reader->data, run, row->values, error) != 0) {
            error->class = ERROR_FATAL;
            return -1;
        }
    }
    if (more < 0 && error->class == ERROR_CONFLICT && !g_str_has_prefix(error->message, "no such "))
        query_hide_values(error);
    return more == 0 ? 0 : explain(prepared->lite, error);
}

static int run(struct query *query, const struct datum *values, size_t count,
               const struct query_reader *reader, size_t *failed, struct error *error)
{
    struct prepared *prepared = (struct prepared *)query;

    *failed = 0;
    if (lite_check_in_place(prepared->lite, error) != 0)
        return explain(prepared->lite, error);
    for (; *failed < count; (*failed)++) {
        if (task_check(prepared->lite->task, error) != 0 ||
            bind_values(prepared, values + *failed * prepared->parameter_count, error) != 0 ||
            pass_rows(prepared, *failed, reader, error) != 0) {
            sqlite3_reset(prepared->statement);
            return -1;
        }
    }
    return 0;
}

const struct query_ops lite_query_ops = {
    .open = open_session,
    .close = close_session,
    .prepare = prepare,
    .run = run,
};
