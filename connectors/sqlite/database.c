#include "connectors/sqlite/database.h"

#include "core/access/confinement.h"

#include <unistd.h>

enum {
    STEPS_BETWEEN_CHECKS = 10000,
    LOCK_POLL_MILLISECONDS = 5,
    POLLS_BEFORE_SAYING = 100,
    LONGEST_COURTESY_MILLISECONDS = 50,
    OLDEST_VERSION = 3037000,
};

char *lite_path(const struct config *connection, struct error *error)
{
    const char *escaped = config_text(connection, "url") + strlen("sqlite://");
    char *path = *escaped == '/' && strpbrk(escaped, "?#") == NULL
                     ? g_uri_unescape_string(escaped, NULL)
                     : NULL;

    if (path != NULL && !g_str_has_suffix(path, "/"))
        return path;
    g_free(path);
    error_set(error, EINVAL, "url is not valid: it must hold a file's absolute path and no more");
    error_hint(error, "write sqlite:///path/to/file, with three slashes, and %%25, %%3F and %%23 "
                      "for %%, ? and #");
    return NULL;
}

static int fail_about_data(struct lite *lite, int code, struct error *error)
{
    bool is_taken = code == SQLITE_CONSTRAINT_PRIMARYKEY || code == SQLITE_CONSTRAINT_UNIQUE ||
                    code == SQLITE_CONSTRAINT_ROWID;

    error_set(error, is_taken ? EEXIST : EINVAL, "%s", sqlite3_errmsg(lite->handle));
    error_as_conflict(error);
    return error_hint(error, "%s in %s; the applier then goes on by itself",
                      is_taken ? "delete or change the row that is in the way" : "mend the table",
                      lite->path);
}

int lite_fail(struct lite *lite, struct error *error)
{
    static const struct {
        int primary;
        int code;
        const char *hint;
    } known[] = {
        {SQLITE_BUSY, EBUSY, "end the transaction that another program has open on it"},
        {SQLITE_FULL, ENOSPC, "make room on its disk; the applier then goes on by itself"},
        {SQLITE_READONLY, EACCES, "let the daemon write to the file and to its directory"},
        {SQLITE_CANTOPEN, EACCES,
         "name a file, and let the daemon write to it and to its directory"},
        {SQLITE_NOTADB, EINVAL, "name a SQLite database, or a file that does not exist yet"},
        {SQLITE_CORRUPT, EIO, "restore the file; or delete it, and the tables are copied anew"},
        {0, EIO, "check the file and its disk"},
    };
    int code = sqlite3_extended_errcode(lite->handle);
    int primary = code & 0xff;
    size_t i = 0;

    if (task_check(lite->task, error) != 0)
        return -1;
    if (primary == SQLITE_CONSTRAINT || primary == SQLITE_MISMATCH || primary == SQLITE_TOOBIG ||
        primary == SQLITE_ERROR)
        return fail_about_data(lite, code, error);
    while (known[i].primary != 0 && known[i].primary != primary)
        i++;
    error_set(error, known[i].code, "cannot use %s: %s", lite->path, sqlite3_errmsg(lite->handle));
    error->class = primary == SQLITE_BUSY ? ERROR_RETRY : ERROR_FATAL;
    return error_hint(error, "%s", known[i].hint);
}

static int await_lock(void *data, int polls)
{
    struct lite *lite = data;
    struct error cancelled;

    lite->is_waiting = true;
    lite_file_set_waiting(lite->file, true);
    if (polls == POLLS_BEFORE_SAYING)
        task_set_waiting_on(lite->task, "the lock that another connection has on %s", lite->path);
    return task_wait(lite->task, -1, 0, LOCK_POLL_MILLISECONDS, &cancelled) >= 0;
}

static void end_wait(struct lite *lite)
{
    if (G_LIKELY(!lite->is_waiting))
        return;
    lite->is_waiting = false;
    lite_file_set_waiting(lite->file, false);
    task_clear_waiting_on(lite->task);
}

static int is_cancelled(void *task)
{
    return task_is_cancelled(task);
}

/* Leaves `statement` NULL if there is only white space. */
static int prepare_next(struct lite *lite, const char **sql, sqlite3_stmt **statement,
                        struct error *error)
{
    int code = sqlite3_prepare_v2(lite->handle, *sql, -1, statement, sql);

    end_wait(lite);
    return code == SQLITE_OK ? 0 : lite_fail(lite, error);
}

sqlite3_stmt *lite_prepare(struct lite *lite, const char *sql, struct error *error)
{
    sqlite3_stmt *statement = NULL;

    prepare_next(lite, &sql, &statement, error);
    return statement;
}

int lite_step(struct lite *lite, sqlite3_stmt *statement, struct error *error)
{
    int code = sqlite3_step(statement);

    end_wait(lite);
    if (code == SQLITE_ROW)
        return 1;

    int result = code == SQLITE_DONE ? 0 : lite_fail(lite, error);
    sqlite3_reset(statement);
    return result;
}

static GStrv row_of(sqlite3_stmt *statement)
{
    GStrv values = g_new0(char *, sqlite3_column_count(statement) + 1);

    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *text = (const char *)sqlite3_column_text(statement, i);
        values[i] = g_strdup(text != NULL ? text : "");
    }
    return values;
}

static int run_one(struct lite *lite, sqlite3_stmt *statement, struct sql_result *result,
                   struct error *error)
{
    int64_t changes_before = sqlite3_total_changes64(lite->handle);
    int stepped;

    for (result->affected = 0; (stepped = lite_step(lite, statement, error)) > 0;
         result->affected++) {
        if (result->rows != NULL)
            g_ptr_array_add(result->rows, row_of(statement));
    }
    if (sqlite3_total_changes64(lite->handle) != changes_before)
        result->affected = (uint64_t)sqlite3_changes64(lite->handle);
    return stepped;
}

int lite_check_in_place(struct lite *lite, struct error *error)
{
    if (!sqlite3_get_autocommit(lite->handle) || !lite_file_has_moved(lite->file))
        return 0;
    error_set(error, ESTALE, "%s has been deleted or replaced", lite->path);
    return error_hint(error, "the applier goes on by itself from what is there now; stop it before "
                             "you move the file");
}

static int let_others_go_first(struct lite *lite, struct error *error)
{
    for (int waited = 0; waited < LONGEST_COURTESY_MILLISECONDS &&
                         sqlite3_get_autocommit(lite->handle) && lite_file_is_awaited(lite->file);
         waited++) {
        if (task_wait(lite->task, -1, 0, 1, error) < 0)
            return -1;
    }
    return 0;
}

int lite_run(struct lite *lite, const char *sql, struct sql_result *result, struct error *error)
{
    struct sql_result unwanted = {0};

    if (let_others_go_first(lite, error) != 0 || lite_check_in_place(lite, error) != 0)
        return -1;
    while (*sql != '\0') {
        g_autoptr(sqlite3_stmt) statement = NULL;
        if (prepare_next(lite, &sql, &statement, error) != 0)
            return -1;
        sql += strspn(sql, "; \n");
        if (statement != NULL &&
            run_one(lite, statement, *sql == '\0' && result != NULL ? result : &unwanted, error) !=
                0)
            return -1;
    }
    return lite_check_in_place(lite, error);
}

GPtrArray *lite_query(struct lite *lite, struct error *error, const char *format, ...)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    int result = sql != NULL ? lite_run(lite, sql, &(struct sql_result){rows, 0}, error)
                             : error_set(error, ENOMEM, "out of memory");
    sqlite3_free(sql);
    return result == 0 ? g_steal_pointer(&rows) : NULL;
}

static int expect_answer(struct lite *lite, const char *pragma, const char *answer,
                         const char *hint, struct error *error)
{
    g_autoptr(GPtrArray) rows = lite_query(lite, error, "PRAGMA %s", pragma);
    const char *given = rows != NULL && rows->len > 0 ? *(GStrv)rows->pdata[0] : "";

    if (rows == NULL || strcmp(given, answer) == 0)
        return rows != NULL ? 0 : -1;
    error_set(error, ENOTSUP, "%s answers PRAGMA %s with %s", lite->path, pragma, given);
    return error_hint(error, "%s", hint);
}

static int connect_to(struct lite *lite, bool fires_triggers, struct error *error)
{
    static const int turned_off[] = {
        SQLITE_DBCONFIG_ENABLE_FKEY,
        SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION,
        SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER,
        SQLITE_DBCONFIG_DQS_DML,
        SQLITE_DBCONFIG_DQS_DDL,
    };

    if (sqlite3_libversion_number() < OLDEST_VERSION) {
        error_set(error, ENOTSUP, "the library is SQLite %s", sqlite3_libversion());
        return error_hint(error, "cdcfs needs SQLite 3.37 or later");
    }
    if (sqlite3_open_v2(lite->path, &lite->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return lite_fail(lite, error);
    for (size_t i = 0; i < G_N_ELEMENTS(turned_off); i++)
        sqlite3_db_config(lite->handle, turned_off[i], 0, NULL);
    sqlite3_db_config(lite->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(lite->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, (int)fires_triggers, NULL);
    sqlite3_limit(lite->handle, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_busy_handler(lite->handle, await_lock, lite);
    sqlite3_progress_handler(lite->handle, STEPS_BETWEEN_CHECKS, is_cancelled, lite->task);
    return expect_answer(lite, "encoding", "UTF-8", "use a database in UTF-8", error);
}

char *lite_allowed_path(const struct config *connection, struct error *error)
{
    g_autofree char *path = lite_path(connection, error);

    return confinement_check(connection, "url", path, error) == 0 ? g_steal_pointer(&path) : NULL;
}

struct lite *lite_open(struct task *task, const struct config *connection, bool fires_triggers,
                       struct error *error)
{
    g_autofree char *path = lite_allowed_path(connection, error);
    struct lite_file *file = path != NULL ? lite_file_open(path, error) : NULL;

    if (file == NULL)
        return NULL;

    struct lite *lite = g_new(struct lite, 1);
    *lite = (struct lite){.task = task, .path = g_steal_pointer(&path), .file = file};
    if (connect_to(lite, fires_triggers, error) == 0)
        return lite;
    lite_close(lite);
    return NULL;
}

struct lite *lite_open_as_application(struct task *task, const struct config *connection,
                                      const char *setting, struct error *error)
{
    g_autofree char *path = lite_allowed_path(connection, error);

    if (path != NULL && access(path, R_OK) != 0) {
        error_system(error, "cannot open %s", path);
        error_hint(error, "name a SQLite database that the daemon may read");
        return NULL;
    }

    struct lite *lite = lite_open(task, connection, true, error);
    g_autoptr(GPtrArray) none =
        lite != NULL ? lite_query(lite, error,
                                  "PRAGMA %s = ON; SELECT 1 FROM sqlite_schema LIMIT 0", setting)
                     : NULL;
    if (none != NULL)
        lite_file_note_wal(lite->file);
    else
        g_clear_pointer(&lite, lite_close);
    return lite;
}

/* A writer that is killed before its fsync leaves a commit that SQLite recovers without one. */
static int sync_wal(const struct lite *lite, struct error *error)
{
    sqlite3_file *wal = NULL;

    sqlite3_file_control(lite->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&wal);
    if (wal->pMethods->xSync(wal, SQLITE_SYNC_NORMAL) == SQLITE_OK)
        return 0;
    error_set(error, EIO, "cannot sync %s-wal", lite->path);
    return error_hint(error, "check the file and its disk");
}

/* Changing the journal's mode does not always wait for a lock by itself. */
int lite_start_writing(struct lite *lite, struct error *error)
{
    for (int polls = 0; expect_answer(lite, "journal_mode = WAL", "wal",
                                      "put the file on a local filesystem", error) != 0;
         polls++) {
        if (error->code != EBUSY)
            return -1;
        if (!await_lock(lite, MIN(polls, POLLS_BEFORE_SAYING)))
            return task_check(lite->task, error);
    }
    if (lite_run(lite,
                 "PRAGMA synchronous = FULL; PRAGMA cache_size = -16384;"
                 " PRAGMA journal_size_limit = 67108864; SELECT 1 FROM sqlite_schema LIMIT 1",
                 NULL, error) != 0)
        return -1;
    lite_file_note_wal(lite->file);
    return sync_wal(lite, error);
}

/* SQLite does not checkpoint a file that has moved, which would then lack its last commits. */
void lite_close(struct lite *lite)
{
    if (lite->handle != NULL) {
        sqlite3_busy_handler(lite->handle, NULL, NULL);
        sqlite3_progress_handler(lite->handle, 0, NULL, NULL);
        sqlite3_exec(lite->handle, "ROLLBACK", NULL, NULL, NULL);
        if (lite_file_has_moved(lite->file))
            sqlite3_wal_checkpoint(lite->handle, NULL);
    }
    /* The files' numbers cannot be reused while SQLite has them open. */
    lite_file_close(lite->file);
    sqlite3_close_v2(lite->handle);
    g_free(lite->path);
    g_free(lite);
}

void lite_put_quoted(struct slice text, char quote, GString *sql)
{
    bytes_put_byte(sql, quote);
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == quote)
            bytes_put_byte(sql, quote);
        bytes_put_byte(sql, text.data[i]);
    }
    bytes_put_byte(sql, quote);
}
