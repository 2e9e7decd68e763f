/* The SQLite connection in which expressions run, and what it lets them do. */
#include "core/rules/evaluator.h"

/* An extension's functions, and those that only direct SQL may call, can have side effects. */
static const char functions_sql[] =
    "SELECT name, min(flags & ?1 <> 0) FROM pragma_function_list"
    " WHERE (builtin OR flags & ?2) AND NOT flags & ?3 AND type = 's' GROUP BY name";

static int list_functions(struct evaluator *evaluator)
{
    sqlite3_stmt *list;
    int code = sqlite3_prepare_v2(evaluator->db, functions_sql, -1, &list, NULL);

    if (code != SQLITE_OK)
        return code;
    sqlite3_bind_int(list, 1, SQLITE_DETERMINISTIC);
    sqlite3_bind_int(list, 2, SQLITE_INNOCUOUS);
    sqlite3_bind_int(list, 3, SQLITE_DIRECTONLY);
    while (sqlite3_step(list) == SQLITE_ROW)
        g_hash_table_insert(evaluator->functions,
                            g_strdup((const char *)sqlite3_column_text(list, 0)),
                            sqlite3_column_int(list, 1) ? evaluator : NULL);
    return sqlite3_finalize(list);
}

static int review_function(struct evaluator *evaluator, const char *name)
{
    struct review *review = evaluator->review;
    void *is_deterministic;

    if (g_hash_table_lookup_extended(evaluator->functions, name, NULL, &is_deterministic)) {
        review->is_volatile |= is_deterministic == NULL;
        return SQLITE_OK;
    }
    if (review->refused == NULL)
        review->refused = g_strdup(name);
    return SQLITE_DENY;
}

/* The statement is known to be one SELECT. Any other action is SQLite's own bookkeeping. */
static int authorize(void *data, int action, const char *table, const char *name,
                     const char *database G_GNUC_UNUSED, const char *trigger G_GNUC_UNUSED)
{
    struct evaluator *evaluator = data;
    struct review *review = evaluator->review;

    if (review == NULL)
        return SQLITE_OK;
    if (action == SQLITE_FUNCTION)
        return review_function(evaluator, name);
    if (action == SQLITE_SELECT)
        return ++review->selects > 1 ? SQLITE_DENY : SQLITE_OK;
    if (action == SQLITE_READ && !g_str_has_prefix(table, "sqlite_"))
        g_hash_table_add(review->columns, g_strdup(name));
    return SQLITE_OK;
}

static int set_up(struct evaluator *evaluator)
{
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    int code = sqlite3_open_v2(":memory:", &evaluator->db, flags, NULL);

    /* Or a misspelt "column" would be a string. */
    if (code == SQLITE_OK)
        code = sqlite3_db_config(evaluator->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    if (code == SQLITE_OK)
        code = functions_register(evaluator->db);
    if (code == SQLITE_OK)
        code = list_functions(evaluator);
    if (code == SQLITE_OK)
        code = sqlite3_set_authorizer(evaluator->db, authorize, evaluator);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(evaluator->db, "SELECT json_valid(?)", -1, &evaluator->json_check,
                                  NULL);
    return code;
}

struct evaluator *evaluator_new(struct error *error)
{
    struct evaluator *evaluator = g_rc_box_new0(struct evaluator);

    evaluator->functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (set_up(evaluator) == SQLITE_OK)
        return evaluator;
    error_format(error, EIO, "cannot set up SQLite for expressions: %s",
                 sqlite3_errmsg(evaluator->db));
    error_format_hint(error, "they need SQLite 3.38 or later");
    evaluator_unref(evaluator);
    return NULL;
}

struct evaluator *evaluator_ref(struct evaluator *evaluator)
{
    return g_rc_box_acquire(evaluator);
}

static void clear(void *data)
{
    struct evaluator *evaluator = data;

    sqlite3_finalize(evaluator->json_check);
    sqlite3_close(evaluator->db);
    g_hash_table_unref(evaluator->functions);
}

void evaluator_unref(struct evaluator *evaluator)
{
    if (evaluator != NULL)
        g_rc_box_release_full(evaluator, clear);
}

bool evaluator_is_json(struct evaluator *evaluator, struct slice text)
{
    sqlite3_stmt *check = evaluator->json_check;

    if (!g_utf8_validate_len(text.data, text.length, NULL))
        return false;
    sqlite3_bind_text64(check, 1, text.data, text.length, SQLITE_STATIC, SQLITE_UTF8);
    bool is_valid = sqlite3_step(check) == SQLITE_ROW && sqlite3_column_int(check, 0) == 1;
    sqlite3_reset(check);
    sqlite3_clear_bindings(check);
    return is_valid;
}
