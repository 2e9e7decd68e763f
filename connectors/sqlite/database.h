/* A connection to a SQLite file whose every wait and statement can be cancelled. */
#pragma once

#include "connectors/sqlite/file.h"
#include "core/engine/target.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

struct lite {
    sqlite3 *handle;
    struct task *task;
    char *path;
    struct lite_file *file;
    bool is_waiting; /* for a lock */
};

/* The file that a connection's URL names. The caller frees it. */
char *lite_path(const struct config *connection, struct error *error);
/* The same, if the connection may use it now. Not on the loop. */
char *lite_allowed_path(const struct config *connection, struct error *error);

/* Creates the file if need be, and changes nothing in it. */
struct lite *lite_open(struct task *task, const struct config *connection, bool fires_triggers,
                       struct error *error);
/* The file must exist, and keeps its kind of journal. `setting` is a pragma to turn on. */
struct lite *lite_open_as_application(struct task *task, const struct config *connection,
                                      const char *setting, struct error *error);
/* Turns on the WAL and durable commits. */
int lite_start_writing(struct lite *lite, struct error *error);
void lite_close(struct lite *lite);

/* Outside a transaction, fails with ESTALE if the file is gone. */
int lite_check_in_place(struct lite *lite, struct error *error);
/* As `run` in struct target_ops. Fails with ESTALE rather than commit to a file that is gone. */
int lite_run(struct lite *lite, const char *sql, struct sql_result *result, struct error *error);
/* Takes a format of sqlite3_mprintf, where %Q is a literal and "%w" a name. Returns GStrvs. */
GPtrArray *lite_query(struct lite *lite, struct error *error, const char *format, ...);

sqlite3_stmt *lite_prepare(struct lite *lite, const char *sql, struct error *error);
/* Returns 1 for a row; or resets the statement, and returns 0 at its end or -1. */
int lite_step(struct lite *lite, sqlite3_stmt *statement, struct error *error);
/* Makes an error of the latest call's. */
int lite_fail(struct lite *lite, struct error *error);

/* Appends the text between two of `quote`, which is doubled within. */
void lite_put_quoted(struct slice text, char quote, GString *sql);

static inline void lite_put_name(const char *name, GString *sql)
{
    lite_put_quoted(slice_of_text(name), '"', sql);
}
