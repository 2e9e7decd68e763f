/* Running a user's queries on an engine. A session and its queries are for one thread at a time,
 * which is its task's for every call that may wait.
 *
 * After a failure of the class ERROR_CONFLICT (the server refused the query or a value) the session
 * is still good. After any other it is only good for closing. ERROR_RETRY says that a new session
 * may do better: the connection was lost, or what was prepared is out of date. No message holds a
 * value. */
#pragma once

#include "core/engine/connector.h"
#include "core/model/datum.h"

struct query_session;

/* A connector's own struct starts so, and owns both. */
struct query {
    GStrv parameters; /* each :name once, without the colon, in the order of first use */
    /* The result's: name, type_name, type and array_delimiter. Names may repeat. Where an engine
     * cannot tell a column's type before it has values, `type_name` is empty. */
    struct schema *columns;
};

/* Gets a result's rows as they come. `run` counts the rows of parameters from 0. The values last
 * for the call, and their text is valid UTF-8. If `take` fails, so does the query, at once and with
 * that error, and the session is only good for closing. */
struct query_reader {
    int (*take)(void *data, size_t run, const struct datum *row, struct error *error);
    void *data;
};

enum {
    QUERY_PENDING = 1
};

struct query_ops {
    /* The session cannot write, so a query is safe to repeat. It sees what is committed, and holds
     * no transaction or lock between calls. Names resolve as in the user's own sessions. */
    struct query_session *(*open)(struct task *task, const struct config *connection,
                                  struct error *error);
    /* Also frees its queries, and ends on the server one that still runs. */
    void (*close)(struct query_session *session);

    /* One statement that gives rows, with :name or :"any name" for a parameter; a name may start
     * with a digit. It is described, and not run. */
    struct query *(*prepare)(struct query_session *session, const char *sql, struct error *error);

    /* Runs the query `count` times, pipelined and in bounded memory. `values` has a row for each
     * run, and in it a value for each parameter. They are bound, never spliced, and never rounded.
     * `failed` gets the run that fails. */
    int (*run)(struct query *query, const struct datum *values, size_t count,
               const struct query_reader *reader, size_t *failed, struct error *error);

    /* One run in two halves, which lets the loop thread make a small lookup by itself. Both are
     * NULL where an engine cannot do that. */

    /* Never waits. Returns the socket on which the answer will come, or -1. The values are a few
     * KiB at most. */
    int (*send)(struct query *query, const struct datum *values, struct error *error);
    /* Passes on the answer. Unless it `may_wait`, it reads the socket once, does not touch the
     * task, and returns QUERY_PENDING if more is to come; it is then called again. */
    int (*receive)(struct query *query, bool may_wait, const struct query_reader *reader,
                   struct error *error);
};
