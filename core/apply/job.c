#include "core/apply/job.h"

#include "core/base/lock.h"
#include "core/model/selection.h"

struct apply_job *apply_job_new(void)
{
    struct apply_job *job = g_atomic_rc_box_new0(struct apply_job);

    g_mutex_init(&job->lock);
    return job;
}

struct apply_job *apply_job_ref(struct apply_job *job)
{
    return g_atomic_rc_box_acquire(job);
}

void apply_job_set_channel(struct apply_job *job, const struct config *config)
{
    LOCK_FOR_BLOCK(&job->lock);

    g_clear_pointer(&job->channel, config_unref);
    job->channel = config != NULL ? config_ref((struct config *)config) : NULL;
}

bool apply_job_captures(struct apply_job *job, const struct schema *table)
{
    LOCK_FOR_BLOCK(&job->lock);
    g_autoptr(selection_t) chosen = job->channel != NULL ? selection_new(job->channel) : NULL;

    return chosen == NULL || selection_has(chosen, table->namespace, table->name);
}

static void clear_job(void *data)
{
    struct apply_job *job = data;

    config_unref(job->config);
    config_unref(job->target);
    config_unref(job->source);
    g_clear_pointer(&job->channel, config_unref);
    log_unref(job->log);
    g_free(job->source_id);
    g_free(job->directory);
    g_free(job->channel_directory);
    g_clear_pointer(&job->copy_again, g_ptr_array_unref);
    g_clear_pointer(&job->tables, g_ptr_array_unref);
    g_mutex_clear(&job->lock);
}

void apply_job_unref(void *job)
{
    if (job != NULL)
        g_atomic_rc_box_release_full(job, clear_job);
}
