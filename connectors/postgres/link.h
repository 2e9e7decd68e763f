/* A libpq connection whose every wait can be cancelled, with the session settings that make values
 * print as canonical text. */
#pragma once

#include "core/engine/connector.h"

#include <libpq-fe.h>

#define DIALECT "postgresql"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

enum link_kind {
    LINK_SQL,
    LINK_REPLICATION
};

struct link {
    PGconn *connection;
    struct task *task;
    int patience;      /* seconds of silence after which a wait fails; 0 for no limit */
    char sqlstate[6];  /* of the latest failure */
    bool hides_values; /* takes them out of the server's messages */
    bool is_streaming; /* changes, which closing alone ends */
    /* The database's own lc_monetary has other than two decimals. Money is stored without a scale,
     * so this session would read and write other amounts than the rest do. */
    bool misreads_money;

    /* If set, called about once a second while a wait goes on, to set what the task waits on. */
    void (*while_waiting)(void *data);
    void *while_waiting_data;
};

int link_check_settings(const struct config *connection, struct error *error);

struct link *link_open(struct task *task, const struct config *connection, enum link_kind kind,
                       struct error *error);
/* Also cancels a statement that is still running. */
void link_close(struct link *link);

typedef struct link link_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(link_t, link_close)

/* Both run one or more statements. Names and values in them must have been quoted. */
PGresult *link_query(struct link *link, struct error *error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
int link_run(struct link *link, struct error *error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The caller frees these. */
char *link_literal(const struct link *link, const char *text);
char *link_identifier(const struct link *link, const char *name);
char *link_table_name(const struct link *link, const char *namespace, const char *name);

/* The pieces, for COPY and pipelines. */

/* These stand around a call that sends `size` bytes in one message. Unless libpq blocks, it moves
 * all that is left after each piece, so a huge message would take quadratic time. */
int link_start_sending(struct link *link, size_t size, struct error *error);
/* Takes whether the call has succeeded. */
int link_stop_sending(struct link *link, bool is_sent, struct error *error);
/* Sends what is buffered. */
int link_flush(struct link *link, struct error *error);
/* Waits for more input and takes it in. */
int link_await_input(struct link *link, struct error *error);
/* Waits until PQgetResult would not. */
int link_await_result(struct link *link, struct error *error);
/* Collects the results of what was sent. Returns the last, or the one that starts a COPY. */
PGresult *link_collect(struct link *link, struct error *error);
/* Makes an error of a failed result, or with NULL of the connection's state. */
int link_fail(struct link *link, const PGresult *result, struct error *error);

/* Makes the session find names and rows, and convert money, as the role's other sessions do. With
 * `misreads_money`, values of money must then be neither sent nor read. */
int link_act_as_user(struct link *link, struct error *error);

/* How many tables one transaction should take on. Each costs a few of the locks that all sessions
 * share, and if those run out, anybody's statement may fail. */
#define MOST_TABLES_SQL                                                                            \
    "greatest(1, current_setting('max_locks_per_transaction')::bigint"                             \
    " * current_setting('max_connections')::bigint / 6)"

static inline bool link_failed_with(const struct link *link, const char *sqlstate)
{
    return g_str_equal(link->sqlstate, sqlstate);
}

static inline bool link_publishes_schemas(const struct link *link)
{
    return PQserverVersion(link->connection) >= 150000;
}

#define SQLSTATE_FOREIGN_KEY_VIOLATION "23503"
#define SQLSTATE_CHECK_VIOLATION "23514"
#define SQLSTATE_GENERATED_ALWAYS "428C9"
#define SQLSTATE_NO_FUNCTION "42883"
#define SQLSTATE_NO_PRIVILEGE "42501"
#define SQLSTATE_LOCK_TIMEOUT "55P03"
#define SQLSTATE_IN_USE "55006"

static inline bool result_is_true(const PGresult *result, int row, int column)
{
    return *PQgetvalue(result, row, column) == 't';
}

static inline uint64_t result_number(const PGresult *result, int row, int column)
{
    return g_ascii_strtoull(PQgetvalue(result, row, column), NULL, 10);
}

/* The items of a one-dimensional array's text, with "" for null. The caller frees them. */
GStrv array_split(const char *text);
