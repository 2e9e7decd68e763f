/* Writes a request's rows to tables of one connection, through the appliers' writers and in one
 * transaction. The writes are an application's: triggers fire, foreign keys and defaults act, no
 * position table is needed, and channels capture them like any other. For its task's thread.
 *
 * After a failure of the class ERROR_CONFLICT, sink_rollback makes it good again. After any other
 * it is only good for closing; ERROR_RETRY says that nothing was committed and that a new one may
 * do better, as after a lost connection, a deadlock or a changed table. */
#pragma once

#include "core/engine/connector.h"
#include "core/model/datum.h"

struct sink;
struct sink_table;

enum sink_mode {
    SINK_INSERT,
    SINK_UPSERT, /* by the table's primary key; of two rows with one key, the later counts */
};

struct sink *sink_open(struct task *task, const struct config *connection, struct error *error);
/* Also frees its tables. What was not committed is undone. */
void sink_close(struct sink *sink);

/* Outside a transaction. `name` is `table` or `schema.table`. Fails, naming it, on a table or a
 * column that is not there. Its other columns get their defaults. */
struct sink_table *sink_open_table(struct sink *sink, const char *name, char *const *columns,
                                   enum sink_mode mode, struct error *error);

/* Begins the transaction if need be. `rows` has `count` rows, each with a value for every one of
 * the table's `columns`. A value may be of any type: text is read as the column's type, and a float
 * counts for a decimal with its 15 sure digits. One that the column would refuse or alter fails
 * with ERROR_CONFLICT, naming the row (from 1) and the column; the transaction is then undone. */
int sink_write(struct sink_table *table, const struct datum *rows, size_t count,
               struct error *error);

/* Both succeed outside a transaction. A commit is as durable as the server's settings make it. One
 * whose outcome is unknown says so, and is never of the class ERROR_RETRY. */
int sink_commit(struct sink *sink, struct error *error);
int sink_rollback(struct sink *sink, struct error *error);
