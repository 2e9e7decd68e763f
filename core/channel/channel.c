#include "core/channel/channel.h"

#include "core/base/store.h"
#include "core/channel/capture.h"
#include "core/channel/group.h"
#include "core/channel/log_file.h"
#include "core/channel/retention.h"
#include "core/channel/table.h"
#include "core/channel/upkeep.h"
#include "core/graph/applier.h"
#include "core/share/member.h"
#include "core/share/release.h"
#include "core/share/sharing.h"
#include "core/tree/draft.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"
#include "core/tree/root.h"
#include "core/tree/stream.h"
#include "core/tree/supervisor.h"
#include "core/watch/alarms.h"

#include <inttypes.h>

#define LOG_DIRECTORY "log"

enum {
    OPTION_SKIP_GAP = 1
};

static int create(struct object *root G_GNUC_UNUSED, const char *directory, uint64_t id,
                  struct error *error)
{
    g_autofree char *log = g_build_filename(directory, LOG_DIRECTORY, NULL);

    if (store_make_directory(directory, LOG_DIRECTORY, error) != 0)
        return -1;
    return log_create(log, id, error);
}

static void set_tables(struct object *object, GPtrArray *tables)
{
    struct channel *channel = channel_of(object);

    g_clear_pointer(&channel->tables, g_ptr_array_unref);
    channel->tables = tables;
    tables_update(object);
    appliers_take_tables(object);
}

static int open_channel(struct object *object, struct error *error)
{
    g_autofree char *directory = g_build_filename(object->directory, LOG_DIRECTORY, NULL);
    struct channel *channel = object->own = g_new0(struct channel, 1);
    struct log_state log;

    channel->log = log_open(directory, object->id, error);
    if (channel->log == NULL || sharing_open(object, error) != 0)
        return -1;
    log_get_state(channel->log, &log);
    channel->next_offset = channel->tables_offset = log.end.offset;
    channel->current_as_of = g_get_real_time();
    channel->modified = log.end.latest_time != 0 ? log.end.latest_time : object->modified;

    g_autoptr(catalog_t) catalog = catalog_load(object->directory, error);
    if (catalog == NULL)
        return -1;
    set_tables(object, catalog_captured(catalog));
    return 0;
}

static void free_channel(struct object *object)
{
    struct channel *channel = channel_of(object);

    sharing_free(channel->sharing);
    log_unref(channel->log);
    g_clear_pointer(&channel->tables, g_ptr_array_unref);
    g_free(channel->precheck);
    g_free(channel);
}

uint64_t channel_log_id(const struct object *channel)
{
    return sharing_is_on(channel) ? sharing_of(channel)->id : channel->id;
}

struct config *channel_source(struct object *channel, struct error *error)
{
    struct plan plan;

    if (plan_make(&plan, channel, false, error) == 0) {
        struct config *source = g_steal_pointer(&plan.connection);
        plan_clear(&plan);
        return source;
    }
    if (channel->active == NULL)
        error_hint(error, "echo start > %s/control", channel->path);
    return NULL;
}

static void *new_job(struct object *object, const struct plan *plan, struct error *error)
{
    struct channel *channel = channel_of(object);
    struct capture *capture = upkeep_new_capture(object, plan);

    capture->setup.is_attended = plan->is_attended;
    capture->setup.skips_gap = plan->options & OPTION_SKIP_GAP;
    capture->wanted_ticket = ++channel->sync_ticket;
    if (sharing_equip(object, plan, capture, error) != 0) {
        upkeep_free_capture(capture);
        return NULL;
    }
    channel->is_prechecking = capture->report.is_prechecking = plan->is_attended;
    return capture;
}

static int run(struct task *task, void *job, struct error *error)
{
    struct capture *capture = job;

    return capture->member != NULL ? member_run(task, capture, error)
                                   : capture_run(task, capture, NULL, error);
}

static void spread_news(struct object *object)
{
    struct channel *channel = channel_of(object);
    uint64_t first;
    g_autoptr(GHashTable) schemas = log_take_news(channel->log, &first, &channel->next_offset);

    if (first == channel->next_offset)
        return;
    channel->modified = g_get_real_time();
    streams_wake(object);
    tables_take_news(object, schemas);
    groups_take_news(object, first, schemas);
    retention_enforce_size(object);
}

static void progressed(struct object *object, void *job)
{
    struct channel *channel = channel_of(object);
    struct capture *capture = job;

    g_mutex_lock(&capture->lock);
    struct capture_report report = capture->report;
    capture->report.precheck = NULL;
    capture->report.tables = NULL;
    g_mutex_unlock(&capture->lock);

    channel->is_prechecking = report.is_prechecking;
    if (report.precheck != NULL) {
        g_free(channel->precheck);
        channel->precheck = report.precheck;
    }
    if (object->is_gone) {
        g_clear_pointer(&report.tables, g_ptr_array_unref);
        return;
    }
    sharing_take_report(object, capture, &report);
    if (report.tables != NULL)
        set_tables(object, report.tables);
    spread_news(object);
    if (!report.is_ready)
        return;
    channel->tables_offset = report.next_offset;
    channel->delay = report.delay;
    channel->retained = report.retained;
    supervisor_set_ready(object);
    if (report.is_healthy) {
        channel->current_as_of = g_get_real_time() - report.delay;
        supervisor_set_healthy(object, &report.trouble);
    }
    supervisor_satisfy(object, report.synced_ticket,
                       report.trouble.code != 0 ? &report.trouble : NULL);
}

void channel_sync(struct object *object, struct request *request)
{
    struct capture *capture = supervisor_job(object);

    if (sharing_takes_sync(object)) {
        sharing_sync(object, request);
        return;
    }
    request->ticket = ++channel_of(object)->sync_ticket;
    if (capture != NULL)
        atomic_store(&capture->wanted_ticket, request->ticket);
    if (supervisor_await(object, request))
        supervisor_wake(object);
}

static void on_refreshed(void *data, const struct error *error)
{
    struct object *object = data;
    struct channel *channel = channel_of(object);

    if (error == NULL) {
        channel->synced_as_of = channel->refresh_time;
        groups_wake(object);
    }
    channel->refresh_time = 0;
    object_unref(object);
}

void channel_refresh(struct object *object)
{
    struct channel *channel = channel_of(object);

    if (channel->refresh_time != 0 || !supervisor_is_ready(object))
        return;
    channel->refresh_time = g_get_real_time();
    channel_sync(object, request_new(on_refreshed, object_ref(object)));
}

static void sync_after_start(struct object *object, struct request *request,
                             const struct error *error)
{
    if (error != NULL)
        request_finish(request, error);
    else
        channel_sync(object, request);
}

/* Where a running channel gets a new config, `tables/` and the gap events must be there when the
 * verb returns. Otherwise it must not wait for the backlog. */
static struct request *settle_if_changed(struct object *object, struct request *request)
{
    return supervisor_is_ready(object) && draft_is_changed(object) && !request->caller.is_restricted
               ? object_then(object, request, sync_after_start)
               : request;
}

static void start(struct object *object, struct request *request)
{
    supervisor_start(object, settle_if_changed(object, request));
}

static void restart(struct object *object, struct request *request)
{
    supervisor_restart(object, settle_if_changed(object, request));
}

/* An abnormal channel cannot sync, and the new config may be its cure. */
static void reload_after_sync(struct object *object, struct request *request,
                              const struct error *error)
{
    struct error unusable;

    if (error != NULL && (error->code == EINTR || !supervisor_should_run(object) ||
                          object_check_usable(object, &unusable) != 0))
        request_finish(request, error);
    else
        supervisor_start(object, object_then(object, request, sync_after_start));
}

/* A new table list applies to what is committed after it, so the old one gets its due first. */
static void reload(struct object *object, struct request *request)
{
    channel_sync(object, object_then(object, request, reload_after_sync));
}

static void skip_gap_if_any(struct object *object, struct request *request,
                            const struct error *error)
{
    if (error != NULL && error->code == ESOURCEGAP)
        supervisor_restart_with(object, OPTION_SKIP_GAP, request);
    else
        request_finish(request, error);
}

static void look_for_gap(struct object *object, struct request *request, const struct error *error)
{
    if (error == NULL)
        channel_sync(object, object_then(object, request, skip_gap_if_any));
    else
        skip_gap_if_any(object, request, error);
}

/* Throws changes away only if starting, and reading up to the present, really meets a gap. */
static void skip_gap(struct object *object, struct request *request)
{
    supervisor_start(object, object_then(object, request, look_for_gap));
}

int64_t channel_delay(const struct object *object)
{
    const struct channel *channel = channel_of(object);

    if (object->active == NULL)
        return 0;
    return supervisor_is_ready(object) ? channel->delay
                                       : g_get_real_time() - channel->current_as_of;
}

static const char *state(struct object *object)
{
    const char *general = supervisor_state(object);

    if (general != NULL)
        return !supervisor_should_run(object) && upkeep_is_checking(object) ? "prechecking"
                                                                            : general;
    if (supervisor_is_ready(object))
        return "normal";
    return channel_of(object)->is_prechecking ? "prechecking" : "initializing";
}

static void show_checkpoint(struct object *object, const struct checkpoint *checkpoint,
                            GString *out)
{
    struct error ignored;
    g_autoptr(config_ref_t) source = channel_source(object, &ignored);

    if (source != NULL && connector_of(source)->show_checkpoint != NULL)
        connector_of(source)->show_checkpoint(checkpoint, out);
}

/* An engine may be only a target. */
static int check_source(const struct config *connection, struct error *error)
{
    const struct connector *connector = connector_of(connection);

    if (connector->source != NULL)
        return 0;
    error_set(error, EINVAL, "%s can be a target, but no source", connector->schemes[0]);
    return error_hint(error, "choose another connection as the channel's source");
}

static void status(struct object *object, GString *out)
{
    const struct channel *channel = channel_of(object);
    struct log_state log;

    log_get_state(channel->log, &log);
    sharing_status(object, out);
    status_put_number(out, "first_offset", log.first.offset);
    status_put_number(out, "next_offset", channel->next_offset);
    status_put_number(out, "next_trx", log.end.trx);
    g_string_append_printf(out, "position %s\n",
                           log.checkpoint.position[0] != '\0' ? log.checkpoint.position : "none");
    show_checkpoint(object, &log.checkpoint, out);
    status_put_seconds(out, "delay_seconds", channel_delay(object));
    status_put_number(out, "log_bytes", log.disk_bytes);
    status_put_number(out, "source_retained_bytes", channel->retained.bytes);
    status_put_number(out, "tables", channel->tables->len);
}

static void raise_alarms(struct object *object)
{
    struct retained retained = channel_of(object)->retained;
    uint64_t most = config_number(root_of(object)->settings, "alarm_source_retained");

    alarm_on_delay(object, channel_delay(object));
    if (retained.limit > 0)
        most = MIN(most, retained.limit / 2);
    if (retained.bytes > most)
        alarm_raise(object, "source_retained", "the source retains %" PRIu64 "M for this channel",
                    retained.bytes >> 20);
}

static void tick(struct object *object)
{
    sharing_tick(object);
    retention_enforce(object);
    upkeep_measure(object);
}

static void show_precheck(struct object *object, GString *out)
{
    if (!object->is_broken && channel_of(object)->precheck != NULL)
        g_string_append(out, channel_of(object)->precheck);
}

static int check_unused(struct object *object, struct error *error)
{
    return object_check_unnamed(object, &applier_kind, "channel", error);
}

static const struct file_kind files[] = {
    CONFIG_FILE, CONTROL_FILE, STATUS_FILE, ERROR_FILE, {"precheck", .show = show_precheck},
    LOG_FILES,   {0},
};

static const struct config_key keys[] = {
    {"source", CONFIG_TEXT, .required = "CONNECTION"},
    SELECTION_KEYS,
    {"before", CONFIG_CHOICE, .fallback = "source", .choices = "source full"},
    {"retention", CONFIG_DURATION, .fallback = "24h"},
    {"max_size", CONFIG_SIZE, .fallback = NULL},
    {.name = "slot"},
    {.name = "publication"},
    SHARING_KEYS,
    {"topic", CONFIG_LIST, .fallback = ""},
    {"format", CONFIG_CHOICE, .fallback = "json", .choices = "json debezium canal"},
    {"accept", CONFIG_LIST, .fallback = "", .choices = "repeats defaults cascades"},
    {"alarm_delay", CONFIG_DURATION, .fallback = "5m"},
    {0},
};

static const struct verb verbs[] = {
    {"check", upkeep_check, .states = "not-started normal abnormal stopped"},
    {"prepare", upkeep_prepare, .states = "not-started normal abnormal stopped"},
    {"start", start, .states = "not-started abnormal stopped", .who = ROLE_DUTY},
    {"stop", supervisor_stop, .states = "prechecking initializing normal abnormal",
     .who = ROLE_DUTY},
    {"restart", restart, .states = "normal abnormal stopped", .who = ROLE_DUTY},
    {"reload", reload, .states = "normal abnormal"},
    {"sync", channel_sync, .states = "initializing normal"},
    {"skip-gap", skip_gap, .states = "abnormal"},
    {"release", release_verb, .states = "stopped", .applies = sharing_is_on},
    {"abandon", upkeep_abandon, .states = "abnormal stopped"},
    {0},
};

static const struct gauge gauges[] = {
    {"first_offset", "The oldest retained offset."},
    {"next_offset", "The offset that the next event will have."},
    {"delay_seconds", "How far the log lags behind the source."},
    {"log_bytes", "Size of the log on the disk."},
    {"source_retained_bytes", "What the source keeps for this channel."},
    {"tables", "Tables being captured."},
    {0},
};

const struct kind channel_kind = {
    .noun = "channel",
    .directory = "channels",
    .files = files,
    .children = {&table_kind, &group_kind},
    .keys = keys,
    .verbs = verbs,
    .gauges = gauges,
    .runner = &(const struct runner){"source", new_job, run, progressed, upkeep_free_capture,
                                     .check_connection = check_source,
                                     .check_store = sharing_check_store},
    .state = state,
    .status = status,
    .check_config = sharing_check_config,
    .create = create,
    .open = open_channel,
    .free = free_channel,
    .raise_alarms = raise_alarms,
    .tick = tick,
    .check_unused = check_unused,
    .release = upkeep_release,
};
