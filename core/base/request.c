#include "core/base/request.h"

struct request *request_new(request_finished *finished, void *data)
{
    struct request *request = g_new0(struct request, 1);

    request->finished = finished;
    request->data = data;
    request->link.data = request;
    return request;
}

struct request *request_step(struct request *parent, request_finished *finished, void *data)
{
    struct request *step = request_new(finished, data);

    step->parent = parent;
    step->caller = parent->caller;
    parent->steps = g_list_prepend(parent->steps, step);
    return step;
}

static void request_unpark(struct request *request)
{
    if (request->queue != NULL)
        g_queue_unlink(g_steal_pointer(&request->queue), &request->link);
}

void request_park(struct request *request, GQueue *queue)
{
    request_unpark(request);
    request->queue = queue;
    g_queue_push_tail_link(queue, &request->link);
}

void request_finish(struct request *request, const struct error *error)
{
    request_unpark(request);
    if (request->parent != NULL)
        request->parent->steps = g_list_remove(request->parent->steps, request);
    if (request->finished != NULL)
        request->finished(request->data, error);
    g_free(request);
}

void request_fail(struct request *request, int code, const char *message)
{
    struct error error;

    error_set(&error, code, "%s", message);
    request_finish(request, &error);
}

void request_finish_all(GQueue *queue, const struct error *error)
{
    GQueue taken = G_QUEUE_INIT;

    while (queue->head != NULL)
        request_park(queue->head->data, &taken);
    while (taken.head != NULL)
        request_finish(taken.head->data, error);
}

void request_interrupt(struct request *request, int code)
{
    if (request->steps != NULL) {
        g_autoptr(GList) steps = g_list_copy(request->steps);
        for (GList *step = steps; step != NULL; step = step->next)
            request_interrupt(step->data, code);
    } else if (request->queue != NULL) {
        request_unpark(request);
        if (request->abandoned != NULL)
            request->abandoned(request->holder);
        request_fail(request, code, "interrupted");
    }
}
