#include "core/graph/cutover.h"

#include "core/graph/applier.h"
#include "core/graph/standing.h"
#include "core/share/shared_applier.h"
#include "core/tree/errand.h"
#include "core/tree/supervisor.h"

struct carrying {
    struct apply_job *job;
    struct cutover cutover;
};

bool cutover_is_done(const struct object *applier)
{
    return !applier->is_broken && applier_of(applier)->cutover.trx != 0 &&
           !supervisor_should_run(applier);
}

void cutover_forget(struct object *applier)
{
    g_free(applier_of(applier)->cutover.alarm);
    applier_of(applier)->cutover = (struct cutover){0};
}

void cutover_refuse_as_stopped(struct object *applier, struct request *request)
{
    struct error error;

    if (!cutover_is_done(applier)) {
        supervisor_refuse_as_stopped(applier, request);
        return;
    }
    error_set(&error, ESRCH, "%s has been cut over", applier->path);
    error_hint(&error, "to have the target follow the source again: echo restart > %s/control",
               applier->path);
    request_finish(request, &error);
}

static int carry(struct task *task, void *data, struct error *error)
{
    struct carrying *carrying = data;

    return counters_carry_over(task, carrying->job, &carrying->cutover.counters, error);
}

static void note_outcome(struct object *applier, void *data, const struct error *error)
{
    g_autofree struct carrying *carrying = data;

    if (error == NULL)
        applier_of(applier)->carried = carrying->cutover;
    apply_job_unref(carrying->job);
}

/* The note counts for nothing while the applier should run, and its next start deletes it. */
static int note_cutover(struct object *applier, struct error *error)
{
    applier_of(applier)->cutover = applier_of(applier)->carried;
    if (standing_store(applier, error) == 0)
        return 0;
    cutover_forget(applier);
    return -1;
}

static void stop(struct object *applier, struct request *request, const struct error *error)
{
    struct error failure;

    if (error != NULL || cutover_is_done(applier))
        request_finish(request, error);
    else if (note_cutover(applier, &failure) != 0)
        request_finish(request, &failure);
    else
        supervisor_stop(applier, request);
}

static void stop_everywhere(struct object *applier, struct request *request,
                            const struct error *error)
{
    if (error == NULL)
        shared_applier_halt_others(applier, object_then(applier, request, stop));
    else
        request_finish(request, error);
}

/* What is applied from here on may lie beyond the counters, and so raises the alarm too. */
static void move_counters(struct object *applier, struct request *request,
                          const struct error *error)
{
    static const struct errand_calls calls = {carry, note_outcome};
    uint64_t next_trx = applier_of(applier)->report.position.trx + 1;
    struct error failure;
    struct carrying carrying = {
        error == NULL ? applier_new_job(applier, false, &failure) : NULL,
        {.trx = next_trx, .unseen_trx = next_trx},
    };

    if (carrying.job == NULL)
        request_finish(request, error != NULL ? error : &failure);
    else
        errand_start(applier, object_then(applier, request, stop_everywhere), &calls,
                     g_memdup2(&carrying, sizeof carrying));
}

void cutover_verb(struct object *applier, struct request *request)
{
    if (cutover_is_done(applier))
        request_finish(request, NULL);
    else
        applier_sync(applier, object_then(applier, request, move_counters));
}
