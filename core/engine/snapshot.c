#include "core/engine/snapshot.h"

enum {
    PAUSE_MS = 20
};

static int await_log(const struct log_wait *wait, const char *point, int seconds,
                     struct error *error)
{
    int64_t deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
    const struct connector *source = wait->source;
    struct log_state state;

    do {
        log_get_state(wait->log, &state);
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
        task_set_waiting_on(wait->task, "the channel to reach %s", point);
        wait->hurry(wait->data);
    } while (task_wait(wait->task, -1, 0, PAUSE_MS, error) >= 0);
    return -1;
}

int snapshot_await_log(const struct log_wait *wait, const char *point, int seconds,
                       struct error *error)
{
    int result = await_log(wait, point, seconds, error);

    task_clear_waiting_on(wait->task);
    return result;
}
