/* A user's queries on MySQL and MariaDB, as the server's prepared statements. Neither library can
 * pipeline those. */
#pragma once

#include "connectors/mysql/client.h"
#include "core/engine/query_text.h"

extern const struct query_ops server_query_ops;

/* The libraries disagree on the type of a flag. */
typedef __typeof__(*((MYSQL_BIND *)NULL)->is_null) library_flag;

/* Where the library finds or leaves one value. */
struct slot {
    union {
        uint64_t integer;
        float single;
        double real;
        MYSQL_TIME time;
    };
    unsigned long length;
    library_flag is_null;
    library_flag is_cut;
};

/* value.c */
/* Returns NULL, or what the value has that the server cannot take. `bytes` is empty, and may come
 * to hold it. */
const char *slot_bind_value(const struct datum *value, MYSQL_BIND *bind, struct slot *slot,
                            GString *bytes);
/* The caller takes over its strings. */
struct column slot_describe(const MYSQL_FIELD *field);
void slot_bind_column(const MYSQL_FIELD *field, MYSQL_BIND *bind, struct slot *slot);
/* Takes a column of the row that has been fetched. `text` is empty, and comes to hold the value.
 * Returns NULL, or what it has that cannot be passed on. */
const char *slot_read(MYSQL_STMT *statement, unsigned column, const struct slot *slot,
                      GString *text, struct datum *value);

/* kill.c */
/* Soon ends on the server what the client is running, as closing its connection would not. */
void kill_statement_of(const struct client *client, const struct config *connection);
