#include "core/service/workspace.h"

#include "core/base/reading.h"
#include "core/rules/evaluator.h"
#include "core/service/exact.h"
#include "core/service/heading.h"
#include "core/service/sql_value.h"

enum {
    STEPS_A_CHECK = 100,
    HURRIED_STEPS = 10000,       /* a few hundred microseconds */
    HURRIED_MICROSECONDS = 2000, /* since steps on long values take longer */
    LONGEST_VALUE = 64 << 20,
    USUAL_VALUE = 16 << 10,
};

/* Their time and their result are in proportion to their arguments. */
#define LIGHT_FUNCTIONS                                                                            \
    "abs avg casefold coalesce count date datetime ifnull iif is_date json_extract -> ->> length " \
    "lower max min normalize_space nullif round soundex substr substring sum total trim typeof "   \
    "unaccent upper decimal_sum decimal_avg " DECIMAL_FUNCTIONS

static int authorize(void *data, int action, const char *first G_GNUC_UNUSED, const char *function,
                     const char *database G_GNUC_UNUSED, const char *trigger G_GNUC_UNUSED)
{
    struct workspace *workspace = data;

    if (action == SQLITE_FUNCTION) {
        struct token name = {.text = slice_of_text(function)};
        workspace->is_heavy |= !token_is(&name, LIGHT_FUNCTIONS);
        return token_is(&name, "load_extension fts3_tokenizer") ? SQLITE_DENY : SQLITE_OK;
    }
    workspace->is_heavy |= action == SQLITE_RECURSIVE;
    return action == SQLITE_ATTACH || action == SQLITE_PRAGMA ? SQLITE_DENY : SQLITE_OK;
}

static int is_to_stop(void *data)
{
    struct workspace *workspace = data;

    if (workspace->is_hurried && g_get_monotonic_time() > workspace->deadline)
        workspace->budget = -1;
    return !workspace_spend(workspace, STEPS_A_CHECK) || task_is_cancelled(workspace->task);
}

static int set_up(struct workspace *workspace)
{
    static const char *kept_modules[] = {"json_each", "json_tree", NULL};
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    int code = sqlite3_open_v2(":memory:", &workspace->db, flags, NULL);

    if (code != SQLITE_OK)
        return code;
    sqlite3_db_config(workspace->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_limit(workspace->db, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(workspace->db, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
    sqlite3_drop_modules(workspace->db, kept_modules);
    sqlite3_set_authorizer(workspace->db, authorize, workspace);
    sqlite3_progress_handler(workspace->db, STEPS_A_CHECK, is_to_stop, workspace);
    return functions_register(workspace->db);
}

struct workspace *workspace_new(const struct job *job, struct task *task, const struct view *views,
                                struct error *error)
{
    struct workspace *workspace = g_new(struct workspace, 1);

    *workspace = (struct workspace){.job = job,
                                    .task = task,
                                    .views = views,
                                    .statements = g_new0(sqlite3_stmt *, job->stages->len),
                                    .scratch = g_string_new(NULL)};
    if (set_up(workspace) == SQLITE_OK)
        return workspace;
    error_set(error, EIO, "cannot set up SQLite: %s", sqlite3_errmsg(workspace->db));
    workspace_free(workspace);
    return NULL;
}

void workspace_free(struct workspace *workspace)
{
    if (workspace == NULL)
        return;
    for (guint i = 0; i < workspace->job->stages->len; i++)
        sqlite3_finalize(workspace->statements[i]);
    sqlite3_close(workspace->db);
    g_free(workspace->statements);
    g_string_free(workspace->scratch, TRUE);
    arena_clear(&workspace->row_texts);
    g_free(workspace);
}

static int explain_refusal(const struct workspace *workspace, const struct stage *stage,
                           struct error *error)
{
    const char *message = sqlite3_errmsg(workspace->db);
    g_autoptr(GString) columns = g_string_new(NULL);

    if (g_str_has_prefix(message, "no such table: "))
        return job_refuse_stage(workspace->job, strchr(message, ':') + 2, stage->place, error);
    error_set(error, EINVAL, "%s", message);
    if (strcmp(message, "parser stack overflow") == 0)
        return error_hint(error, "split its longest expression over two transforms");
    if (strstr(message, "column") == NULL)
        return error_hint(error, "write one SELECT over the earlier stages, in SQLite's SQL");
    for (size_t i = 0; i < stage->place; i++) {
        const struct stage *earlier = job_stage(workspace->job, i);
        g_string_append_printf(columns, "%s%s has", i > 0 ? "; " : "", earlier->name);
        for (guint j = 0; j < earlier->fields->len; j++)
            g_string_append_printf(columns, "%s %s", j > 0 ? "," : "",
                                   heading_at(earlier->fields, j)->name);
    }
    return error_hint(error, "%s", columns->str);
}

static int prepare(struct workspace *workspace, const struct stage *stage, const char *sql,
                   struct error *error)
{
    sqlite3_stmt **statement = &workspace->statements[stage->place];

    sqlite3_finalize(*statement);
    if (sqlite3_prepare_v2(workspace->db, sql, -1, statement, NULL) != SQLITE_OK)
        return explain_refusal(workspace, stage, error);
    if (sqlite3_column_count(*statement) > 0 && sqlite3_stmt_readonly(*statement))
        return 0;
    error_set(error, EINVAL, "its query is no SELECT");
    return error_hint(error, "a transform only reads; a sink writes");
}

static int add_fields(sqlite3_stmt *statement, struct stage *stage, GHashTable *decimals,
                      const bool *decimal_columns, struct error *error)
{
    bool is_compound = tokens_mention(stage->query, "union");

    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        struct attribute *field =
            heading_add(stage->fields, sqlite3_column_name(statement, i), error);
        if (field == NULL)
            return -1;
        sql_value_recall(sqlite3_column_decltype(statement, i), field);
        if ((is_compound && decimal_columns[i]) ||
            (!field->is_typed && g_hash_table_contains(decimals, field->name)))
            *field = (struct attribute){field->name, field->json_name, true, .type = TYPE_DECIMAL};
        if (is_compound && field->array_delimiter != 0)
            *field = (struct attribute){field->name, field->json_name, .is_typed = false};
    }
    return 0;
}

/* The query as it was written gives the names, and the messages. */
int workspace_describe(struct workspace *workspace, struct stage *stage, struct error *error)
{
    g_autoptr(GHashTable) decimals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *written = exact_number_params(workspace->job, stage->query, error);

    workspace->is_heavy = false;
    if (written == NULL || prepare(workspace, stage, written, error) != 0)
        return -1;

    unsigned count = (unsigned)sqlite3_column_count(workspace->statements[stage->place]);
    g_autofree bool *decimal_columns = g_new(bool, count);
    stage->sql = exact_rewrite(workspace->job, stage, written, decimals, decimal_columns, count);
    if (add_fields(workspace->statements[stage->place], stage, decimals, decimal_columns, error) !=
            0 ||
        prepare(workspace, stage, stage->sql, error) != 0)
        return -1;
    stage->is_light = !workspace->is_heavy;
    return 0;
}

static int pass_row(struct workspace *workspace, const struct stage *stage,
                    const struct query_reader *reader, struct error *error)
{
    sqlite3_stmt *statement = workspace->statements[stage->place];
    struct datum *row = arena_allocate(&workspace->row_texts, stage->fields->len * sizeof *row);

    for (guint i = 0; i < stage->fields->len; i++) {
        const struct attribute *field = heading_at(stage->fields, i);
        row[i] =
            sql_value_take(sqlite3_column_value(statement, (int)i), field, &workspace->row_texts);
        if (row[i].data != NULL && !slice_is_utf8(datum_text(&row[i]))) {
            error_set(error, EINVAL, "column %s has text that is not UTF-8", field->name);
            return error_hint(error, "leave binary data a blob");
        }
    }
    return reader->take(reader->data, 0, row, error);
}

/* What SQLite puts in quotes may be a value. */
static int explain_failure(struct workspace *workspace, struct error *error)
{
    const char *message = sqlite3_errmsg(workspace->db);

    if (!workspace_spend(workspace, 0))
        return WORKSPACE_TOO_SLOW;
    if (task_check(workspace->task, error) != 0)
        return -1;
    error_set(error, EINVAL, "%.*s", (int)strcspn(message, "'\""), message);
    return error_hint(error, "make the query allow for this request, as with CASE");
}

int workspace_run(struct workspace *workspace, const struct stage *stage,
                  const struct datum *params, bool is_hurried, const struct query_reader *reader,
                  struct error *error)
{
    sqlite3_stmt **statement = &workspace->statements[stage->place];
    int result = 0;
    int code;

    workspace->is_hurried = is_hurried;
    workspace->budget = HURRIED_STEPS;
    workspace->deadline = g_get_monotonic_time() + HURRIED_MICROSECONDS;
    if (*statement == NULL && is_hurried)
        return WORKSPACE_TOO_SLOW;
    if (*statement == NULL && prepare(workspace, stage, stage->sql, error) != 0)
        return -1;
    for (int i = 0; i < sqlite3_bind_parameter_count(*statement); i++)
        sql_value_bind(*statement, i + 1, &params[i], workspace->scratch);
    while (result == 0 && (code = sqlite3_step(*statement)) != SQLITE_DONE) {
        result = code == SQLITE_ROW ? pass_row(workspace, stage, reader, error)
                                    : explain_failure(workspace, error);
        arena_empty(&workspace->row_texts);
    }
    sqlite3_reset(*statement);
    bytes_reset(&workspace->scratch, USUAL_VALUE);
    return result;
}
