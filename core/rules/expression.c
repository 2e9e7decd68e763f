#include "core/base/words.h"
#include "core/rules/evaluator.h"

struct expression {
    struct evaluator *evaluator;
    struct input input;
    sqlite3_stmt *statement;
    struct review review;
};

static int refuse_column(const struct schema *schema, const char *name, struct error *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();

    for (guint i = 0; i < schema->computed->len; i++) {
        if (g_ascii_strcasecmp(g_array_index(schema->computed, struct computed_column, i).name,
                               name) != 0)
            continue;
        error_set(error, EINVAL, "the source computes %s, and never sends it", name);
        return error_hint(error, "write out its expression instead");
    }
    for (guint i = 0; i < schema->columns->len; i++)
        g_ptr_array_add(known, schema_column(schema, i)->name);
    return words_unknown("column", name, known, error);
}

static int refuse_function(const struct evaluator *evaluator, const char *name, struct error *error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    GHashTableIter each;
    void *function;

    g_hash_table_iter_init(&each, evaluator->functions);
    while (g_hash_table_iter_next(&each, &function, NULL))
        g_ptr_array_add(known, function);
    return words_unknown("function", name, known, error);
}

/* The name in SQLite's message "<start><name>", else NULL. The caller frees it. */
static char *name_in(const char *message, const char *start)
{
    if (!g_str_has_prefix(message, start))
        return NULL;
    message += strlen(start);

    /* From 3.41 on, a name in quotes is followed by advice. */
    const char *end = *message == '"' ? strrchr(message, '"') : message;
    return end > message ? g_strndup(message + 1, (gsize)(end - message - 1)) : g_strdup(message);
}

static int explain_refusal(const struct expression *expression, struct error *error)
{
    const char *message = sqlite3_errmsg(expression->evaluator->db);
    g_autofree char *column = name_in(message, "no such column: ");
    g_autofree char *function = name_in(message, "no such function: ");

    if (expression->review.selects > 1 || g_str_has_prefix(message, "no such table")) {
        error_set(error, EINVAL, "an expression has no subquery");
        return error_hint(error, "use only the columns of the row");
    }
    if (expression->review.refused != NULL) {
        error_set(error, EINVAL, "an expression may not call %s", expression->review.refused);
        return error_hint(error, "use only functions of the row's own values");
    }
    if (column != NULL)
        return refuse_column(expression->input.schema, column, error);
    if (function != NULL)
        return refuse_function(expression->evaluator, function, error);
    error_set(error, EINVAL, "%s", message);
    return error_hint(error, "write one expression in SQLite's SQL, with 'strings' in single "
                             "quotes and \"names\" in double ones");
}

static int prepare(struct expression *expression, const char *before, const char *sql,
                   const char *after, struct error *error)
{
    struct evaluator *evaluator = expression->evaluator;
    g_autofree char *query = g_strconcat(before, sql, after, NULL);

    sqlite3_finalize(expression->statement);
    expression->review.selects = 0;
    evaluator->review = &expression->review;
    int code = sqlite3_prepare_v2(evaluator->db, query, -1, &expression->statement, NULL);
    evaluator->review = NULL;
    return code == SQLITE_OK ? 0 : explain_refusal(expression, error);
}

/* The first statement is never run. It makes messages quote what was written, and it refuses
 * aggregates, which would wait for the end of an input that has none. */
static int compile(struct expression *expression, const char *sql, const GArray *tokens,
                   enum expression_use use, struct error *error)
{
    bool is_condition = use == EXPRESSION_CONDITION;
    const char *table = expression->input.name;
    g_autofree char *trial = g_strdup_printf("SELECT 1 FROM %s WHERE (", table);
    g_autofree char *end =
        g_strdup_printf(")%s FROM %s", is_condition ? " THEN 1 ELSE 0 END" : "", table);

    if (prepare(expression, trial, sql, "\n)", error) != 0)
        return -1;

    g_autofree char *rewritten = rewrite_expression(expression->input.schema, tokens);
    expression->review.is_volatile |= rewrite_reads_clock(tokens);
    return prepare(expression, is_condition ? "SELECT CASE WHEN (" : "SELECT (", rewritten, end,
                   error);
}

struct expression *expression_new(struct evaluator *evaluator, const struct schema *input,
                                  const char *sql, enum expression_use use, struct error *error)
{
    g_autoptr(GArray) tokens = tokens_split(sql, error);

    if (tokens == NULL)
        return NULL;

    struct expression *expression = g_new0(struct expression, 1);
    expression->evaluator = evaluator_ref(evaluator);
    expression->review.columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int result = input_open(&expression->input, evaluator, input, tokens) == SQLITE_OK
                     ? compile(expression, sql, tokens, use, error)
                     : explain_refusal(expression, error);
    if (result == 0)
        return expression;
    expression_free(expression);
    return NULL;
}

void expression_free(struct expression *expression)
{
    if (expression == NULL)
        return;
    sqlite3_finalize(expression->statement);
    input_close(&expression->input, expression->evaluator);
    evaluator_unref(expression->evaluator);
    g_hash_table_unref(expression->review.columns);
    g_free(expression->review.refused);
    g_free(expression);
}

bool expression_reads(const struct expression *expression, size_t column)
{
    return g_hash_table_contains(expression->review.columns,
                                 schema_column(expression->input.schema, column)->name);
}

bool expression_is_volatile(const struct expression *expression)
{
    return expression->review.is_volatile;
}

static struct expression_outcome outcome_of(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);

    if (type == SQLITE_NULL)
        return (struct expression_outcome){.kind = OUTCOME_NULL};
    if (type == SQLITE_INTEGER)
        return (struct expression_outcome){OUTCOME_INTEGER, .integer = sqlite3_value_int64(value)};
    if (type == SQLITE_FLOAT)
        return (struct expression_outcome){OUTCOME_FLOAT, .real = sqlite3_value_double(value)};

    const char *data = sqlite3_value_blob(value);
    struct slice bytes = {data != NULL ? data : "",
                          data != NULL ? (size_t)sqlite3_value_bytes(value) : 0};
    return (struct expression_outcome){type == SQLITE_TEXT ? OUTCOME_TEXT : OUTCOME_BLOB,
                                       .bytes = bytes};
}

/* What SQLite puts in quotes may be a value. */
static int explain_failure(sqlite3 *db, struct error *error)
{
    const char *message = sqlite3_errmsg(db);

    error_set(error, EINVAL, "%.*s", (int)strcspn(message, "'\""), message);
    return error_hint(error, strcmp(message, FLOAT_IS_NO_DECIMAL) == 0
                                 ? FLOAT_HINT
                                 : "make the expression allow for this row, as with CASE");
}

int expression_run(struct expression *expression, const struct value *row,
                   struct expression_outcome *outcome, struct error *error)
{
    struct input *input = &expression->input;
    int result = 0;

    /* A statement reads the clock only once. */
    if (expression->review.is_volatile)
        sqlite3_reset(expression->statement);
    input->row = row;
    input->absent_column = -1;
    if (sqlite3_step(expression->statement) == SQLITE_ROW) {
        *outcome = outcome_of(sqlite3_column_value(expression->statement, 0));
        return 0;
    }
    if (input->absent_column >= 0)
        *outcome = (struct expression_outcome){OUTCOME_UNKNOWN,
                                               .absent_column = (size_t)input->absent_column};
    else
        result = explain_failure(expression->evaluator->db, error);
    sqlite3_reset(expression->statement);
    return result;
}
