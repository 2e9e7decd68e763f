/* What a source says about its binlog and its tables. */
#pragma once

#include "connectors/mysql/binlog/coordinates.h"
#include "connectors/mysql/ddl/statement.h"
#include "core/model/selection.h"

/* The statement whose first two columns say where the binlog ends. */
const char *server_status_sql(const struct client *client);
/* Where the binlog ends now. The epoch stays as it is. */
int server_binlog_end(struct client *client, struct coordinates *end, struct error *error);
/* On MariaDB: the place that the session's snapshot belongs to. */
int server_snapshot_place(struct client *client, struct coordinates *place, struct error *error);

/* The end of each file, oldest first, as struct coordinates of that epoch. */
GArray *server_binlog_files(struct client *client, unsigned epoch, struct error *error);

/* The value of an expression; "" for null. The caller frees it. */
char *server_value(struct client *client, const char *expression, struct error *error);

/* Whether every new transaction gets a GTID. Returns 1 or 0, or -1. */
int server_has_gtids(struct client *client, struct error *error);

/* Whether the binlog has the rows that foreign keys change. Returns 1 or 0, or -1. */
int server_logs_cascades(struct client *client, struct error *error);

enum database_logging {
    LOGGING_OFF,
    LOGGING_FILTERED, /* it passes the binlog's filters, but others do not */
    LOGGING_ON,
};

/* Returns an enum database_logging, or -1. */
int server_logs_database(struct client *client, const char *database, struct error *error);

bool server_owns_database(const char *database);
bool server_table_is_ours(const char *name);
/* Whether a channel with this selection captures a table of that name. */
bool server_table_is_chosen(const struct selection *selection, const char *database,
                            const char *name);
/* The tables that the account can see, but for the system's and ours, as struct table_name. */
GArray *server_tables(struct client *client, struct error *error);

/* Returns 1 if the table surely has no rows; 0; or -1. */
int server_table_is_empty(struct client *client, const char *database, const char *name,
                          struct error *error);
