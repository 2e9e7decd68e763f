#include "core/apply/hold.h"

#include "core/base/lock.h"

enum {
    PAUSE_MS = 2
};

static void ask(struct apply_job *job, bool is_wanted, const char *point)
{
    LOCK_FOR_BLOCK(&job->lock);

    job->hold = (struct hold){.is_wanted = is_wanted};
    g_strlcpy(job->hold.point, point, sizeof job->hold.point);
    if (job->task != NULL)
        task_wake(job->task);
}

int hold_advance(struct apply_job *job, struct task *task, const char *point, struct error *error)
{
    ask(job, true, point);
    do {
        LOCK_FOR_BLOCK(&job->lock);
        if (job->has_ended || job->hold.is_reached)
            return !job->has_ended;
    } while (task_wait(task, -1, 0, PAUSE_MS, error) >= 0);
    return -1;
}

int hold_pause(struct apply_job *job, struct task *task, struct error *error)
{
    return hold_advance(job, task, "", error);
}

void hold_release(struct apply_job *job)
{
    ask(job, false, "");
}
