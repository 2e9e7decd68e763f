/* Opens a consistent view of a server's rows, and finds the place in the binlog that it belongs to.
 * No lock is ever on the whole server. */
#pragma once

#include "connectors/mysql/binlog/coordinates.h"
#include "connectors/mysql/ddl/statement.h"

struct view {
    const struct config *connection;
    struct client *reader;       /* whose transaction is the view */
    struct client *locker;       /* NULL until it is needed */
    struct coordinates earliest; /* a view before this place is of no use */
    struct coordinates place;
    bool is_free; /* nothing was locked, and the place holds for every table with transactions */
};

/* Opens a view whose place holds for these tables (struct table_name). Unless it is free, they
 * cannot be written until view_unlock. Fails with ENOENT if one is gone. */
int view_open(struct view *view, const GArray *tables, bool needs_lock, struct error *error);
int view_unlock(struct view *view, struct error *error);
