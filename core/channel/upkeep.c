#include "core/channel/upkeep.h"

#include "core/channel/capture.h"
#include "core/channel/channel.h"
#include "core/share/member.h"
#include "core/share/sharing.h"
#include "core/tree/errand.h"
#include "core/tree/root.h"

void upkeep_fill_setup(struct source_setup *setup, const struct object *channel,
                       const struct plan *plan)
{
    *setup = (struct source_setup){
        .connection = config_ref(plan->connection),
        .channel = config_ref(plan->config),
        .tables = plan->config != NULL ? selection_new(plan->config) : NULL,
        .name = capture_source_name(channel->name, channel_log_id(channel)),
    };

    g_autofree char *namespace = connector_sole_namespace(plan->connection);
    if (setup->tables != NULL)
        selection_confine(setup->tables, namespace);
}

void upkeep_clear_setup(struct source_setup *setup)
{
    config_unref(setup->connection);
    config_unref(setup->channel);
    selection_free(setup->tables);
    g_free(setup->name);
}

struct capture *upkeep_new_capture(struct object *channel, const struct plan *plan)
{
    struct capture *capture = g_new0(struct capture, 1);

    upkeep_fill_setup(&capture->setup, channel, plan);
    capture->name = g_strdup(channel->name);
    capture->directory = g_strdup(channel->directory);
    capture->log = log_ref(channel_of(channel)->log);
    capture->min_free = config_number(root_of(channel)->settings, "min_free");
    g_mutex_init(&capture->lock);
    return capture;
}

void upkeep_free_capture(void *data)
{
    struct capture *capture = data;

    member_free(capture->member);
    upkeep_clear_setup(&capture->setup);
    g_free(capture->name);
    g_free(capture->directory);
    log_unref(capture->log);
    g_mutex_clear(&capture->lock);
    g_free(capture);
}

struct check {
    struct source_setup setup;
    bool mends;
    struct precheck *precheck;
};

static int run_check(struct task *task, void *data, struct error *error)
{
    struct check *check = data;

    connector_of(check->setup.connection)
        ->source->precheck(task, &check->setup, check->mends, check->precheck);
    return task_check(task, error) == 0 ? precheck_result(check->precheck, error) : -1;
}

static void finish_check(struct object *object, void *data, const struct error *error)
{
    g_autofree struct check *check = data;
    struct channel *channel = channel_of(object);

    if (error == NULL || error->code != ECANCELED) {
        g_free(channel->precheck);
        channel->precheck = g_strdup(check->precheck->text->str);
    }
    precheck_free(check->precheck);
    upkeep_clear_setup(&check->setup);
}

static const struct errand_calls check_calls = {run_check, finish_check};

static void start_check(struct object *channel, bool mends, struct request *request)
{
    struct error error;
    struct plan plan;

    if (plan_make(&plan, channel, true, &error) != 0) {
        request_finish(request, &error);
        return;
    }

    struct check *check = g_new(struct check, 1);
    *check = (struct check){.mends = mends, .precheck = precheck_new()};
    upkeep_fill_setup(&check->setup, channel, &plan);
    plan_clear(&plan);
    errand_start(channel, request, &check_calls, check);
}

void upkeep_check(struct object *channel, struct request *request)
{
    start_check(channel, false, request);
}

void upkeep_prepare(struct object *channel, struct request *request)
{
    start_check(channel, true, request);
}

bool upkeep_is_checking(const struct object *channel)
{
    return errands_include(channel, &check_calls);
}

struct measurement {
    struct source_setup setup;
    struct log_state log;
    struct retained retained;
};

static int run_measurement(struct task *task, void *data, struct error *error)
{
    struct measurement *measurement = data;

    return connector_of(measurement->setup.connection)
        ->source->measure(task, &measurement->setup, &measurement->log.checkpoint,
                          &measurement->retained, error);
}

static void finish_measurement(struct object *channel, void *data, const struct error *error)
{
    g_autofree struct measurement *measurement = data;

    if (error == NULL)
        channel_of(channel)->retained = measurement->retained;
    upkeep_clear_setup(&measurement->setup);
}

void upkeep_measure(struct object *object)
{
    enum {
        INTERVAL_US = 5 * G_USEC_PER_SEC
    };
    static const struct errand_calls calls = {run_measurement, finish_measurement};
    struct channel *channel = channel_of(object);
    int64_t now = g_get_monotonic_time();
    struct error ignored;
    struct plan plan;

    if (supervisor_is_ready(object) || object->is_being_removed ||
        now - channel->measured_at < INTERVAL_US || errands_include(object, &calls))
        return;

    /* A first start that was cut short may have left a slot too. */
    g_autoptr(config_ref_t) claim = NULL;
    channel->measured_at = now;
    capture_load_claim(object->directory, NULL, &claim, &ignored);
    if (claim == NULL || plan_make(&plan, object, object->active == NULL, &ignored) != 0)
        return;

    struct measurement *measurement = g_new0(struct measurement, 1);
    log_get_state(channel->log, &measurement->log);
    upkeep_fill_setup(&measurement->setup, object, &plan);
    plan_clear(&plan);
    errand_start(object, NULL, &calls, measurement);
}

struct release {
    struct source_setup claimed;
    struct config *drafted; /* the connection as it is now written, in case the old one fails */
};

static int run_release(struct task *task, void *data, struct error *error)
{
    struct release *release = data;
    struct source_setup redirected = release->claimed;
    struct error second_error;

    if (connector_of(release->claimed.connection)
            ->source->release(task, &release->claimed, error) == 0)
        return 0;
    redirected.connection = release->drafted;
    if (release->drafted != NULL &&
        connector_of(release->drafted)->source->release(task, &redirected, &second_error) == 0)
        return 0;
    error_wrap(error, "cannot remove %s from the source", release->claimed.name);
    return error_hint(error,
                      "rmdir again once the source can be reached; if it is gone for good, first "
                      "echo abandon > control");
}

static void finish_release(struct object *channel G_GNUC_UNUSED, void *data,
                           const struct error *error G_GNUC_UNUSED)
{
    g_autofree struct release *release = data;

    upkeep_clear_setup(&release->claimed);
    config_unref(release->drafted);
}

void upkeep_release(struct object *channel, struct request *request)
{
    static const struct errand_calls calls = {run_release, finish_release};
    struct plan claimed = {0};
    struct plan drafted;
    struct error error;
    g_auto(membership_t) membership;

    plan_make(&drafted, channel, true, &error);
    g_autoptr(config_ref_t) present = g_steal_pointer(&drafted.connection);
    plan_clear(&drafted);

    /* What a shared channel has made there is all its mounts'. */
    int result = membership_load(&membership, channel->directory, &error);
    if (result == 0 && membership.id == 0)
        result = capture_load_claim(channel->directory, present, &claimed.connection, &error);
    if (claimed.connection == NULL) {
        request_finish(request, result != 0 ? &error : NULL);
        return;
    }

    struct release *release = g_new0(struct release, 1);
    upkeep_fill_setup(&release->claimed, channel, &claimed);
    if (present != claimed.connection)
        release->drafted = g_steal_pointer(&present);
    plan_clear(&claimed);
    errand_start(channel, request, &calls, release);
}

static void forget_claim(struct object *channel, struct request *request, const struct error *error)
{
    struct error failure;

    if (error == NULL && (capture_drop_claim(channel->directory, &failure) != 0 ||
                          sharing_give_up(channel, &failure) != 0))
        error = &failure;
    request_finish(request, error);
}

void upkeep_abandon(struct object *channel, struct request *request)
{
    supervisor_stop(channel, object_then(channel, request, forget_claim));
}
