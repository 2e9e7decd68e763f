/* A service's config as a plan: its stages, and how they feed each other. Once described, it is
 * immutable and threads share it. */
#pragma once

#include "core/base/arena.h"
#include "core/engine/connector.h"
#include "core/model/datum.h"

#define ROW_COLUMN "_row"

enum {
    MOST_REQUEST_BYTES = 2 << 20,
    MOST_RESULT_BYTES = 2 << 20,
    MOST_NESTING = 64,
    MOST_FIELDS = 1000,
};

/* In the order of job_keys. */
enum stage_kind {
    STAGE_INPUT,
    STAGE_SOURCE,
    STAGE_LOOKUP,
    STAGE_TRANSFORM,
    STAGE_SINK,
    STAGE_OUTPUT,
    SECTION_PARAMS,
    SECTION_SERVICE,
};

enum shape {
    SHAPE_ROWS,
    SHAPE_ROW,
    SHAPE_VALUE
};

/* A stage's column, or a parameter. */
struct attribute {
    char *name;
    GString *json_name; /* "name": */
    bool is_typed;      /* else each value has the type that it happens to have */
    enum value_type type;
    char array_delimiter;

    /* What a request's value must meet. */
    bool not_null;
    unsigned digits; /* of a decimal, or 0 for any */
    unsigned scale;

    bool is_fixed; /* a parameter with which a source is read at the start */
};

/* A connection that the job uses. */
struct job_link {
    const char *name;
    struct config *config;
    const struct connector *connector;
};

struct stage {
    enum stage_kind kind;
    size_t place; /* among the job's stages */
    const char *name;
    char *label; /* [lookup customer] */
    const struct config *section;
    const char *query;
    const char *follows;      /* a channel, or NULL */
    int link;                 /* among the job's links, or -1 */
    const struct stage *from; /* of a lookup, a sink or the output */
    bool is_shared;           /* its rows belong to the instance, and not to one request */
    bool is_kept;             /* something but the output may read its rows */
    bool is_numbered;         /* ROW_COLUMN follows its fields, unseen */

    /* Known once the job is described, but for the input's fields. */
    GArray *fields;   /* struct attribute */
    GArray *bindings; /* int, for each of its query's :names: a column of `from`, or ~parameter */
    char *sql;        /* a transform's query as SQLite gets it */
    bool is_light;    /* a transform whose every step is short */
};

struct job {
    struct config *config;
    GPtrArray *stages; /* those that give rows, in order; the input is the first */
    GPtrArray *sinks;
    const struct stage *input;
    struct stage *output;
    enum shape shape;
    GArray *links;

    GArray *params;       /* struct attribute */
    GArray *param_values; /* struct datum: the instance's */
    struct arena texts;

    int64_t timeout;
    unsigned workers;
    uint64_t max_size; /* of one stage's rows */
};

extern const struct config_key job_keys[];

/* Finds what is wrong without asking a server. */
struct job *job_new(struct config *config, struct error *error);
void job_free(struct job *job);

typedef struct job job_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_t, job_free)

/* Any stage that gives rows or is a sink, in any letter case; or NULL. */
const struct stage *job_find_stage(const struct job *job, const char *name);
/* Fails because a stage at `place` cannot read one of that name. */
int job_refuse_stage(const struct job *job, const char *name, size_t place, struct error *error);

static inline struct stage *job_stage(const struct job *job, size_t place)
{
    return job->stages->pdata[place];
}

static inline struct job_link *job_link(const struct job *job, size_t place)
{
    return &g_array_index(job->links, struct job_link, place);
}

static inline size_t stage_width(const struct stage *stage)
{
    return stage->fields->len + stage->is_numbered;
}

static inline struct attribute *heading_at(const GArray *fields, size_t place)
{
    return &g_array_index(fields, struct attribute, place);
}
