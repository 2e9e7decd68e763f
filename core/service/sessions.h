/* One thread's connections for a job, each opened when it is first needed. */
#pragma once

#include "core/engine/query.h"
#include "core/service/job.h"
#include "core/service/sink.h"

struct session {
    struct query_session *reader;
    struct sink *writer;
    bool is_spoilt; /* it must be closed before it is used again */
};

struct sessions {
    const struct job *job;
    struct task *task;
    struct session *links;      /* by the job's */
    struct query **queries;     /* by the stages' places */
    struct sink_table **tables; /* by the job's sinks */
    int unreachable;            /* the link that could not be opened when last tried, or -1 */
};

void sessions_init(struct sessions *sessions, const struct job *job, struct task *task);
void sessions_clear(struct sessions *sessions);
void sessions_close(struct sessions *sessions, int link);
bool sessions_has_spoilt(const struct sessions *sessions);

static inline const struct query_ops *sessions_ops(const struct job *job, const struct stage *stage)
{
    return job_link(job, (size_t)stage->link)->connector->query;
}

/* A source's or a lookup's. If the stage has been described, it must still have those columns. */
struct query *sessions_query(struct sessions *sessions, const struct stage *stage,
                             struct error *error);
/* The same without waiting, or NULL. */
struct query *sessions_ready_query(const struct sessions *sessions, const struct stage *stage);
/* Runs it for each row of values, and once more on a new connection if that may help. `rewind`
 * then makes the reader forget what it has got. */
int sessions_run(struct sessions *sessions, const struct stage *stage, const struct datum *values,
                 size_t count, const struct query_reader *reader, void (*rewind)(void *data),
                 struct error *error);

struct sink_table *sessions_table(struct sessions *sessions, size_t sink, struct error *error);
/* Whether a sink writes this column of the stage that feeds it. */
bool sessions_writes(const struct attribute *field);
