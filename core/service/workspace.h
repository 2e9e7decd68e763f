/* The SQLite connection in which transforms run. It has no file, and each stage is a virtual table
 * over the rows in memory. For one thread at a time. */
#pragma once

#include "core/base/task.h"
#include "core/engine/query.h"
#include "core/service/job.h"
#include "core/service/rowset.h"

#include <sqlite3.h>

enum {
    /* A hurried transform has used up its budget. */
    WORKSPACE_TOO_SLOW = 1
};

struct workspace {
    sqlite3 *db;
    const struct job *job;
    struct task *task;
    const struct view *views;  /* by the stages' places */
    sqlite3_stmt **statements; /* likewise */
    bool is_hurried;
    int64_t budget; /* roughly, in steps of SQLite's machine */
    int64_t deadline;
    bool is_heavy; /* what is being compiled may take long in one step */
    GString *scratch;
    struct arena row_texts;
};

struct workspace *workspace_new(const struct job *job, struct task *task, const struct view *views,
                                struct error *error);
void workspace_free(struct workspace *workspace);

/* Lets transforms read the stage, whose fields must be known. */
void workspace_add(struct workspace *workspace, const struct stage *stage);
/* Sets a transform's `fields`, `sql` and `is_light`. Only the stages before it may have been added.
 */
int workspace_describe(struct workspace *workspace, struct stage *stage, struct error *error);

/* Runs a transform. If it `is_hurried`, it may give up with WORKSPACE_TOO_SLOW. */
int workspace_run(struct workspace *workspace, const struct stage *stage,
                  const struct datum *params, bool is_hurried, const struct query_reader *reader,
                  struct error *error);

static inline bool workspace_spend(struct workspace *workspace, size_t steps)
{
    workspace->budget -= (int64_t)steps;
    return !workspace->is_hurried || workspace->budget >= 0;
}
