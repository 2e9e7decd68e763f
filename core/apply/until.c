#include "core/apply/until.h"

#include "core/apply/tables.h"
#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/graph/dispatch.h"
#include "core/graph/standing.h"

#include <inttypes.h>

static const char *as_fixed(const struct object *object, const struct config *config)
{
    const struct applier *applier = applier_of(object);
    const char *written = config_text(config, "until");
    bool is_known = applier->until_fixed != NULL && g_strcmp0(written, applier->until_written) == 0;

    return is_known && (config == object->active || *written == '-') ? applier->until_fixed
                                                                     : written;
}

int until_give(struct object *applier, struct object *channel, struct apply_job *job,
               struct error *error)
{
    const char *text = as_fixed(applier, job->config);
    struct seek_target *until = &job->until;

    job->has_until = text != NULL;
    if (!job->has_until)
        return 0;
    if (seek_parse(text, g_get_real_time(), until, error) != 0 ||
        seek_is_reached(channel, until, error) < 0)
        return error_wrap(error, "until");
    if (until->kind != SEEK_TO_EARLIEST && until->kind != SEEK_TO_LATEST)
        return 0;

    int result = seek_resolve(channel, until, &until->number, error);
    until->kind = SEEK_TO_OFFSET;
    return result;
}

static char *spell(const struct seek_target *place)
{
    if (place->kind == SEEK_TO_POSITION)
        return g_strconcat("position:", place->position, NULL);
    if (place->kind != SEEK_TO_TIME)
        return g_strdup_printf("%s%" PRIu64, place->kind == SEEK_TO_TRX ? "trx:" : "",
                               place->number);

    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) time = g_date_time_add(epoch, (GTimeSpan)place->number);
    return time != NULL ? g_date_time_format_iso8601(time) : NULL;
}

void until_take_up(struct object *object, const struct apply_job *job)
{
    struct applier *applier = applier_of(object);

    standing_set_text(&applier->until_written, config_text(job->config, "until"));
    g_free(applier->until_fixed);
    applier->until_fixed = job->has_until ? spell(&job->until) : NULL;
    applier->until_ticket = 0;
    applier->is_at_until = false;
}

int until_check_synced(struct object *object, struct error *error)
{
    const struct applier *applier = applier_of(object);
    const struct object *channel = applier_active_channel(object);
    struct log_state log = {0};

    if (channel != NULL)
        log_get_state(channel_of(channel)->log, &log);
    if (applier->report.position.trx + 1 == log.end.trx)
        return 0;
    error_set(error, ERANGE,
              "it has stopped at `until`, after trx %" PRIu64 ", and the source has later changes",
              applier->report.position.trx);
    return error_hint(error, "to apply them, move or remove `until`, and start");
}

static void note_stop(void *data, const struct error *error)
{
    if (error != NULL)
        object_set_outcome(data, error);
    object_unref(data);
}

static void stop_there(struct object *object)
{
    struct error error;
    bool is_synced = until_check_synced(object, &error) == 0;

    applier_of(object)->is_at_until = true;
    standing_save(object);
    supervisor_stop_because(object, is_synced ? NULL : &error,
                            request_new(note_stop, object_ref(object)));
}

/* Where no later event shows the worker that it is there, the log's end will do, once that is
 * known to lie at the place or beyond. */
static void await_log(struct object *object, const struct seek_target *until)
{
    struct object *channel = applier_active_channel(object);
    struct error ignored;

    if (channel == NULL)
        return;
    if (seek_is_reached(channel, until, &ignored) > 0)
        applier_of(object)->until_ticket = applier_issue_ticket(object);
    else if (until->kind == SEEK_TO_TIME && g_get_real_time() >= (int64_t)until->number)
        channel_refresh(channel);
}

void until_watch(struct object *object)
{
    const struct applier *applier = applier_of(object);
    const struct apply_report *report = &applier->report;
    const struct apply_job *job = supervisor_job(object);

    if (!supervisor_is_ready(object) || !job->has_until)
        return;
    if ((report->is_at_until && !report->is_copying) ||
        (applier->until_ticket != 0 && report->synced_ticket >= applier->until_ticket))
        stop_there(object);
    else if (applier->until_ticket == 0)
        await_log(object, &job->until);
}

static bool has_passed(const struct apply_job *job)
{
    const struct seek_target *until = &job->until;
    struct log_state log;

    log_get_state(job->log, &log);
    if (until->kind == SEEK_TO_TIME)
        return g_get_real_time() >= (int64_t)until->number;
    if (until->kind != SEEK_TO_POSITION)
        return (until->kind == SEEK_TO_TRX ? log.end.trx : log.end.offset) > until->number;
    return log.end.last_position[0] != '\0' &&
           connector_of(job->source)->compare_positions(log.end.last_position, until->position) >=
               0;
}

int until_check_copy(const struct apply_job *job, struct error *error)
{
    if (!job->has_until || !has_passed(job))
        return 0;
    error_set(error, ERANGE,
              "a copy has the source's rows as they are now, which is beyond `until`");
    return error_hint(error, "restore the target from an earlier backup, and use `copy = no`");
}

bool until_is_passed_by(const struct worker *worker, const struct event *event)
{
    const struct seek_target *until = &worker->job->until;

    if (!worker->job->has_until)
        return false;
    if (until->kind == SEEK_TO_POSITION)
        return worker->source->compare_positions(event->position, until->position) >= 0;
    return event->trx == worker->until_trx ||
           (until->kind == SEEK_TO_TIME  ? (uint64_t)event->time
            : until->kind == SEEK_TO_TRX ? event->trx
                                         : event->offset) >= until->number;
}

int until_reach(struct worker *worker, const struct event *event, struct error *error)
{
    const struct applied_table *ahead = tables_find_holder(worker, event);

    worker->report.is_at_until = ahead == NULL;
    if (ahead == NULL)
        return 0;
    error_set(error, ERANGE, "%s.%s was copied at a later point than `until`",
              ahead->state.source_namespace, ahead->state.source_name);
    return error_hint(error, "restore the target from an earlier backup, and use `copy = no`");
}
