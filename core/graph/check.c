#include "core/graph/check.h"

#include "core/graph/applier.h"
#include "core/graph/standing.h"
#include "core/tree/errand.h"

struct check {
    struct apply_job *job;
    struct precheck *precheck;
};

static int run(struct task *task, void *data, struct error *error)
{
    struct check *check = data;

    apply_job_check(task, check->job, check->precheck);
    return task_check(task, error) == 0 ? precheck_result(check->precheck, error) : -1;
}

static void finish(struct object *object, void *data, const struct error *error)
{
    g_autofree struct check *check = data;
    struct applier *applier = applier_of(object);

    if (error == NULL || error->code != ECANCELED) {
        g_free(applier->precheck);
        applier->precheck = g_strdup(check->precheck->text->str);
    }
    precheck_free(check->precheck);
    apply_job_unref(check->job);
}

void check_verb(struct object *applier, struct request *request)
{
    static const struct errand_calls calls = {run, finish};
    struct error error;
    struct check check = {applier_new_job(applier, true, &error), precheck_new()};

    if (check.job != NULL) {
        errand_start(applier, request, &calls, g_memdup2(&check, sizeof check));
        return;
    }
    precheck_fail(check.precheck, &error);
    finish(applier, g_memdup2(&check, sizeof check), NULL);
    request_finish(request, &error);
}

void check_show(struct object *applier, GString *out)
{
    if (!applier->is_broken && applier_of(applier)->precheck != NULL)
        g_string_append(out, applier_of(applier)->precheck);
}
