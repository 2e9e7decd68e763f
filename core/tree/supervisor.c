#include "core/tree/supervisor.h"

#include "core/tree/draft.h"
#include "core/tree/wanted.h"
#include "core/watch/journal.h"

enum {
    FIRST_BACKOFF_MS = 100,
    LONGEST_BACKOFF_MS = 5000
};

struct attempt {
    struct plan plan;
    void *job;
    struct task *task;
    bool is_ready;
    bool is_healthy;
    uint64_t awaited_ticket; /* the latest that was there when it began */
};

struct supervisor {
    struct object *object;
    enum wanted wanted;
    bool is_halted;
    struct attempt attempt; /* its task is NULL if there is none */
    struct plan next;       /* to be launched once that has ended */
    guint retry_timer;
    unsigned backoff_ms;

    GQueue starting;
    GQueue stopping;
    GQueue awaiting;
};

struct supervisor *supervisor_new(struct object *object)
{
    struct supervisor *supervisor = g_new0(struct supervisor, 1);

    supervisor->object = object;
    return supervisor;
}

void supervisor_free(struct supervisor *supervisor)
{
    g_free(supervisor);
}

int supervisor_load(struct object *object, struct error *error)
{
    return wanted_load(object, &object->supervisor->wanted, error);
}

static int remember(struct supervisor *supervisor, enum wanted wanted, struct error *error)
{
    if (supervisor->wanted != wanted && wanted_save(supervisor->object, wanted, error) != 0)
        return -1;
    supervisor->wanted = wanted;
    return 0;
}

static void launch(struct supervisor *supervisor, struct plan *plan);
static void handle_failure(struct supervisor *supervisor, const struct attempt *attempt,
                           const struct error *error);

static uint64_t awaited_ticket(const struct supervisor *supervisor)
{
    const GList *latest = supervisor->awaiting.tail;

    return latest != NULL ? ((const struct request *)latest->data)->ticket : 0;
}

static void retry(struct supervisor *supervisor)
{
    struct error error;
    struct plan plan;

    g_clear_handle_id(&supervisor->retry_timer, g_source_remove);
    if (supervisor->wanted != WANTED_RUNNING || supervisor->is_halted ||
        supervisor->attempt.task != NULL)
        return;
    if (plan_make(&plan, supervisor->object, false, &error) == 0)
        launch(supervisor, &plan);
    else
        handle_failure(supervisor, &(struct attempt){.awaited_ticket = awaited_ticket(supervisor)},
                       &error);
}

static gboolean on_retry_due(void *data)
{
    struct supervisor *supervisor = data;

    supervisor->retry_timer = 0;
    retry(supervisor);
    return G_SOURCE_REMOVE;
}

/* Those who await the worker fail only with an attempt that began after they came and got nowhere:
 * the cause may just have been mended, or a connection may merely have died while it was idle.
 * A failed verb says nothing about the active config, which is then tried again. */
static void handle_failure(struct supervisor *supervisor, const struct attempt *attempt,
                           const struct error *error)
{
    struct object *object = supervisor->object;
    bool should_run = supervisor->wanted == WANTED_RUNNING;
    bool only_the_verb_failed = attempt->plan.is_attended && !attempt->is_ready;

    if (should_run && !only_the_verb_failed)
        object_set_condition(object, error);
    if (should_run && !supervisor->is_halted) {
        bool is_urgent =
            only_the_verb_failed || awaited_ticket(supervisor) > attempt->awaited_ticket;
        supervisor->backoff_ms =
            CLAMP(supervisor->backoff_ms * 2, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
        supervisor->retry_timer =
            g_timeout_add(is_urgent ? 0 : supervisor->backoff_ms, on_retry_due, supervisor);
    }
    journal_note_state(object);
    request_finish_all(&supervisor->starting, error);
    if (!should_run)
        request_finish_all(&supervisor->awaiting, error);
    else if (!attempt->is_healthy && !only_the_verb_failed)
        supervisor_satisfy(object, attempt->awaited_ticket, error);
}

static int run(struct task *task, void *data, struct error *error)
{
    struct supervisor *supervisor = data;

    return supervisor->object->kind->runner->run(task, supervisor->attempt.job, error);
}

static void on_progressed(void *data)
{
    struct supervisor *supervisor = data;

    supervisor->object->kind->runner->progressed(supervisor->object, supervisor->attempt.job);
    if (supervisor_is_ready(supervisor->object) || supervisor->starting.length > 0)
        journal_note_state(supervisor->object);
}

static void on_ended(void *data, const struct error *error)
{
    struct supervisor *supervisor = data;
    struct object *object = supervisor->object;

    on_progressed(supervisor);

    struct attempt ended = supervisor->attempt;
    supervisor->attempt = (struct attempt){0};
    object->kind->runner->free_job(ended.job);
    if (supervisor->next.config != NULL)
        launch(supervisor, &supervisor->next);
    else if (task_is_cancelled(ended.task) || error == NULL)
        retry(supervisor);
    else
        handle_failure(supervisor, &ended, error);
    request_finish_all(&supervisor->stopping, NULL);
    plan_clear(&ended.plan);
    object_unref(object);
}

/* Takes over the plan. */
static void launch(struct supervisor *supervisor, struct plan *plan)
{
    static const struct task_calls calls = {run, on_progressed, on_ended};
    struct object *object = supervisor->object;
    struct attempt attempt = {.plan = *plan, .awaited_ticket = awaited_ticket(supervisor)};
    struct error error;

    *plan = (struct plan){0};
    g_clear_handle_id(&supervisor->retry_timer, g_source_remove);
    attempt.job = object->kind->runner->new_job(object, &attempt.plan, &error);
    if (attempt.job == NULL) {
        handle_failure(supervisor, &attempt, &error);
        plan_clear(&attempt.plan);
        return;
    }
    supervisor->attempt = attempt;
    object_ref(object);
    supervisor->attempt.task = task_start(&calls, supervisor);
    journal_note_state(object);
}

static bool is_running(const struct supervisor *supervisor)
{
    return supervisor->attempt.task != NULL && !task_is_cancelled(supervisor->attempt.task);
}

static void cancel(struct supervisor *supervisor)
{
    g_clear_handle_id(&supervisor->retry_timer, g_source_remove);
    plan_clear(&supervisor->next);
    if (supervisor->attempt.task != NULL)
        task_cancel(supervisor->attempt.task);
}

void supervisor_relaunch(struct object *object)
{
    cancel(object->supervisor);
}

static void fail_all(GQueue *queue, const char *message)
{
    struct error error;

    error_set(&error, ECANCELED, "%s", message);
    request_finish_all(queue, &error);
}

static void on_start_abandoned(void *data)
{
    struct supervisor *supervisor = data;

    if (supervisor->starting.length > 0 ||
        (supervisor->next.config == NULL && !supervisor->attempt.plan.is_attended))
        return;
    cancel(supervisor);
    if (supervisor->wanted != WANTED_RUNNING)
        fail_all(&supervisor->awaiting, "the start was interrupted");
}

/* Takes over the plan. */
static void start(struct object *object, bool afresh, struct plan *plan, struct request *request)
{
    struct supervisor *supervisor = object->supervisor;
    const struct plan *present = supervisor->next.config != NULL ? &supervisor->next
                                 : is_running(supervisor)        ? &supervisor->attempt.plan
                                                                 : NULL;
    bool is_same = present != NULL && plans_equal(present, plan);
    bool goes_on =
        is_same && !afresh && (object->condition.code == 0 || !supervisor_is_ready(object));

    if (!is_same)
        fail_all(&supervisor->starting, "a later start took up another config");
    else if (!goes_on && present->options != 0)
        fail_all(&supervisor->starting, "a later verb came before this one was known to be done");
    request->abandoned = on_start_abandoned;
    request->holder = supervisor;
    request_park(request, &supervisor->starting);

    if (goes_on) {
        plan_clear(plan);
        if (supervisor_is_ready(object))
            request_finish(request, NULL);
        return;
    }
    cancel(supervisor);
    plan->is_attended = true;
    if (supervisor->attempt.task != NULL)
        supervisor->next = *plan;
    else
        launch(supervisor, plan);
}

static void start_as_asked(struct object *object, bool afresh, unsigned options,
                           struct request *request)
{
    struct error error;
    struct plan plan;

    if (request->caller.is_restricted && object->active == NULL) {
        error_set(&error, EACCES, "%s has never started, and only the admin role may run a draft",
                  object->path);
        error_hint(&error, "have an admin start it once");
        request_finish(request, &error);
        return;
    }
    if (plan_make(&plan, object, !request->caller.is_restricted, &error) != 0) {
        request_finish(request, &error);
        return;
    }
    plan.options = options;
    start(object, afresh, &plan, request);
}

void supervisor_start(struct object *object, struct request *request)
{
    start_as_asked(object, false, 0, request);
}

void supervisor_restart(struct object *object, struct request *request)
{
    start_as_asked(object, true, 0, request);
}

void supervisor_restart_with(struct object *object, unsigned options, struct request *request)
{
    start_as_asked(object, true, options, request);
}

void supervisor_restart_on(struct object *object, struct plan *plan, struct request *request)
{
    start(object, true, plan, request);
}

static void end_worker(struct supervisor *supervisor, const struct error *outcome,
                       struct request *request)
{
    cancel(supervisor);
    fail_all(&supervisor->starting, "it was stopped before it had started");
    request_finish_all(&supervisor->awaiting, outcome);
    if (supervisor->attempt.task != NULL)
        request_park(request, &supervisor->stopping);
    else
        request_finish(request, NULL);
}

static const struct error *cut_short(struct error *error)
{
    error_set(error, ECANCELED, "it was stopped before it had got there");
    return error;
}

void supervisor_stop_because(struct object *object, const struct error *outcome,
                             struct request *request)
{
    struct supervisor *supervisor = object->supervisor;
    struct error error;

    if ((supervisor->wanted == WANTED_RUNNING || object->kind->runner->starts_on_demand) &&
        remember(supervisor, WANTED_STOPPED, &error) != 0) {
        request_finish(request, &error);
        return;
    }
    object_set_condition(object, NULL);
    end_worker(supervisor, outcome, request);
    journal_note_state(object);
}

void supervisor_stop(struct object *object, struct request *request)
{
    supervisor_stop_because(object, cut_short(&(struct error){0}), request);
}

void supervisor_halt(struct object *object, struct request *request)
{
    if (object->supervisor == NULL) {
        request_finish(request, NULL);
        return;
    }
    object->supervisor->is_halted = true;
    end_worker(object->supervisor, cut_short(&(struct error){0}), request);
}

void supervisor_resume(struct object *object)
{
    if (object->supervisor == NULL || object->is_broken || object->is_gone)
        return;
    object->supervisor->is_halted = false;
    retry(object->supervisor);
}

static int activate(struct supervisor *supervisor, struct error *error)
{
    const struct plan *plan = &supervisor->attempt.plan;
    const struct runner *runner = supervisor->object->kind->runner;

    if (plan_activate_connections(plan, supervisor->object, error) != 0 ||
        (runner->activate != NULL &&
         runner->activate(supervisor->object, supervisor->attempt.job, error) != 0) ||
        draft_activate(supervisor->object, plan->config, error) != 0 ||
        remember(supervisor, WANTED_RUNNING, error) != 0)
        return -1;
    object_set_condition(supervisor->object, NULL);
    return 0;
}

void supervisor_set_ready(struct object *object)
{
    struct supervisor *supervisor = object->supervisor;
    struct error error;

    if (supervisor->attempt.is_ready || !is_running(supervisor))
        return;
    if (supervisor->attempt.plan.is_attended && activate(supervisor, &error) != 0) {
        cancel(supervisor);
        request_finish_all(&supervisor->starting, &error);
        request_finish_all(&supervisor->awaiting, &error);
        return;
    }
    supervisor->attempt.is_ready = true;
    journal_note_state(object);
    request_finish_all(&supervisor->starting, NULL);
}

void supervisor_set_healthy(struct object *object, const struct error *trouble)
{
    if (!supervisor_is_ready(object))
        return;
    object->supervisor->attempt.is_healthy = true;
    object->supervisor->backoff_ms = 0;
    object_set_condition(object, trouble != NULL && trouble->code != 0 ? trouble : NULL);
}

void supervisor_refuse_as_stopped(const struct object *object, struct request *request)
{
    struct error error;

    error_set(&error, ESRCH, "%s is not running", object->path);
    error_hint(&error, "echo start > %s/control", object->path);
    request_finish(request, &error);
}

bool supervisor_await(struct object *object, struct request *request)
{
    struct supervisor *supervisor = object->supervisor;

    if (supervisor->wanted != WANTED_RUNNING && supervisor->starting.length == 0) {
        supervisor_refuse_as_stopped(object, request);
        return false;
    }
    request_park(request, &supervisor->awaiting);
    if (supervisor->retry_timer != 0) {
        g_source_remove(supervisor->retry_timer);
        supervisor->retry_timer = g_timeout_add(0, on_retry_due, supervisor);
    }
    return true;
}

void supervisor_satisfy(struct object *object, uint64_t ticket, const struct error *error)
{
    GQueue satisfied = G_QUEUE_INIT;

    for (GList *link = object->supervisor->awaiting.head, *next; link != NULL; link = next) {
        struct request *request = link->data;
        next = link->next;
        if (request->ticket <= ticket)
            request_park(request, &satisfied);
    }
    request_finish_all(&satisfied, error);
}

const char *supervisor_state(const struct object *object)
{
    const struct supervisor *supervisor = object->supervisor;

    if (supervisor->wanted == WANTED_RUNNING)
        return object->condition.code != 0 ? "abnormal" : NULL;
    if (supervisor->starting.length > 0)
        return NULL;
    if (supervisor->wanted == WANTED_STOPPED)
        return "stopped";

    struct error error;
    g_autoptr(config_ref_t) draft = draft_parse(object, &error);
    return draft != NULL ? "not-started" : "unconfigured";
}

bool supervisor_should_run(const struct object *object)
{
    return object->supervisor->wanted == WANTED_RUNNING;
}

bool supervisor_is_untouched(const struct object *object)
{
    return object->supervisor->wanted == WANTED_NOTHING_YET &&
           object->supervisor->starting.length == 0;
}

bool supervisor_is_running(const struct object *object)
{
    return is_running(object->supervisor);
}

bool supervisor_is_ready(const struct object *object)
{
    return is_running(object->supervisor) && object->supervisor->attempt.is_ready;
}

char *supervisor_waiting_on(struct object *object)
{
    const struct supervisor *supervisor = object->supervisor;
    char *reason = supervisor->attempt.task ? task_waiting_on(supervisor->attempt.task) : NULL;

    if (reason == NULL && supervisor->awaiting.length > 0)
        return g_strdup("the changes that were committed before sync");
    return reason;
}

const struct config *supervisor_config(const struct object *object)
{
    if (is_running(object->supervisor))
        return object->supervisor->attempt.plan.config;
    return supervisor_should_run(object) ? object->active : NULL;
}

void *supervisor_job(const struct object *object)
{
    return object->supervisor->attempt.job;
}

void supervisor_wake(const struct object *object)
{
    if (object->supervisor->attempt.task != NULL)
        task_wake(object->supervisor->attempt.task);
}
