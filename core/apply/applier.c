#include "core/apply/applier.h"

#include "core/apply/job.h"
#include "core/apply/ring.h"
#include "core/base/store.h"
#include "core/base/words.h"
#include "core/channel/channel.h"
#include "core/log/cursor.h"
#include "core/model/selection.h"
#include "core/rules/projection.h"
#include "core/tree/draft.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"
#include "core/tree/supervisor.h"
#include "core/watch/alarms.h"

#include <inttypes.h>

/* A note of the target's position, for status and retention while the target is not connected.
 * The target alone holds the truth. */
#define APPLIED_FILE "applied"

struct applier {
    uint64_t log_id; /* that the position is in; 0 if there is none yet */
    struct apply_position position;
    bool is_copying;
    char *saved_note;
    uint64_t saved_trx;

    uint64_t sync_ticket;
    uint64_t stuck_trx;
    unsigned tables_to_copy;
    uint64_t rows;
    uint64_t rows_at_tick;
    uint64_t rows_per_second;

    uint64_t located_trx; /* the next to apply, if its first event has been looked up: */
    uint64_t next_offset;
    int64_t next_time;
};

static struct applier *applier_of(const struct object *applier)
{
    return applier->own;
}

static int open_applier(struct object *object, struct error *error)
{
    struct applier *applier = object->own = g_new0(struct applier, 1);
    g_autoptr(GString) note = store_read(object->directory, APPLIED_FILE, error);

    if (note == NULL)
        return -1;

    g_auto(GStrv) fields = g_strsplit(note->str, " ", 5);
    applier->saved_note = g_strdup(note->str);
    applier->is_copying = true;
    if (g_strv_length(fields) == 5) {
        applier->log_id = g_ascii_strtoull(fields[0], NULL, 16);
        applier->is_copying = strcmp(fields[1], "copying") == 0;
        words_to_number(fields[2], &applier->position.row_number);
        words_to_number(fields[3], &applier->position.trx);
        g_strlcpy(applier->position.internal_id, g_strchomp(fields[4]), POSITION_SIZE);
        applier->saved_trx = applier->position.trx;
    }
    return 0;
}

/* A failure only holds retention back. */
static void save_note(struct object *object)
{
    struct applier *applier = applier_of(object);
    const struct apply_position *position = &applier->position;
    g_autofree char *note =
        g_strdup_printf("%016" PRIx64 " %s %" PRIu64 " %" PRIu64 " %s\n", applier->log_id,
                        applier->is_copying ? "copying" : "copied", position->row_number,
                        position->trx, position->internal_id);
    struct error ignored;

    if (applier->log_id == 0 || object->is_gone || strcmp(note, applier->saved_note) == 0 ||
        store_write_text(object->directory, APPLIED_FILE, note, &ignored) != 0)
        return;
    g_free(applier->saved_note);
    applier->saved_note = g_steal_pointer(&note);
    applier->saved_trx = position->trx;
}

static void free_applier(struct object *object)
{
    g_free(applier_of(object)->saved_note);
    g_free(object->own);
}

struct object *applier_drafted_channel(struct object *object, struct error *error)
{
    g_autoptr(config_ref_t) draft = draft_parse(object, error);

    return draft != NULL ? object_find(object, &channel_kind, config_text(draft, "channel"), error)
                         : NULL;
}

/* NULL if it has never started. */
static struct object *active_channel(struct object *object)
{
    struct error ignored;

    if (object->active == NULL)
        return NULL;
    return object_find(object, &channel_kind, config_text(object->active, "channel"), &ignored);
}

static char *source_id_of(const struct object *object, const struct config *config, uint64_t log)
{
    const char *chosen = config_text(config, "source_id");

    return chosen != NULL
               ? g_strdup(chosen)
               : g_strdup_printf("%s-%016" PRIx64 "/%s-%016" PRIx64, config_text(config, "channel"),
                                 log, object->name, object->id);
}

static void *new_job(struct object *object, const struct plan *plan, struct error *error)
{
    struct object *channel =
        object_find(object, &channel_kind, config_text(plan->config, "channel"), error);
    struct applier *applier = applier_of(object);

    if (channel == NULL || ring_refuse(object, plan->config, error) != 0)
        return NULL;

    struct config *source = channel_source(channel, error);
    if (source == NULL)
        return NULL;

    struct apply_job *job = apply_job_new();
    *job = (struct apply_job){
        .config = config_ref(plan->config),
        .target = config_ref(plan->connection),
        .source = source,
        .log = log_ref(channel_of(channel)->log),
        .source_id = source_id_of(object, plan->config, channel->id),
        .directory = g_strdup(object->directory),
        .is_attended = plan->is_attended,
        .tables = g_ptr_array_ref(channel_of(channel)->tables),
        .wanted_ticket = applier->sync_ticket,
    };
    g_mutex_init(&job->lock);
    applier->rows = applier->rows_at_tick = 0;
    return job;
}

static void progressed(struct object *object, void *data)
{
    struct applier *applier = applier_of(object);
    struct apply_job *job = data;

    g_mutex_lock(&job->lock);
    struct apply_report report = job->report;
    g_mutex_unlock(&job->lock);
    if (!report.is_ready)
        return;

    bool is_milestone = applier->is_copying != report.is_copying || !supervisor_is_ready(object);
    applier->log_id = log_id(job->log);
    applier->position = report.position;
    applier->is_copying = report.is_copying;
    applier->tables_to_copy = report.tables_to_copy;
    applier->rows = report.rows;
    if (report.stuck_trx != 0 || report.is_healthy)
        applier->stuck_trx = report.stuck_trx;
    if (is_milestone)
        save_note(object);
    supervisor_set_ready(object);
    if (report.is_healthy && report.stuck_trx == 0)
        supervisor_set_healthy(object, NULL);
    supervisor_satisfy(object, report.synced_ticket, NULL);
    if (report.wants_channel_sync && active_channel(object) != NULL)
        channel_refresh(active_channel(object));
}

void appliers_take_tables(struct object *channel)
{
    g_autoptr(GPtrArray) appliers = object_descendants(object_root(channel), &applier_kind);

    for (guint i = 0; i < appliers->len; i++) {
        struct apply_job *job = supervisor_job(appliers->pdata[i]);
        if (job == NULL || job->log != channel_of(channel)->log)
            continue;
        g_mutex_lock(&job->lock);
        g_clear_pointer(&job->tables, g_ptr_array_unref);
        job->tables = g_ptr_array_ref(channel_of(channel)->tables);
        g_mutex_unlock(&job->lock);
        supervisor_wake(appliers->pdata[i]);
    }
}

uint64_t appliers_needed_trx(struct object *channel)
{
    g_autoptr(GPtrArray) appliers = object_descendants(object_root(channel), &applier_kind);
    uint64_t needed = UINT64_MAX;

    for (guint i = 0; i < appliers->len; i++) {
        struct object *object = appliers->pdata[i];
        const struct applier *applier = applier_of(object);
        const struct apply_job *job = supervisor_job(object);
        bool is_reading = job != NULL && job->log == channel_of(channel)->log;
        if (!is_reading &&
            (object->active == NULL || !config_is(object->active, "channel", channel->name)))
            continue;
        bool is_known = applier != NULL && applier->log_id == channel->id;
        needed = MIN(needed, is_known ? MIN(applier->saved_trx, applier->position.trx) + 1 : 0);
    }
    return needed;
}

static void sync_with_log(struct object *object, struct request *request, const struct error *error)
{
    struct apply_job *job = supervisor_job(object);

    if (error != NULL) {
        request_finish(request, error);
        return;
    }
    request->ticket = ++applier_of(object)->sync_ticket;
    if (job != NULL) {
        g_mutex_lock(&job->lock);
        job->wanted_ticket = request->ticket;
        g_mutex_unlock(&job->lock);
    }
    if (supervisor_await(object, request))
        supervisor_wake(object);
}

static void sync_verb(struct object *object, struct request *request)
{
    struct error error;

    if (!supervisor_should_run(object) || object->active == NULL) {
        supervisor_refuse_as_stopped(object, request);
        return;
    }

    struct object *channel =
        object_find(object, &channel_kind, config_text(object->active, "channel"), &error);
    if (channel != NULL)
        channel_sync(channel, object_then(object, request, sync_with_log));
    else
        request_finish(request, &error);
}

static const char *state(struct object *object)
{
    const char *general = supervisor_state(object);

    return general != NULL ? general : applier_of(object)->is_copying ? "copying" : "normal";
}

/* Looks up the first event that is still to apply. Returns false if there is none. */
static bool locate_backlog(struct object *object, const struct object *channel)
{
    struct applier *applier = applier_of(object);
    struct log_state log;
    struct error ignored;

    if (channel == NULL || applier->log_id != channel->id)
        return false;
    log_get_state(channel_of(channel)->log, &log);
    if (applier->position.trx + 1 >= log.end.trx)
        return false;
    if (applier->located_trx != applier->position.trx + 1) {
        g_autoptr(cursor_t) cursor = cursor_new(channel_of(channel)->log);
        applier->located_trx = applier->position.trx + 1;
        applier->next_offset = cursor_seek_trx(cursor, applier->located_trx, &ignored) == 0
                                   ? cursor_offset(cursor)
                                   : log.first.offset;
        applier->next_time = cursor_time_at(channel_of(channel)->log, applier->next_offset);
    }
    return true;
}

int64_t applier_delay(struct object *object)
{
    const struct object *channel = active_channel(object);

    if (locate_backlog(object, channel))
        return g_get_real_time() - applier_of(object)->next_time;
    return channel != NULL ? channel_delay(channel) : 0;
}

static void status(struct object *object, GString *out)
{
    const struct applier *applier = applier_of(object);
    const struct object *channel = active_channel(object);
    uint64_t end =
        channel != NULL && locate_backlog(object, channel) ? channel_of(channel)->next_offset : 0;

    status_put_number(out, "trx", applier->position.trx);
    status_put_number(out, "backlog_events", end - MIN(end, applier->next_offset));
    status_put_seconds(out, "delay_seconds", applier_delay(object));
    status_put_number(out, "rows_per_second", applier->rows_per_second);
    if (applier->is_copying && supervisor_should_run(object))
        status_put_number(out, "tables_to_copy", applier->tables_to_copy);
    if (applier->stuck_trx > applier->position.trx)
        status_put_number(out, "stuck_trx", applier->stuck_trx);
}

static void show_position(struct object *object, GString *out)
{
    const struct applier *applier = applier_of(object);

    if (object->is_broken || object->active == NULL || applier->log_id == 0)
        return;

    g_autofree char *source_id = source_id_of(object, object->active, applier->log_id);
    const char *internal_id = applier->position.internal_id;
    status_put_number(out, "thread_id", applier->position.row_number);
    g_string_append_printf(out, "source_id %s\n", source_id);
    status_put_number(out, "trx_id", applier->position.trx);
    g_string_append_printf(out, "internal_id %s\n", *internal_id != '\0' ? internal_id : "null");
}

static void raise_alarms(struct object *object)
{
    alarm_on_delay(object, applier_delay(object));
}

static void tick(struct object *object)
{
    struct applier *applier = applier_of(object);

    applier->rows_per_second = applier->rows - applier->rows_at_tick;
    applier->rows_at_tick = applier->rows;
    save_note(object);
}

static const struct file_kind files[] = {
    CONFIG_FILE, CONTROL_FILE, STATUS_FILE, ERROR_FILE, {"position", .show = show_position}, {0},
};

static const struct config_key keys[] = {
    {"channel", CONFIG_TEXT, .required = "CHANNEL"},
    {"target", CONFIG_TEXT, .required = "CONNECTION"},
    SELECTION_KEYS,
    {"copy", CONFIG_CHOICE, .fallback = "yes", .choices = "yes replace merge no"},
    {"ops", CONFIG_LIST, .fallback = "insert, update, delete, truncate",
     .choices = "insert update delete truncate ddl gap"},
    {"ddl", CONFIG_CHOICE, .fallback = "follow", .choices = "follow keep ignore stop"},
    {"on_conflict", CONFIG_TEXT, .fallback = "stop"},
    {.name = "tag"},
    {.name = "until"},
    {"triggers", CONFIG_CHOICE, .fallback = "off", .choices = "off fire"},
    RULE_KEYS,
    {.name = "source_id"},
    {"alarm_delay", CONFIG_DURATION, .fallback = "5m"},
    {0},
};

static const struct verb verbs[] = {
    {"start", supervisor_start, "not-started abnormal stopped"},
    {"stop", supervisor_stop, "copying normal abnormal"},
    {"restart", supervisor_restart, "copying normal abnormal stopped"},
    {"sync", sync_verb, "copying normal"},
    {0},
};

static const struct gauge gauges[] = {
    {"trx", "The last transaction that is durable on the target."},
    {"backlog_events", "Events in the log after that transaction."},
    {"delay_seconds", "Age of the oldest transaction that is not applied."},
    {"rows_per_second", "Rows written to the target in the last second."},
    {0},
};

const struct kind applier_kind = {
    .noun = "applier",
    .directory = "appliers",
    .files = files,
    .keys = keys,
    .verbs = verbs,
    .gauges = gauges,
    .runner =
        &(const struct runner){"target", new_job, apply_job_run, progressed, apply_job_unref, NULL},
    .state = state,
    .status = status,
    .open = open_applier,
    .free = free_applier,
    .raise_alarms = raise_alarms,
    .tick = tick,
};
