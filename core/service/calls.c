/* A request's way through a service: it may wait for the start, for the rows that follow a channel,
 * and for a lane, all within the timeout. */
#include "core/service/pool.h"

#include "core/channel/channel.h"
#include "core/tree/draft.h"

#include <inttypes.h>

static void let_go(struct call *call)
{
    struct service *service = service_of(call->object);
    struct request *start = g_steal_pointer(&call->start);

    g_queue_unlink(&service->under_way, &call->link);
    if (g_steal_pointer(&call->queue_link.data) != NULL)
        g_queue_unlink(&service->queued, &call->queue_link);
    if (start != NULL)
        request_interrupt(start, EINTR);
    if (call->lane != NULL)
        lane_retire(call->lane);
}

void call_finish(struct call *call, const struct error *error)
{
    struct service *service = service_of(call->object);

    let_go(call);
    service->requests++;
    service->errors += error != NULL;
    latency_add(&service->latency, (uint64_t)(g_get_monotonic_time() - call->began));
    call->done(call, error);
}

bool call_withdraw(struct call *call)
{
    if (call->lane != NULL && !lane_abandon(call->lane))
        return false;
    let_go(call);
    return true;
}

static void break_off(struct call *call, struct error *error)
{
    if (call->lane != NULL && !lane_abandon(call->lane)) {
        g_strlcat(error->message, " during its commit, so its rows may have been written",
                  sizeof error->message);
        error_hint(error, "look at the sink's table before you repeat it");
    }
    call_finish(call, error);
}

static void time_out(struct call *call)
{
    const struct service *service = service_of(call->object);
    bool is_behind =
        call->queue_link.data != NULL && call->ticket > service->instance->reached_ticket;
    struct error error;

    error_set(&error, ETIMEDOUT, "the request timed out after %" PRId64 "ms%s",
              service->timeout / G_TIME_SPAN_MILLISECOND,
              call->lane != NULL    ? ""
              : call->start != NULL ? ", while the service was starting"
              : is_behind           ? ", while the rows that follow a channel were behind it"
                                    : ", while all workers were busy");
    error_hint(&error, "ask for less at a time, or raise timeout in [service]");
    break_off(call, &error);
}

static void set_timer(struct object *object);

static int64_t time_left(const struct service *service)
{
    const struct call *oldest = service->under_way.head->data;

    return oldest->began + service->timeout - g_get_monotonic_time();
}

static gboolean on_timer(void *data)
{
    struct object *object = object_ref(data);
    struct service *service = service_of(object);

    while (service->under_way.head != NULL && time_left(service) <= 0)
        time_out(service->under_way.head->data);
    g_clear_handle_id(&service->timer, g_source_remove);
    set_timer(object);
    calls_dispatch(object);
    object_unref(object);
    return G_SOURCE_REMOVE;
}

/* One timer serves all calls, and is not moved for each. */
static void set_timer(struct object *object)
{
    struct service *service = service_of(object);

    if (service->timer == 0 && service->under_way.head != NULL)
        service->timer = g_timeout_add(
            (guint)(MAX(time_left(service), 0) / G_TIME_SPAN_MILLISECOND + 1), on_timer, object);
}

void calls_set_timeout(struct object *object, int64_t timeout)
{
    service_of(object)->timeout = timeout;
    g_clear_handle_id(&service_of(object)->timer, g_source_remove);
    set_timer(object);
}

static int check_feeds(const struct instance *instance, struct error *error)
{
    for (guint i = 0; i < instance->feeds->len; i++) {
        if (feed_check_current(instance->feeds->pdata[i], error) != 0)
            return -1;
    }
    return 0;
}

void calls_dispatch(struct object *object)
{
    struct service *service = service_of(object);

    if (service->is_dispatching)
        return;
    service->is_dispatching = true;
    while (service->queued.head != NULL && supervisor_is_ready(object) &&
           pool_has_room(service->pool)) {
        struct call *call = service->queued.head->data;
        if (call->ticket > atomic_load(&service->instance->reached_ticket))
            break;
        g_queue_pop_head_link(&service->queued)->data = NULL;
        pool_run(service->pool, call);
    }
    service->is_dispatching = false;
}

/* So that a request sees whatever a reader of the channel could have seen before it. */
static uint64_t ticket_for_now(struct object *object)
{
    struct instance *instance = service_of(object)->instance;
    bool is_behind = false;
    bool is_news = false;

    for (guint i = 0; i < instance->feeds->len; i++) {
        struct feed *feed = instance->feeds->pdata[i];
        uint64_t end = channel_of(feed->channel)->next_offset;
        is_behind |= end > atomic_load(&feed->reached);
        is_news |= end > feed->asked && end > atomic_load(&feed->reached);
        feed->asked = end;
    }
    if (is_news) {
        instance->wanted_ticket++;
        supervisor_wake(object);
    }
    return is_behind ? instance->wanted_ticket : 0;
}

static int check_form(const struct call *call, const struct job *job, struct error *error)
{
    if (call->form == RESULT_LINES && job->input != NULL) {
        error_set(error, EINVAL, "the job has an [input], so reading `output` is no request");
        return error_hint(error, "write the request to `call`, and read the reply there");
    }
    return 0;
}

static void admit(struct call *call);

static void on_started(void *data, const struct error *error)
{
    struct call *call = data;

    if (g_steal_pointer(&call->start) == NULL)
        return;
    if (error != NULL)
        call_finish(call, error);
    else
        admit(call);
}

static void record_start(void *object, const struct error *error)
{
    object_set_outcome(object, error);
    object_unref(object);
}

/* The start is not the call's own, so that it goes on if the call gives up. */
static void await_start(struct call *call)
{
    struct object *object = call->object;

    if (supervisor_is_untouched(object)) {
        struct request *start = request_new(record_start, object_ref(object));
        start->caller = call->caller;
        service_start(object, start);
    }
    if (supervisor_is_untouched(object)) {
        struct error failure = object->outcome;
        call_finish(call, &failure);
        return;
    }
    call->start = request_new(on_started, call);
    call->start->ticket = ++service_of(object)->starts_awaited;
    supervisor_await(object, call->start);
}

static void admit(struct call *call)
{
    struct object *object = call->object;
    struct service *service = service_of(object);
    struct error error;
    bool is_usable = object_check_usable(object, &error) == 0;

    if (is_usable && (service->instance == NULL || !supervisor_is_ready(object))) {
        await_start(call);
    } else if (!is_usable || check_form(call, service->instance->job, &error) != 0 ||
               check_feeds(service->instance, &error) != 0) {
        call_finish(call, &error);
    } else {
        call->ticket = ticket_for_now(object);
        call->queue_link.data = call;
        g_queue_push_tail_link(&service->queued, &call->queue_link);
        calls_dispatch(object);
    }
}

void call_submit(struct call *call)
{
    call->is_cut = false;
    call->began = g_get_monotonic_time();
    call->link.data = call;
    g_queue_push_tail_link(&service_of(call->object)->under_way, &call->link);
    set_timer(call->object);
    admit(call);
}

static struct call *first_on_lane(const struct service *service)
{
    for (const GList *link = service->under_way.head; link != NULL; link = link->next) {
        if (((struct call *)link->data)->lane != NULL)
            return link->data;
    }
    return NULL;
}

void calls_lose_instance(struct object *object)
{
    struct service *service = service_of(object);
    struct error error;

    pool_trim(service->pool, INT64_MAX, 0);
    for (struct call *call; (call = first_on_lane(service)) != NULL;) {
        error_set(&error, ECANCELED, "the service was %s while the request ran",
                  supervisor_should_run(object) && !object->is_gone ? "restarted" : "stopped");
        error_hint(&error, "send it again once the service runs");
        break_off(call, &error);
    }
    while (service->queued.head != NULL)
        admit(g_steal_pointer(&g_queue_pop_head_link(&service->queued)->data));
}
