#include "core/base/offload.h"

#include <glib.h>

enum {
    POOL_THREADS = 8
};

struct job {
    void (*run)(void *data);
    void (*done)(void *data);
    void *data;
};

static unsigned jobs_under_way;

static gboolean finish(void *data)
{
    g_autofree struct job *job = data;

    jobs_under_way--;
    if (job->done != NULL)
        job->done(job->data);
    return G_SOURCE_REMOVE;
}

static void work(void *data, void *unused G_GNUC_UNUSED)
{
    struct job *job = data;

    job->run(job->data);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish, job, NULL);
}

void offload(void (*run)(void *data), void (*done)(void *data), void *data)
{
    static GThreadPool *pool;
    struct job job = {run, done, data};

    if (pool == NULL)
        pool = g_thread_pool_new(work, NULL, POOL_THREADS, FALSE, NULL);
    jobs_under_way++;
    g_thread_pool_push(pool, g_memdup2(&job, sizeof job), NULL);
}

int offload_is_busy(void)
{
    return jobs_under_way > 0;
}
