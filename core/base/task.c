#include "core/base/task.h"

#include "core/base/lock.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

struct task {
    struct task_calls calls;
    struct task *parent;
    atomic_bool has_ended;
    void *data;
    GThread *thread;
    int wake_fd;
    atomic_bool cancelled;
    atomic_bool notified;
    bool failed;
    struct error error;

    GMutex lock;
    char *waiting_on;
    const char *blocked_on; /* NULL unless a library call blocks */
    int blocked_socket;
    int64_t blocked_since;
};

static unsigned tasks_running;

bool task_any_is_running(void)
{
    return tasks_running > 0;
}

struct stray {
    GThreadFunc run;
    void *data;
};

static int strays_running;

static void *run_stray(void *data)
{
    g_autofree struct stray *stray = data;
    void *result = stray->run(stray->data);

    g_atomic_int_add(&strays_running, -1);
    return result;
}

GThread *task_start_stray(const char *name, GThreadFunc run, void *data)
{
    struct stray *stray = g_memdup2(&(struct stray){run, data}, sizeof *stray);

    g_atomic_int_inc(&strays_running);

    GThread *thread = g_thread_try_new(name, run_stray, stray, NULL);
    if (thread == NULL) {
        g_atomic_int_add(&strays_running, -1);
        g_free(stray);
    }
    return thread;
}

bool task_any_stray_is_running(void)
{
    return g_atomic_int_get(&strays_running) > 0;
}

/* Calls at one priority run in the order of their posting, so the end comes last. */
static void post(GSourceFunc call, struct task *task)
{
    g_idle_add_full(G_PRIORITY_DEFAULT, call, task, NULL);
}

static void free_task(struct task *task)
{
    if (task->wake_fd >= 0)
        close(task->wake_fd);
    g_mutex_clear(&task->lock);
    g_free(task->waiting_on);
    g_free(task);
}

static gboolean on_ended(void *data)
{
    struct task *task = data;

    g_clear_pointer(&task->thread, g_thread_join);
    tasks_running--;
    task->calls.ended(task->data, task->failed ? &task->error : NULL);
    free_task(task);
    return G_SOURCE_REMOVE;
}

static void end(struct task *task)
{
    atomic_store(&task->has_ended, true);
    if (task->parent != NULL)
        task_wake(task->parent);
    else
        post(on_ended, task);
}

static void *work(void *data)
{
    struct task *task = data;

    task->failed = task->calls.run(task, task->data, &task->error) != 0;
    end(task);
    return NULL;
}

int task_fail_as_exhausted(struct error *error)
{
    error_set(error, EAGAIN, "the daemon is out of threads or file descriptors");
    return error_hint(error, "raise its limits (ulimit -u, ulimit -n)");
}

static struct task *start(struct task_calls calls, struct task *parent, void *data)
{
    struct task *task = g_new0(struct task, 1);

    task->calls = calls;
    task->parent = parent;
    task->data = data;
    g_mutex_init(&task->lock);
    task->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (task->wake_fd >= 0)
        task->thread = g_thread_try_new("worker", work, task, NULL);
    if (task->thread == NULL) {
        task->failed = true;
        task_fail_as_exhausted(&task->error);
        end(task);
    }
    return task;
}

struct task *task_start(const struct task_calls *calls, void *data)
{
    tasks_running++;
    return start(*calls, NULL, data);
}

struct task *task_fork(struct task *parent,
                       int (*run)(struct task *task, void *data, struct error *error), void *data)
{
    return start((struct task_calls){.run = run}, parent, data);
}

bool task_has_ended(const struct task *child)
{
    return atomic_load(&child->has_ended);
}

int task_join(struct task *child, struct error *error)
{
    g_clear_pointer(&child->thread, g_thread_join);

    bool failed = child->failed;
    if (failed)
        *error = child->error;
    free_task(child);
    return failed ? -1 : 0;
}

void task_cancel(struct task *task)
{
    LOCK_FOR_BLOCK(&task->lock);

    atomic_store(&task->cancelled, true);
    if (task->blocked_on != NULL)
        shutdown(task->blocked_socket, SHUT_RDWR);
    task_wake(task);
}

int task_start_blocking(struct task *task, int socket, const char *what, struct error *error)
{
    LOCK_FOR_BLOCK(&task->lock);

    if (task_check(task, error) != 0)
        return -1;
    task->blocked_on = what;
    task->blocked_socket = socket;
    task->blocked_since = g_get_monotonic_time();
    return 0;
}

void task_stop_blocking(struct task *task)
{
    LOCK_FOR_BLOCK(&task->lock);

    task->blocked_on = NULL;
}

bool task_is_cancelled(const struct task *task)
{
    return atomic_load(&task->cancelled);
}

void task_wake(struct task *task)
{
    eventfd_write(task->wake_fd, 1);
}

char *task_waiting_on(struct task *task)
{
    LOCK_FOR_BLOCK(&task->lock);

    bool is_slow = g_get_monotonic_time() - task->blocked_since >= G_USEC_PER_SEC / 2;

    return g_strdup(task->waiting_on != NULL || !is_slow ? task->waiting_on : task->blocked_on);
}

int task_check(struct task *task, struct error *error)
{
    return task_is_cancelled(task) ? error_set(error, ECANCELED, "stopped") : 0;
}

int task_wait(struct task *task, int fd, short events, int milliseconds, struct error *error)
{
    struct pollfd watched[] = {{task->wake_fd, POLLIN, 0}, {fd, events, 0}};
    eventfd_t wakes;

    if (task_check(task, error) != 0)
        return -1;
    if (poll(watched, G_N_ELEMENTS(watched), milliseconds) > 0 && watched[0].revents != 0)
        eventfd_read(task->wake_fd, &wakes);
    return task_check(task, error) != 0 ? -1 : watched[1].revents;
}

static gboolean on_progressed(void *data)
{
    struct task *task = data;

    atomic_store(&task->notified, false);
    task->calls.progressed(task->data);
    return G_SOURCE_REMOVE;
}

void task_notify(struct task *task)
{
    if (task->calls.progressed != NULL && !atomic_exchange(&task->notified, true))
        post(on_progressed, task);
}

static void replace_waiting_on(struct task *task, char *text)
{
    LOCK_FOR_BLOCK(&task->lock);

    g_free(task->waiting_on);
    task->waiting_on = text;
}

void task_set_waiting_on(struct task *task, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    replace_waiting_on(task, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void task_clear_waiting_on(struct task *task)
{
    replace_waiting_on(task, NULL);
}
