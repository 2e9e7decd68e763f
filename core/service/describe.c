#include "core/service/describe.h"

#include "core/service/heading.h"
#include "core/service/workspace.h"

static int bind_name(struct job *job, struct stage *stage, const char *name, struct error *error)
{
    const struct stage *from = stage->from;
    int column = from != NULL ? heading_find_folded(from->fields, name) : -1;
    int param = heading_find_folded(job->params, name);

    if (from != NULL && from->is_numbered && strcmp(name, ROW_COLUMN) == 0)
        column = (int)from->fields->len;
    if (column < 0 && param < 0)
        return heading_refuse(job->params, from != NULL ? from->fields : NULL,
                              from != NULL ? "column or parameter" : "parameter", name, error);
    if (column >= 0 && param >= 0) {
        error_set(error, EINVAL, ":%s is both a parameter and a column of %s", name, from->label);
        return error_hint(error, "rename one of them");
    }
    if (param >= 0 && stage->is_shared)
        heading_at(job->params, (size_t)param)->is_fixed = true;
    g_array_append_vals(stage->bindings, &(int){column >= 0 ? column : ~param}, 1);
    return 0;
}

static int describe_query(struct job *job, struct stage *stage, struct sessions *sessions,
                          struct error *error)
{
    const struct query *query = sessions_query(sessions, stage, error);

    if (query == NULL)
        return -1;
    for (char **name = query->parameters; *name != NULL; name++) {
        if (bind_name(job, stage, *name, error) != 0)
            return -1;
    }
    return heading_add_schema(stage->fields, query->columns, error);
}

static int describe_stage(struct job *job, struct stage *stage, struct sessions *sessions,
                          struct workspace *workspace, struct error *error)
{
    if (stage->kind == STAGE_TRANSFORM)
        return workspace_describe(workspace, stage, error);
    if (stage->query != NULL && describe_query(job, stage, sessions, error) != 0)
        return -1;
    if (stage->fields->len == 0) {
        error_set(error, EINVAL, "it has no columns");
        return error_hint(error, "select at least one");
    }
    if (stage->is_numbered && heading_find_folded(stage->fields, ROW_COLUMN) >= 0) {
        error_set(error, EINVAL, "it has a column " ROW_COLUMN ", which is the row's number");
        return error_hint(error, "give the column another name");
    }
    return 0;
}

static int describe_stages(struct job *job, struct sessions *sessions, struct error *error)
{
    struct workspace *workspace = workspace_new(job, sessions->task, NULL, error);
    int result = workspace != NULL ? 0 : -1;

    for (guint i = 0; result == 0 && i < job->stages->len; i++) {
        struct stage *stage = job_stage(job, i);
        if (describe_stage(job, stage, sessions, workspace, error) == 0)
            workspace_add(workspace, stage);
        else
            result = error_wrap(error, "%s", stage->label);
    }
    workspace_free(workspace);
    return result;
}

int job_describe(struct job *job, struct sessions *sessions, struct error *error)
{
    if (describe_stages(job, sessions, error) != 0)
        return -1;
    for (guint i = 0; i < job->sinks->len; i++) {
        if (sessions_table(sessions, i, error) == NULL)
            return error_wrap(error, "%s", ((const struct stage *)job->sinks->pdata[i])->label);
    }
    if (job->shape != SHAPE_VALUE || job->output->from->fields->len == 1)
        return 0;
    error_set(error, EINVAL, "[output]: a value is one column, and %s has %u",
              job->output->from->label, job->output->from->fields->len);
    return error_hint(error, "select one column, or set shape = row");
}
