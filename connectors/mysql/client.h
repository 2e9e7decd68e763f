/* A connection to MySQL or MariaDB, through either's client library. Its every wait can be
 * cancelled. The session speaks utf8mb4 in UTC, commits by itself, takes several statements at a
 * time, counts matched rows as affected, and has an empty sql_mode. */
#pragma once

#include "core/base/bytes.h"
#include "core/engine/connector.h"

#include <mysql.h>

#define MYSQL_DIALECT "mysql"

struct checkpoint;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_RES, mysql_free_result)

enum client_patience {
    CLIENT_BRIEF,   /* a server that is silent for 15 seconds has failed */
    CLIENT_PATIENT, /* a statement may take any time */
};

struct client {
    MYSQL *mysql;
    int socket; /* a duplicate, which the library cannot close under us */
    struct task *task;
    char *server;   /* "MySQL at host:port", for messages */
    char *account;  /* as GRANT spells it */
    char *origin;   /* its uuid or, on MariaDB, its server_id: what its GTIDs are made of */
    char *identity; /* tells it also from others that have the same origin */
    bool is_mariadb;
    bool folds_names;      /* of tables and databases, to lower case */
    bool runs_in_utc;      /* its time zone SYSTEM is that */
    unsigned long version; /* 80406 */
    size_t max_packet;     /* the longest statement that the server takes */
    unsigned failure;      /* the server's number for the latest one */
    char *waiting_on;      /* what `status` shows while a statement is slow */
};

int client_check_settings(const struct config *connection, struct error *error);
/* The URL's database, or NULL. The caller frees it. */
char *client_database(const struct config *connection);

/* Selects no database, so every table is named with its own. */
struct client *client_open(struct task *task, const struct config *connection,
                           enum client_patience patience, struct error *error);
void client_close(struct client *client);

typedef struct client client_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(client_t, client_close)

/* Both run one or more statements, whose names and values must have been quoted. The first returns
 * the rows of the last statement that gives any; there must be one. */
MYSQL_RES *client_query(struct client *client, struct error *error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
int client_run(struct client *client, struct error *error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Runs statements, and calls `take` after each that succeeds; `rows` is NULL if it gives none, and
 * else is the callee's to free. mysql_affected_rows and mysql_warning_count hold meanwhile. */
int client_run_each(struct client *client, struct slice sql,
                    void (*take)(void *data, MYSQL *mysql, MYSQL_RES *rows), void *data,
                    struct error *error);

/* Any other library call that may wait stands between these two. The first fails if the task has
 * been cancelled, and a later cancellation makes the call fail. */
int client_start_waiting(struct client *client, struct error *error);
void client_stop_waiting(struct client *client);
/* Makes an error of the library's latest. */
int client_fail(struct client *client, struct error *error);
/* The same of a prepared statement's. */
int client_fail_with(struct client *client, unsigned failure, const char *sqlstate,
                     const char *text, struct error *error);

/* These append a quoted literal or identifier. */
void client_put_text(GString *sql, struct slice text);
void client_put_name(GString *sql, const char *name);
void client_put_table(GString *sql, const char *database, const char *name);
/* The caller frees these. */
char *client_table_name(const char *database, const char *name);
char *client_literal(const char *text);

/* Whether this server is the one that a channel's checkpoint, of any engine, came from. */
bool client_is_source(const struct client *client, const struct checkpoint *checkpoint);
