/* A user's queries on PostgreSQL. */
#pragma once

#include "connectors/postgres/link.h"
#include "core/engine/query_text.h"

extern const struct query_ops postgres_query_ops;

struct prepared {
    struct query query;
    struct link *link;
    char name[16];
    size_t parameter_count;
    Oid *parameter_types;
    struct query_row arguments; /* as libpq wants them, ending in NUL... */
    const char **pointers;      /* ...and in an array */
    struct datum *row;
    struct error *refusal; /* of the run at hand, until the server is ready again; or NULL */
};

static inline int note_loss(struct error *error)
{
    if (error->code == ECONNRESET)
        error->class = ERROR_RETRY;
    return -1;
}

/* query_run.c */
int prepared_run(struct query *query, const struct datum *values, size_t count,
                 const struct query_reader *reader, size_t *failed, struct error *error);
int prepared_send(struct query *query, const struct datum *values, struct error *error);
int prepared_receive(struct query *query, bool may_wait, const struct query_reader *reader,
                     struct error *error);
