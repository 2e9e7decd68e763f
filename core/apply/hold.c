#include "core/apply/hold.h"

#include "core/base/lock.h"

enum {
    PAUSE_MS = 2,
    POLLS_BETWEEN_WAKES = 50,
};

static void wake_worker(const struct apply_job *job)
{
    if (job->task != NULL)
        task_wake(job->task);
}

static bool claim(struct apply_job *job, const struct task *task)
{
    LOCK_FOR_BLOCK(&job->lock);

    if (job->hold.is_wanted)
        return false;
    job->hold = (struct hold){.is_wanted = true, .holder = task};
    return true;
}

/* Returns 1 if the worker rests; 0; or -1. Each wake also makes it hurry its channel again. */
static int check_on_worker(struct apply_job *job, bool wakes, struct error *error)
{
    LOCK_FOR_BLOCK(&job->lock);

    if (wakes)
        wake_worker(job);
    bool is_elsewhere = job->hold.is_reached && (job->report.is_copying || job->report.is_at_until);
    if (!job->has_ended && !is_elsewhere)
        return job->hold.is_reached;
    error_set(error, EAGAIN, "the applier has ended, has reached `until` or has begun to copy");
    error->class = ERROR_RETRY;
    return -1;
}

static int await_rest(struct apply_job *job, struct task *task, struct error *error)
{
    int rests;

    for (unsigned polls = 0;
         (rests = check_on_worker(job, polls % POLLS_BETWEEN_WAKES == 0, error)) == 0; polls++) {
        if (task_wait(task, -1, 0, PAUSE_MS, error) < 0)
            break;
    }
    task_clear_waiting_on(task);
    return rests > 0 ? 0 : -1;
}

int hold_pause(struct apply_job *job, struct task *task, struct error *error)
{
    while (!claim(job, task)) {
        if (task_wait(task, -1, 0, PAUSE_MS, error) < 0)
            return -1;
    }
    task_set_waiting_on(task, "the applier to pause");
    if (await_rest(job, task, error) == 0)
        return 0;
    hold_release(job, task);
    return -1;
}

int hold_advance(struct apply_job *job, struct task *task, const char *point, struct error *error)
{
    g_mutex_lock(&job->lock);
    job->hold.is_reached = false;
    g_strlcpy(job->hold.point, point, sizeof job->hold.point);
    g_mutex_unlock(&job->lock);
    task_set_waiting_on(task, "the channel and the applier to reach %s", point);
    return await_rest(job, task, error);
}

void hold_release(struct apply_job *job, const struct task *task)
{
    LOCK_FOR_BLOCK(&job->lock);

    if (job->hold.holder != task)
        return;
    job->hold = (struct hold){0};
    wake_worker(job);
}

void hold_let_lapse(struct apply_job *job, int64_t time)
{
    LOCK_FOR_BLOCK(&job->lock);

    job->hold.lapses_at = time;
    wake_worker(job);
}

bool hold_renew(struct apply_job *job, const struct task *task)
{
    LOCK_FOR_BLOCK(&job->lock);

    if (job->hold.holder != task || job->has_ended)
        return false;
    job->hold.lapses_at = 0;
    return true;
}
