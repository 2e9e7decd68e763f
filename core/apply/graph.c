/* A graph is a set of appliers. Its verbs go to all of them at once. */
#include "core/apply/applier.h"
#include "core/tree/files.h"
#include "core/tree/kinds.h"
#include "core/tree/supervisor.h"

struct broadcast {
    struct request *request;
    unsigned pending;
    struct error first_failure;
};

struct part {
    struct broadcast *broadcast;
    char *name;
};

static void count_down(struct broadcast *broadcast)
{
    if (--broadcast->pending > 0)
        return;
    request_finish(broadcast->request,
                   broadcast->first_failure.code != 0 ? &broadcast->first_failure : NULL);
    g_free(broadcast);
}

static void on_part_done(void *data, const struct error *error)
{
    g_autofree struct part *part = data;
    g_autofree char *name = part->name;
    struct error *first_failure = &part->broadcast->first_failure;

    if (error != NULL && first_failure->code == 0) {
        *first_failure = *error;
        error_wrap(first_failure, "applier %s", name);
    }
    count_down(part->broadcast);
}

static void broadcast(struct object *graph, struct request *request,
                      void (*run)(struct object *applier, struct request *request))
{
    g_autoptr(GPtrArray) appliers = object_descendants(graph, &applier_kind);
    struct broadcast *all = g_new0(struct broadcast, 1);

    all->request = request;
    all->pending = appliers->len + 1;
    for (guint i = 0; i < appliers->len; i++) {
        struct object *applier = appliers->pdata[i];
        struct part part = {all, g_strdup(applier->name)};
        run(applier, request_step(request, on_part_done, g_memdup2(&part, sizeof part)));
    }
    count_down(all);
}

static void start_after_channel(struct object *applier, struct request *request,
                                const struct error *error)
{
    if (error == NULL) {
        control_run(applier, "start", request);
        return;
    }

    struct error failure = *error;
    error_wrap(&failure, "its channel cannot start");
    object_set_outcome(applier, &failure);
    request_finish(request, &failure);
}

/* A channel that should be running already is left alone, and so is its draft. */
static void start_with_channel(struct object *applier, struct request *request)
{
    struct error reported_by_start;
    struct object *channel = applier_drafted_channel(applier, &reported_by_start);

    if (channel == NULL || supervisor_should_run(channel))
        control_run(applier, "start", request);
    else
        control_run(channel, "start", object_then(applier, request, start_after_channel));
}

static void stop_one(struct object *applier, struct request *request)
{
    control_run(applier, "stop", request);
}

static void restart_one(struct object *applier, struct request *request)
{
    control_run(applier, "restart", request);
}

static void sync_one(struct object *applier, struct request *request)
{
    control_run(applier, "sync", request);
}

static const char *state(struct object *graph)
{
    static const char *const by_precedence[] = {"abnormal", "copying", "normal", "stopped",
                                                "not-started"};
    g_autoptr(GPtrArray) appliers = object_descendants(graph, &applier_kind);

    for (size_t rank = 0; rank < G_N_ELEMENTS(by_precedence); rank++) {
        for (guint i = 0; i < appliers->len; i++) {
            if (strcmp(status_state(appliers->pdata[i]), by_precedence[rank]) == 0)
                return by_precedence[rank];
        }
    }
    return "unconfigured";
}

static void start(struct object *graph, struct request *request)
{
    struct error error;

    if (g_tree_nnodes(object_children(graph, &applier_kind)) > 0) {
        broadcast(graph, request, start_with_channel);
        return;
    }
    error_set(&error, EINVAL, "this graph has no appliers");
    error_hint(&error, "mkdir %s/appliers/NAME, and write its config", graph->path);
    request_finish(request, &error);
}

static void stop(struct object *graph, struct request *request)
{
    broadcast(graph, request, stop_one);
}

static void restart(struct object *graph, struct request *request)
{
    broadcast(graph, request, restart_one);
}

static void sync_verb(struct object *graph, struct request *request)
{
    broadcast(graph, request, sync_one);
}

static void status(struct object *graph, GString *out)
{
    g_autoptr(GPtrArray) appliers = object_descendants(graph, &applier_kind);
    unsigned running = 0;
    int64_t delay = 0;

    for (guint i = 0; i < appliers->len; i++) {
        struct object *applier = appliers->pdata[i];
        int64_t its_delay = applier->is_broken ? 0 : applier_delay(applier);
        running += supervisor_should_run(applier);
        delay = MAX(delay, its_delay);
    }
    status_put_number(out, "appliers", appliers->len);
    status_put_number(out, "appliers_running", running);
    status_put_seconds(out, "delay_seconds", delay);
}

/* The failure of its own last verb, or else that of its first abnormal applier. */
static void show_error(struct object *graph, GString *out)
{
    g_autoptr(GPtrArray) appliers = object_descendants(graph, &applier_kind);
    struct error problem = graph->outcome;

    for (guint i = 0; problem.code == 0 && i < appliers->len; i++) {
        const struct object *applier = appliers->pdata[i];
        problem = applier->condition;
        error_wrap(&problem, "applier %s", applier->name);
    }
    error_show(&problem, out);
}

const struct kind graph_kind = {
    .noun = "graph",
    .directory = "graphs",
    .files =
        (const struct file_kind[]){CONTROL_FILE, STATUS_FILE, {"error", .show = show_error}, {0}},
    .children = {&applier_kind},
    .verbs =
        (const struct verb[]){
            {"start", start, .states = "not-started copying normal abnormal stopped"},
            {"stop", stop, .states = "copying normal abnormal"},
            {"restart", restart, .states = "copying normal abnormal stopped"},
            {"sync", sync_verb, .states = "copying normal"},
            {0},
        },
    .state = state,
    .status = status,
};
