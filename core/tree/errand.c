#include "core/tree/errand.h"

struct errand {
    struct object *object;
    const struct errand_calls *calls;
    void (*progressed)(void *data);
    void *data;
    struct task *task;
    GQueue request;
};

static int run(struct task *task, void *data, struct error *error)
{
    struct errand *errand = data;

    return errand->calls->run(task, errand->data, error);
}

static void on_ended(void *data, const struct error *error)
{
    g_autofree struct errand *errand = data;
    struct object *object = errand->object;

    object->errands = g_list_remove(object->errands, errand);
    errand->calls->done(object, errand->data, error);
    request_finish_all(&errand->request, error);
    object_unref(object);
}

static void cancel(void *errand)
{
    task_cancel(((struct errand *)errand)->task);
}

static void on_progressed(void *data)
{
    struct errand *errand = data;

    if (errand->progressed != NULL)
        errand->progressed(errand->data);
}

static struct errand *start(struct object *object, struct request *request,
                            const struct errand_calls *calls, void *data)
{
    static const struct task_calls task_calls = {run, on_progressed, on_ended};
    struct errand *errand = g_new0(struct errand, 1);

    *errand = (struct errand){.object = object_ref(object), .calls = calls, .data = data};
    if (request != NULL) {
        request->abandoned = cancel;
        request->holder = errand;
        request_park(request, &errand->request);
    }
    object->errands = g_list_prepend(object->errands, errand);
    errand->task = task_start(&task_calls, errand);
    return errand;
}

void errand_start(struct object *object, struct request *request, const struct errand_calls *calls,
                  void *data)
{
    start(object, request, calls, data);
}

struct task *errand_start_reporting(struct object *object, const struct errand_calls *calls,
                                    void (*progressed)(void *data), void *data)
{
    struct errand *errand = start(object, NULL, calls, data);

    errand->progressed = progressed;
    return errand->task;
}

void errands_cancel(struct object *object)
{
    for (GList *each = object->errands; each != NULL; each = each->next)
        cancel(each->data);
}

bool errands_include(const struct object *object, const struct errand_calls *calls)
{
    for (GList *each = object->errands; each != NULL; each = each->next) {
        if (((struct errand *)each->data)->calls == calls)
            return true;
    }
    return false;
}

char *errands_waiting_on(struct object *object)
{
    for (GList *each = object->errands; each != NULL; each = each->next) {
        const struct errand *errand = each->data;
        if (errand->request.length > 0)
            return task_waiting_on(errand->task);
    }
    return NULL;
}
