#include "core/service/pool.h"

#include "core/base/watch_fd.h"
#include "core/service/run.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
    USUAL_TEXT = 16 << 10
};

struct pool {
    struct object *service;
    GQueue idle; /* the latest used first */
    unsigned size;
    int sockets; /* an epoll of those on which the loop awaits an answer, or -1 */
    guint watch;
};

/* The run is the thread's from `has_work` until `is_done`, and once the lane is retired. */
struct lane {
    struct pool *pool;
    struct instance *instance;
    struct task *task;
    struct run run;
    atomic_bool has_work;
    atomic_bool is_done;
    int progress;
    struct error error;

    struct call *call;
    bool is_retired;
    int watched; /* the socket, or -1 */
    int64_t used;
    GList link; /* its data is NULL unless it is idle */
};

struct pool *pool_new(struct object *service)
{
    return g_memdup2(&(struct pool){service, .sockets = -1}, sizeof(struct pool));
}

void pool_free(struct pool *pool)
{
    g_clear_handle_id(&pool->watch, g_source_remove);
    if (pool->sockets >= 0)
        close(pool->sockets);
    g_free(pool);
}

bool pool_has_room(const struct pool *pool)
{
    return pool->idle.length > 0 || pool->size < service_of(pool->service)->instance->job->workers;
}

unsigned pool_size(const struct pool *pool)
{
    return pool->size;
}

static int work(struct task *task, void *data, struct error *error)
{
    struct lane *lane = data;
    int result = run_open(&lane->run, lane->instance->job, task, error);

    while (result >= 0) {
        if (atomic_exchange(&lane->has_work, false)) {
            lane->progress = run_go_on(&lane->run, true, &lane->error);
            atomic_store(&lane->is_done, true);
            task_notify(task);
        }
        result = task_wait(task, -1, 0, -1, error);
    }
    run_close(&lane->run);
    return -1;
}

static void exchange(GString **a, GString **b)
{
    GString *first = *a;

    *a = *b;
    *b = first;
}

static void finish(struct lane *lane)
{
    struct call *call = g_steal_pointer(&lane->call);
    struct object *service = lane->pool->service;
    int unreachable = lane->run.sessions.unreachable;

    exchange(&call->result, &lane->run.result.text);
    bytes_reset(&lane->run.request, USUAL_TEXT);
    call->is_cut = lane->progress < 0 && lane->run.result.is_cut;
    call->lane = NULL;
    lane->run.result.is_cut = false;
    lane->used = call->began;
    lane->link.data = lane;
    g_queue_push_head_link(&lane->pool->idle, &lane->link);
    /* A query that the loop has given up on still runs, and only the lane's thread can end it. */
    if (lane->progress < 0 && sessions_has_spoilt(&lane->run.sessions))
        lane_retire(lane);
    if (lane->progress < 0 && unreachable >= 0)
        service_note_unreachable(service, job_link(lane->instance->job, (size_t)unreachable),
                                 &lane->error);
    call_finish(call, lane->progress < 0 ? &lane->error : NULL);
    calls_dispatch(service);
}

static void hand_to_thread(struct lane *lane)
{
    atomic_store(&lane->has_work, true);
    task_wake(lane->task);
}

static void go_on(struct lane *lane);

static gboolean on_answer(int sockets, GIOCondition condition G_GNUC_UNUSED,
                          void *data G_GNUC_UNUSED)
{
    struct epoll_event events[16];
    int count = epoll_wait(sockets, events, G_N_ELEMENTS(events), 0);

    for (int i = 0; i < count; i++) {
        struct lane *lane = events[i].data.ptr;
        lane->watched = -1;
        if (!lane->is_retired)
            go_on(lane);
    }
    return G_SOURCE_CONTINUE;
}

/* Changing the loop's own list of descriptors for each call would cost it a needless round. */
static bool watch(struct lane *lane)
{
    struct pool *pool = lane->pool;
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.ptr = lane}};
    int socket = lane->run.socket;

    if (pool->sockets < 0 && (pool->sockets = epoll_create1(EPOLL_CLOEXEC)) >= 0)
        pool->watch = watch_fd(pool->sockets, G_IO_IN, on_answer, NULL);
    if (epoll_ctl(pool->sockets, EPOLL_CTL_MOD, socket, &event) != 0 &&
        epoll_ctl(pool->sockets, EPOLL_CTL_ADD, socket, &event) != 0)
        return false;
    lane->watched = socket;
    return true;
}

static void go_on(struct lane *lane)
{
    lane->progress = run_go_on(&lane->run, false, &lane->error);
    if (lane->progress <= RUN_DONE)
        finish(lane);
    else if (lane->progress == RUN_NEEDS_THREAD || !watch(lane))
        hand_to_thread(lane);
}

static void on_progressed(void *data)
{
    struct lane *lane = data;

    if (lane->is_retired || !atomic_exchange(&lane->is_done, false))
        return;
    finish(lane);
}

static void on_ended(void *data, const struct error *error)
{
    g_autofree struct lane *lane = data;
    struct object *service = lane->pool->service;
    struct call *call = lane->call;

    if (!lane->is_retired)
        lane_retire(lane);
    if (call != NULL)
        call_finish(call, error);
    calls_dispatch(service);
    shared_unref(lane->run.shared);
    g_string_free(lane->run.request, TRUE);
    g_string_free(lane->run.result.text, TRUE);
    instance_unref(lane->instance);
    object_unref(service);
}

static struct lane *new_lane(struct pool *pool)
{
    struct lane *lane = g_new0(struct lane, 1);

    lane->pool = pool;
    lane->instance = instance_ref(service_of(object_ref(pool->service))->instance);
    lane->watched = -1;
    lane->run.request = g_string_new(NULL);
    lane->run.result.text = g_string_new(NULL);
    pool->size++;
    return lane;
}

void pool_run(struct pool *pool, struct call *call)
{
    static const struct task_calls calls = {work, on_progressed, on_ended};
    GList *idle = g_queue_pop_head_link(&pool->idle);
    struct lane *lane = idle != NULL ? g_steal_pointer(&idle->data) : new_lane(pool);

    lane->call = call;
    call->lane = lane;
    exchange(&call->request, &lane->run.request);
    lane->run.result.form = call->form;
    run_begin(&lane->run, instance_shared(lane->instance));
    if (idle != NULL) {
        go_on(lane);
        return;
    }
    atomic_store(&lane->has_work, true);
    lane->task = task_start(&calls, lane);
}

bool lane_abandon(struct lane *lane)
{
    return run_abandon(&lane->run);
}

void lane_retire(struct lane *lane)
{
    struct pool *pool = lane->pool;

    if (lane->watched >= 0)
        epoll_ctl(pool->sockets, EPOLL_CTL_DEL, lane->watched, NULL);
    if (lane->link.data != NULL)
        g_queue_unlink(&pool->idle, &lane->link);
    if (lane->call != NULL)
        lane->call->lane = NULL;
    lane->call = NULL;
    lane->is_retired = true;
    pool->size--;
    task_cancel(lane->task);
}

void pool_trim(struct pool *pool, int64_t time, unsigned kept)
{
    while (pool->idle.length > kept && ((struct lane *)pool->idle.tail->data)->used < time)
        lane_retire(pool->idle.tail->data);
}
