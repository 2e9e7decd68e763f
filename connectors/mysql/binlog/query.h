/* An event that holds a statement. */
#pragma once

#include "connectors/mysql/binlog/binlog.h"
#include "connectors/mysql/ddl/statement.h"
#include "connectors/mysql/values/charset.h"

struct query {
    struct statement_text text; /* which may borrow from the event */
    struct statement statement;

    bool is_read;
    char *database;
    GString *unpacked;
    GString *converted;
};

static inline bool query_is_in(enum binlog_type type)
{
    return type == BINLOG_QUERY || type == BINLOG_COMPRESSED_QUERY || type == BINLOG_EXECUTE_LOAD;
}

/* A quick look, for the statement that opens most transactions. */
bool query_is_begin(enum binlog_type type, struct slice body);

/* `is_alone` if no transaction encloses it. Clear the query whatever the result. */
int query_read(enum binlog_type type, struct slice body, bool is_alone, const struct client *server,
               struct charsets *charsets, struct query *query, struct error *error);
void query_clear(struct query *query);

typedef struct query query_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(query_t, query_clear)
