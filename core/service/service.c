#include "core/service/service.h"

#include "core/channel/channel.h"
#include "core/service/pool.h"
#include "core/tree/draft.h"
#include "core/tree/errand.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"

enum {
    IDLE_SECONDS = 30 /* after which a lane goes, unless it is the last */
};

static void *new_job(struct object *object, const struct plan *plan, struct error *error)
{
    struct instance *instance = instance_new(object, plan, error);

    if (instance != NULL)
        calls_set_timeout(object, instance->job->timeout);
    return instance;
}

static void note_health(struct object *object)
{
    struct service *service = service_of(object);
    struct error trouble = service->trouble;

    for (guint i = 0; i < service->instance->feeds->len; i++) {
        struct feed *feed = service->instance->feeds->pdata[i];
        if (feed_check_current(feed, &trouble) != 0 && feed_has_lost_table(feed)) {
            atomic_store(&service->instance->has_lost_table, true);
            supervisor_wake(object);
        }
    }
    supervisor_set_healthy(object, &trouble);
}

static void progressed(struct object *object, void *job)
{
    struct service *service = service_of(object);
    struct instance *instance = job;
    struct shared *shared = instance_shared(instance);

    for (guint i = 0; i < instance->feeds->len; i++) {
        struct feed *feed = instance->feeds->pdata[i];
        if (atomic_exchange(&feed->wants_sync, false))
            channel_refresh(feed->channel);
    }
    if (shared != NULL && service->instance == NULL && supervisor_is_running(object)) {
        service->instance = instance;
        supervisor_set_ready(object);
        note_health(object);
        if (supervisor_is_ready(object))
            supervisor_satisfy(object, UINT64_MAX, NULL);
    }
    shared_unref(shared);
    calls_dispatch(object);
}

static void forget_trouble(struct service *service)
{
    g_clear_pointer(&service->unreachable, config_unref);
    service->trouble.code = 0;
}

static void free_job(void *job)
{
    struct instance *instance = job;
    struct service *service = service_of(instance->service);

    service->instance = NULL;
    forget_trouble(service);
    calls_lose_instance(instance->service);
    instance_unref(instance);
}

static bool is_as_asked(struct object *object, const char *assignments, bool from_drafts)
{
    const struct instance *instance = supervisor_is_running(object) ? supervisor_job(object) : NULL;

    if (instance == NULL || (object->condition.code != 0 && supervisor_is_ready(object)) ||
        (assignments != NULL && strcmp(assignments, instance->assignments) != 0))
        return false;
    return !from_drafts || (strcmp(object->draft, config_source(instance->job->config)) == 0 &&
                            instance_has_drafted_links(object, instance));
}

/* The plan is tried here, so that a mistake in a verb leaves a running instance alone. */
static struct instance *try_drafts(struct object *object, const char *assignments,
                                   struct plan *plan, struct error *error)
{
    if (plan_make(plan, object, true, error) != 0)
        return NULL;
    plan->options = INSTANCE_FROM_DRAFTS;
    plan->argument = g_strdup(assignments);

    struct instance *instance = instance_new(object, plan, error);
    if (instance == NULL)
        plan_clear(plan);
    return instance;
}

static void restart_with(struct object *object, const char *assignments, struct request *request)
{
    struct error error;
    struct plan plan;

    if (request->caller.is_restricted) {
        supervisor_restart(object, request);
        return;
    }

    struct instance *trial = try_drafts(object, assignments, &plan, &error);
    if (trial == NULL) {
        request_finish(request, &error);
        return;
    }
    instance_unref(trial);
    supervisor_restart_on(object, &plan, request);
}

/* Parameters last until the service is stopped. */
static void start_with(struct object *object, const char *assignments, struct request *request)
{
    if (is_as_asked(object, assignments, !request->caller.is_restricted))
        supervisor_start(object, request);
    else
        restart_with(object,
                     assignments != NULL || supervisor_should_run(object) ? assignments : "",
                     request);
}

/* A reader's request takes up the service's own draft, but not that of a connection which is in
 * use. */
void service_start(struct object *object, struct request *request)
{
    struct error error;
    struct plan plan;

    if (!request->caller.is_restricted)
        start_with(object, NULL, request);
    else if (plan_make(&plan, object, true, &error) != 0)
        request_finish(request, &error);
    else
        supervisor_restart_on(object, &plan, request);
}

static void finish_check(struct object *object G_GNUC_UNUSED, void *instance,
                         const struct error *error G_GNUC_UNUSED)
{
    instance_unref(instance);
}

static void check(struct object *object, struct request *request)
{
    static const struct errand_calls calls = {keeper_check, finish_check};
    struct error error;
    struct plan plan;
    struct instance *instance = try_drafts(object, "", &plan, &error);

    if (instance == NULL) {
        request_finish(request, &error);
        return;
    }
    plan_clear(&plan);
    errand_start(object, request, &calls, instance);
}

void service_note_unreachable(struct object *object, const struct job_link *link,
                              const struct error *error)
{
    struct service *service = service_of(object);

    forget_trouble(service);
    service->unreachable = config_ref(link->config);
    service->trouble = *error;
    note_health(object);
}

static int run_probe(struct task *task, void *connection, struct error *error)
{
    return connector_of(connection)->test(task, connection, error);
}

static void finish_probe(struct object *object, void *connection, const struct error *error)
{
    if (error == NULL && service_of(object)->unreachable == connection)
        forget_trouble(service_of(object));
    config_unref(connection);
}

static void tick(struct object *object)
{
    static const struct errand_calls probe = {run_probe, finish_probe};
    struct service *service = service_of(object);

    if (service->instance == NULL || object->is_being_removed)
        return;
    pool_trim(service->pool, g_get_monotonic_time() - IDLE_SECONDS * G_TIME_SPAN_SECOND, 1);
    if (service->unreachable != NULL && !errands_include(object, &probe))
        errand_start(object, NULL, &probe, config_ref(service->unreachable));
    for (guint i = 0; i < service->instance->feeds->len; i++)
        feed_probe(service->instance->feeds->pdata[i]);
    note_health(object);
}

static int check_config(const struct config *config, struct error *error)
{
    g_autoptr(job_t) job = job_new((struct config *)config, error);

    return job != NULL ? 0 : -1;
}

static int open_service(struct object *object, struct error *error G_GNUC_UNUSED)
{
    struct service *service = object->own = g_new0(struct service, 1);

    service->pool = pool_new(object);
    service->timeout = G_TIME_SPAN_MINUTE;
    return 0;
}

static void free_service(struct object *object)
{
    struct service *service = service_of(object);

    g_clear_handle_id(&service->timer, g_source_remove);
    pool_free(service->pool);
    g_free(service);
}

static const char *state(struct object *object)
{
    const char *general = supervisor_state(object);

    return general != NULL ? general : supervisor_is_ready(object) ? "normal" : "initializing";
}

static const char *topology(const struct object *object)
{
    const struct config *running = supervisor_config(object);
    g_autoptr(config_ref_t) draft =
        running == NULL ? draft_parse(object, &(struct error){0}) : NULL;
    const GPtrArray *sections = running != NULL ? config_sections(running)
                                : draft != NULL ? config_sections(draft)
                                                : NULL;
    bool has[SECTION_SERVICE + 1] = {false};

    if (sections == NULL)
        return "none";
    for (guint i = 0; i < sections->len; i++)
        has[config_section_kind(sections->pdata[i])] = true;
    return !has[STAGE_OUTPUT] ? "input-only" : !has[STAGE_INPUT] ? "output-only" : "input-output";
}

static void status(struct object *object, GString *out)
{
    const struct service *service = service_of(object);

    g_string_append_printf(out, "topology %s\n", topology(object));
    status_put_number(out, "requests", service->requests);
    status_put_number(out, "errors", service->errors);
    status_put_number(out, "active_requests", service->under_way.length);
    status_put_number(out, "latency_p50_microseconds", latency_percentile(&service->latency, 50));
    status_put_number(out, "latency_p99_microseconds", latency_percentile(&service->latency, 99));
    status_put_number(out, "workers", pool_size(service->pool));
}

/* A draft need not be valid, and may name several. */
static bool names(const char *config, const char *key, const char *name)
{
    g_auto(GStrv) lines = g_strsplit_set(config, "\r\n", -1);

    for (char **line = lines; *line != NULL; line++) {
        g_autofree char *value = config_peek(*line, key);
        if (g_strcmp0(value, name) == 0)
            return true;
    }
    return false;
}

static bool needs(struct object *object, const struct object *other)
{
    const char *key = other->kind == &connection_kind ? "connection"
                      : other->kind == &channel_kind  ? "follow"
                                                      : NULL;
    const struct config *running = object->supervisor != NULL ? supervisor_config(object) : NULL;
    const struct config *config = running != NULL ? running : object->active;

    return key != NULL && (names(object->draft, key, other->name) ||
                           (config != NULL && names(config_source(config), key, other->name)));
}

static const struct file_kind files[] = {
    CONFIG_FILE,
    CONTROL_FILE,
    {"status", .show = status_show, .who = ROLE_DUTY | ROLE_READER},
    {"error", .show = problem_show, .show_to_duty = problem_show_to_duty,
     .who = ROLE_DUTY | ROLE_READER},
    {"input", .converse = exchange_open, .takes_requests = true, .who = ROLE_READER},
    {"output", .converse = exchange_open, .gives_replies = true, .who = ROLE_READER},
    {"call", .converse = exchange_open, .takes_requests = true, .gives_replies = true,
     .who = ROLE_READER},
    {0},
};

static const struct verb verbs[] = {
    {"check", check, .states = "not-started normal abnormal stopped"},
    {"start", NULL, "not-started abnormal stopped", start_with, .who = ROLE_DUTY},
    {"stop", supervisor_stop, "not-started initializing normal abnormal", .who = ROLE_DUTY},
    {"restart", NULL, "normal abnormal stopped", restart_with, .who = ROLE_DUTY},
    {0},
};

static const struct gauge gauges[] = {
    {"requests", "Requests answered since the mount."},
    {"errors", "Those of them that failed."},
    {"active_requests", "Requests that run or wait."},
    {"latency_p50_microseconds", "The time within which half of them were answered."},
    {"latency_p99_microseconds", "The time within which 99% of them were answered."},
    {"workers", "Threads for requests, each with its own connections."},
    {0},
};

const struct kind service_kind = {
    .noun = "service",
    .directory = "services",
    .files = files,
    .keys = job_keys,
    .verbs = verbs,
    .gauges = gauges,
    .runner = &(const struct runner){NULL, new_job, keeper_run, progressed, free_job,
                                     .activate = instance_activate, .starts_on_demand = true},
    .can_be_given = true,
    .has_no_secrets = true,
    .state = state,
    .status = status,
    .check_config = check_config,
    .open = open_service,
    .free = free_service,
    .tick = tick,
    .needs = needs,
};
