#include "core/graph/applier.h"

#include "core/apply/conflicts_file.h"
#include "core/apply/until.h"
#include "core/channel/channel.h"
#include "core/graph/check.h"
#include "core/graph/cutover.h"
#include "core/graph/dispatch.h"
#include "core/graph/orders.h"
#include "core/graph/progress.h"
#include "core/graph/standing.h"
#include "core/graph/stray.h"
#include "core/model/selection.h"
#include "core/publish/keys.h"
#include "core/rules/projection.h"
#include "core/share/shared_applier.h"
#include "core/tree/draft.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"
#include "core/verify/verb.h"
#include "core/watch/alarms.h"

struct object *applier_drafted_channel(struct object *object, struct error *error)
{
    g_autoptr(config_ref_t) draft = draft_parse(object, error);

    return draft != NULL ? object_find(object, &channel_kind, config_text(draft, "channel"), error)
                         : NULL;
}

struct object *applier_active_channel(struct object *object)
{
    struct error ignored;

    if (object->active == NULL)
        return NULL;
    return object_find(object, &channel_kind, config_text(object->active, "channel"), &ignored);
}

static const char *state(struct object *object)
{
    const char *general = cutover_is_done(object) ? "cut-over" : supervisor_state(object);

    return general != NULL ? general : applier_of(object)->report.is_copying ? "copying" : "normal";
}

/* A channel that cannot go on is no reason not to apply what it has. */
static void start_after_sync(struct object *object, struct request *request,
                             const struct error *error)
{
    struct error unusable;

    if (error != NULL && error->code == EINTR)
        request_finish(request, error);
    else if (object_check_usable(object, &unusable) != 0)
        request_finish(request, &unusable);
    else
        supervisor_start(object, request);
}

/* A channel of topics knows its tables, which the checks need, only once it has read their records.
 */
static void start(struct object *object, struct request *request)
{
    struct error ignored;
    struct object *channel =
        object->active == NULL ? applier_drafted_channel(object, &ignored) : NULL;
    g_autoptr(config_ref_t) source = channel != NULL ? channel_source(channel, &ignored) : NULL;

    if (cutover_is_done(object))
        cutover_refuse_as_stopped(object, request);
    else if (source != NULL && connector_of(source)->describe_history != NULL)
        channel_sync(channel, object_then(object, request, start_after_sync));
    else
        supervisor_start(object, request);
}

static void raise_alarms(struct object *object)
{
    alarm_on_delay(object, applier_delay(object));
    stray_raise_alarm(object);
}

static void tick(struct object *object)
{
    shared_applier_review(object);
    progress_measure(object);
    standing_save(object);
    until_watch(object);
    stray_watch(object);
}

static const struct file_kind files[] = {
    CONFIG_FILE,
    CONTROL_FILE,
    STATUS_FILE,
    ERROR_FILE,
    {"precheck", .show = check_show},
    {"position", .show = progress_show_position, .who = ROLE_DUTY},
    CONFLICTS_FILE,
    VERIFY_FILE,
    {0},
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
    PUBLISHING_KEYS,
    {.name = "source_id"},
    {"alarm_delay", CONFIG_DURATION, .fallback = "5m"},
    {0},
};

static const struct verb verbs[] = {
    {"check", check_verb, .states = "not-started copying normal abnormal stopped"},
    {"start", start, .states = "not-started abnormal stopped", .who = ROLE_DUTY},
    {"stop", supervisor_stop, .states = "copying normal abnormal", .who = ROLE_DUTY},
    {"restart", supervisor_restart, "copying normal abnormal stopped cut-over",
     .run_with = orders_restart_at, .who = ROLE_DUTY},
    {"skip", NULL, "abnormal", .run_with = orders_skip},
    {"copy", NULL, "copying normal abnormal", .run_with = orders_copy},
    {"verify", NULL, "copying normal abnormal stopped cut-over", .run_with = verify_verb},
    {"sync", applier_sync, .states = "copying normal"},
    {"cutover", cutover_verb, .states = "copying normal"},
    {0},
};

static const struct gauge gauges[] = {
    {"trx", "The last transaction that is durable on the target."},
    {"backlog_events", "Events in the log after that transaction."},
    {"delay_seconds", "Age of the oldest transaction that is not applied."},
    {"rows_per_second", "Rows written to the target in the last second."},
    {"tables_to_copy", "Tables that the copy under way has yet to finish."},
    {"rows_copied", "Rows that the copy under way has read."},
    {"rows_expected", "Rows that it will read in all, by the source's statistics."},
    {"copy_seconds_left", "Time that it will still take, at its rate so far."},
    {0},
};

const struct kind applier_kind = {
    .noun = "applier",
    .directory = "appliers",
    .files = files,
    .keys = keys,
    .verbs = verbs,
    .gauges = gauges,
    .runner = &applier_runner,
    .state = state,
    .status = progress_show_status,
    .check_config = seek_check_until,
    .open = standing_open,
    .free = standing_free,
    .raise_alarms = raise_alarms,
    .tick = tick,
    .release = shared_applier_release,
};
