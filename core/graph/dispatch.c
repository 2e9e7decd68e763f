#include "core/graph/dispatch.h"

#include "core/apply/until.h"
#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/graph/cutover.h"
#include "core/graph/orders.h"
#include "core/graph/progress.h"
#include "core/graph/ring.h"
#include "core/graph/standing.h"
#include "core/publish/keys.h"
#include "core/share/shared_applier.h"
#include "core/share/sharing.h"
#include "core/tree/kinds.h"
#include "core/tree/root.h"

#include <inttypes.h>

/* An applier's id is one mount's own, so on a shared channel its path stands for it. */
char *applier_source_id(struct object *applier, const struct config *config, uint64_t log_id)
{
    const char *chosen = config_text(config, "source_id");
    const char *channel = config_text(config, "channel");

    if (chosen != NULL)
        return g_strdup(chosen);
    if (sharing_is_on(object_child(object_root(applier), &channel_kind, channel)))
        return g_strdup_printf("%s-%016" PRIx64 "/%s/%s", channel, log_id, applier->parent->name,
                               applier->name);
    return g_strdup_printf("%s-%016" PRIx64 "/%s-%016" PRIx64, channel, log_id, applier->name,
                           applier->id);
}

/* A ring that passes through other mounts is known only from an earlier echo. */
static bool was_in_ring(const struct object *object, const struct config *config)
{
    return applier_of(object)->is_in_ring && object->active != NULL &&
           strcmp(config_text(config, "channel"), config_text(object->active, "channel")) == 0 &&
           strcmp(config_text(config, "target"), config_text(object->active, "target")) == 0;
}

static const struct config *config_in_use(const struct object *channel)
{
    const struct config *running = supervisor_config(channel);

    return running != NULL ? running : channel->active;
}

static struct apply_job *job_for(struct object *object, const struct plan *plan,
                                 struct error *error)
{
    struct object *channel =
        object_find(object, &channel_kind, config_text(plan->config, "channel"), error);

    if (channel == NULL || publishing_check_keys(plan->config, plan->connection, error) != 0)
        return NULL;

    int is_in_ring = ring_examine(object, plan->config, error);
    if (is_in_ring < 0)
        return NULL;

    struct config *source = channel_source(channel, error);
    if (source == NULL)
        return NULL;

    struct apply_job *job = apply_job_new();
    job->config = config_ref(plan->config);
    job->target = config_ref(plan->connection);
    job->source = source;
    job->log = log_ref(channel_of(channel)->log);
    job->source_id = applier_source_id(object, plan->config, channel_log_id(channel));
    job->directory = g_strdup(object->directory);
    job->min_free = config_number(root_of(object)->settings, "min_free");
    job->channel_directory = g_strdup(channel->directory);
    job->is_attended = plan->is_attended;
    job->is_in_ring = is_in_ring || was_in_ring(object, plan->config);
    job->tables = g_ptr_array_ref(channel_of(channel)->tables);
    apply_job_set_channel(job, config_in_use(channel));
    job->wanted_ticket = applier_of(object)->sync_ticket;
    if (until_give(object, channel, job, error) == 0)
        return job;
    apply_job_unref(job);
    return NULL;
}

struct apply_job *applier_new_job(struct object *applier, bool from_drafts, struct error *error)
{
    struct plan plan;

    if (plan_make(&plan, applier, from_drafts, error) != 0)
        return NULL;

    struct apply_job *job = job_for(applier, &plan, error);
    plan_clear(&plan);
    return job;
}

static void *new_job(struct object *object, const struct plan *plan, struct error *error)
{
    struct apply_job *job = job_for(object, plan, error);

    if (job == NULL || orders_give(plan, job, error) != 0) {
        apply_job_unref(job);
        return NULL;
    }
    applier_of(object)->report.rows = applier_of(object)->rows_at_tick = 0;
    job->shared = shared_applier_enter(object, plan);
    return job;
}

static int run(struct task *task, void *data, struct error *error)
{
    struct apply_job *job = data;

    if (job->shared != NULL && shared_applier_await(task, job->shared, error) != 0)
        return -1;
    return apply_job_run(task, job, error);
}

static void free_job(void *data)
{
    struct apply_job *job = data;

    shared_applier_exit(job->shared);
    apply_job_unref(job);
}

static void take_report(struct object *object, struct apply_job *job)
{
    struct applier *applier = applier_of(object);

    g_mutex_lock(&job->lock);
    struct apply_report report = job->report;
    g_mutex_unlock(&job->lock);
    if (!report.is_ready)
        return;
    report.is_copying &= !report.is_at_until || report.tables_to_copy > 0;

    bool is_milestone = applier->report.is_copying != report.is_copying ||
                        applier->is_in_ring != report.is_in_ring || !supervisor_is_ready(object);
    if (!supervisor_is_ready(object) && supervisor_is_running(object)) {
        until_take_up(object, job);
        cutover_forget(object);
    }
    progress_note_report(object, &report);
    applier->log_id = log_id(job->log);
    applier->report = report;
    applier->is_in_ring = report.is_in_ring;
    if (report.stuck_trx != 0 || report.is_healthy)
        applier->stuck_trx = report.stuck_trx;
    if (is_milestone)
        standing_save(object);
    supervisor_set_ready(object);
    if (report.is_healthy && report.stuck_trx == 0)
        supervisor_set_healthy(object, NULL);
    supervisor_satisfy(object, report.synced_ticket, NULL);
    if (report.wants_channel_sync && applier_active_channel(object) != NULL)
        channel_refresh(applier_active_channel(object));
    until_watch(object);
}

static void progressed(struct object *object, void *data)
{
    struct apply_job *job = data;

    take_report(object, job);
    if (job->shared != NULL)
        shared_applier_review(object);
}

const struct runner applier_runner = {"target", new_job, run, progressed, .free_job = free_job};

void appliers_take_tables(struct object *channel)
{
    g_autoptr(GPtrArray) appliers = object_descendants(object_root(channel), &applier_kind);

    for (guint i = 0; i < appliers->len; i++) {
        struct apply_job *job = supervisor_job(appliers->pdata[i]);
        if (job == NULL || job->log != channel_of(channel)->log)
            continue;
        apply_job_set_channel(job, config_in_use(channel));
        g_mutex_lock(&job->lock);
        g_clear_pointer(&job->tables, g_ptr_array_unref);
        job->tables = g_ptr_array_ref(channel_of(channel)->tables);
        g_mutex_unlock(&job->lock);
        supervisor_wake(appliers->pdata[i]);
    }
}

uint64_t applier_needed_trx(const struct object *object, const struct object *channel)
{
    const struct applier *applier = applier_of(object);

    if (applier == NULL || applier->log_id != channel_log_id(channel))
        return 0;

    uint64_t next = MIN(applier->saved_trx, applier->report.position.trx) + 1;
    return applier->report.needed_trx != 0 ? MIN(next, applier->report.needed_trx) : next;
}

uint64_t appliers_needed_trx(struct object *channel)
{
    g_autoptr(GPtrArray) appliers = object_descendants(object_root(channel), &applier_kind);
    uint64_t needed = UINT64_MAX;

    for (guint i = 0; i < appliers->len; i++) {
        struct object *object = appliers->pdata[i];
        const struct apply_job *job = supervisor_job(object);
        if ((job != NULL && job->log == channel_of(channel)->log) ||
            (object->active != NULL && config_is(object->active, "channel", channel->name)))
            needed = MIN(needed, applier_needed_trx(object, channel));
    }
    return needed;
}

uint64_t applier_issue_ticket(struct object *applier)
{
    struct apply_job *job = supervisor_job(applier);
    uint64_t ticket = ++applier_of(applier)->sync_ticket;

    if (job != NULL) {
        g_mutex_lock(&job->lock);
        job->wanted_ticket = ticket;
        g_mutex_unlock(&job->lock);
    }
    supervisor_wake(applier);
    return ticket;
}

static bool rests_at_until(const struct object *applier)
{
    return applier_of(applier)->is_at_until && !supervisor_should_run(applier) &&
           !cutover_is_done(applier);
}

static void sync_with_log(struct object *applier, struct request *request,
                          const struct error *error)
{
    struct error later;

    if (error != NULL) {
        request_finish(request, error);
    } else if (rests_at_until(applier)) {
        request_finish(request, until_check_synced(applier, &later) == 0 ? NULL : &later);
    } else {
        request->ticket = applier_issue_ticket(applier);
        if (supervisor_await(applier, request) && shared_applier_stands_by(applier))
            shared_applier_review(applier);
    }
}

void applier_sync(struct object *applier, struct request *request)
{
    struct error error;

    if (applier->active == NULL || (!supervisor_should_run(applier) && !rests_at_until(applier))) {
        cutover_refuse_as_stopped(applier, request);
        return;
    }

    struct object *channel =
        object_find(applier, &channel_kind, config_text(applier->active, "channel"), &error);
    if (channel != NULL)
        channel_sync(channel, object_then(applier, request, sync_with_log));
    else
        request_finish(request, &error);
}
