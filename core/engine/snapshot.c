#include "core/engine/snapshot.h"

enum {
    LONGEST_WAIT_US = 600 * G_USEC_PER_SEC,
    PAUSE_MS = 20
};

static int await_log(struct task *task, const struct connector *source, struct log *log,
                     const char *point, void (*hurry)(void *data), void *data, struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + LONGEST_WAIT_US;
    struct log_state state;

    do {
        log_get_state(log, &state);
        if (source->share_history != NULL &&
            !source->share_history(state.checkpoint.position, point)) {
            error_set(error, EAGAIN, "the channel has moved to another server during the snapshot");
            error->class = ERROR_RETRY;
            return error_hint(error, "read the snapshot again");
        }
        if (source->compare_positions(state.checkpoint.position, point) >= 0)
            return 0;
        if (g_get_monotonic_time() >= deadline) {
            error_set(error, ETIMEDOUT, "the channel has not caught up with the snapshot");
            return error_hint(error, "see the channel's status");
        }
        task_set_waiting_on(task, "the channel to reach %s", point);
        hurry(data);
    } while (task_wait(task, -1, 0, PAUSE_MS, error) >= 0);
    return -1;
}

int snapshot_await_log(struct task *task, const struct connector *source, struct log *log,
                       const char *point, void (*hurry)(void *data), void *data,
                       struct error *error)
{
    int result = await_log(task, source, log, point, hurry, data, error);

    task_clear_waiting_on(task);
    return result;
}
