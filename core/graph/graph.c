/* A graph is a set of appliers. Its verbs go to all of them at once. */
#include "core/channel/channel.h"
#include "core/graph/applier.h"
#include "core/graph/cutover.h"
#include "core/graph/drawing.h"
#include "core/graph/progress.h"
#include "core/graph/standing.h"
#include "core/model/selection.h"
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

typedef void applier_verb(struct object *applier, const char *line, struct request *request);

static void broadcast(const GPtrArray *appliers, applier_verb *run, const char *line,
                      struct request *request)
{
    struct broadcast *all = g_new0(struct broadcast, 1);

    all->request = request;
    all->pending = appliers->len + 1;
    for (guint i = 0; i < appliers->len; i++) {
        struct object *applier = appliers->pdata[i];
        struct part part = {all, g_strdup(applier->name)};
        run(applier, line, request_step(request, on_part_done, g_memdup2(&part, sizeof part)));
    }
    count_down(all);
}

static bool has_table(struct object *applier, const char *table)
{
    const struct object *channel = applier_active_channel(applier);

    if (channel == NULL)
        return false;

    g_autoptr(selection_t) selection = selection_new(applier->active);
    const GPtrArray *schemas = channel_of(channel)->tables;
    for (guint i = 0; i < schemas->len; i++) {
        const struct schema *schema = schemas->pdata[i];
        if (applier_table_is_named(schema, table) &&
            selection_has(selection, schema->namespace, schema->name))
            return true;
    }
    return false;
}

/* Leaves out those that are cut over, and those that lack the table, if one is named. Where that
 * would be all, all get the verb, to refuse it. */
static GPtrArray *concerned(struct object *graph, const char *table)
{
    GPtrArray *appliers = object_descendants(graph, &applier_kind);

    for (guint i = appliers->len; i-- > 0;) {
        struct object *applier = appliers->pdata[i];
        if (cutover_is_done(applier) || (table != NULL && !has_table(applier, table)))
            g_ptr_array_remove_index(appliers, i);
    }
    if (appliers->len > 0)
        return appliers;
    g_ptr_array_unref(appliers);
    return object_descendants(graph, &applier_kind);
}

static void pass_on(struct object *graph, const char *verb, const char *table,
                    struct request *request)
{
    g_autoptr(GPtrArray) appliers = concerned(graph, table);
    g_autofree char *line = g_strjoin(" ", verb, table, NULL);

    broadcast(appliers, control_run, line, request);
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
static void start_with_channel(struct object *applier, const char *line, struct request *request)
{
    struct error reported_by_start;
    struct object *channel = request->caller.is_restricted
                                 ? applier_active_channel(applier)
                                 : applier_drafted_channel(applier, &reported_by_start);

    if (channel == NULL || supervisor_should_run(channel) || cutover_is_done(applier))
        control_run(applier, line, request);
    else
        control_run(channel, line, object_then(applier, request, start_after_channel));
}

static void restart_unless_cut_over(struct object *applier, const char *line,
                                    struct request *request)
{
    if (cutover_is_done(applier))
        cutover_refuse_as_stopped(applier, request);
    else
        control_run(applier, line, request);
}

static const char *state(struct object *graph)
{
    static const char *const by_precedence[] = {"abnormal", "copying",  "normal",
                                                "stopped",  "cut-over", "not-started"};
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
    g_autoptr(GPtrArray) appliers = concerned(graph, NULL);
    struct error error;

    if (appliers->len > 0) {
        broadcast(appliers, start_with_channel, "start", request);
        return;
    }
    error_set(&error, EINVAL, "this graph has no appliers");
    error_hint(&error, "mkdir %s/appliers/NAME, and write its config", graph->path);
    request_finish(request, &error);
}

/* The appliers of a ring would each replace the rows that the next is reading. */
static int check_copy(const GPtrArray *appliers, struct error *error)
{
    for (guint i = 0; appliers->len > 1 && i < appliers->len; i++) {
        const struct object *applier = appliers->pdata[i];
        if (applier->is_broken || !applier_of(applier)->is_in_ring)
            continue;
        error_set(error, EINVAL, "%s is in a ring, where copies would replace each other's rows",
                  applier->path);
        return error_hint(error, "write it to the applier whose source has the right rows");
    }
    return 0;
}

/* An offset, a trx or a position means something else in each channel. */
static int check_place(const GPtrArray *appliers, const char *place, struct error *error)
{
    struct seek_target target;
    struct error reported_by_restart;

    if (seek_parse(place, g_get_real_time(), &target, error) != 0)
        return -1;
    if (target.kind == SEEK_TO_SNAPSHOT)
        return check_copy(appliers, error);
    if (target.kind != SEEK_TO_OFFSET && target.kind != SEEK_TO_TRX &&
        target.kind != SEEK_TO_POSITION)
        return 0;
    for (guint i = 1; i < appliers->len; i++) {
        if (applier_drafted_channel(appliers->pdata[i], &reported_by_restart) ==
            applier_drafted_channel(appliers->pdata[0], &reported_by_restart))
            continue;
        error_set(error, EINVAL, "this graph's appliers read different channels");
        return error_hint(error, "restart it at a time, or each applier at its own place");
    }
    return 0;
}

static void restart(struct object *graph, const char *place, struct request *request)
{
    g_autoptr(GPtrArray) appliers = concerned(graph, NULL);
    g_autofree char *line = g_strjoin(" ", "restart", place, NULL);
    struct error error;

    if (place != NULL && check_place(appliers, place, &error) != 0)
        request_finish(request, &error);
    else
        broadcast(appliers, restart_unless_cut_over, line, request);
}

static void check(struct object *graph, struct request *request)
{
    pass_on(graph, "check", NULL, request);
}

static void stop(struct object *graph, struct request *request)
{
    pass_on(graph, "stop", NULL, request);
}

static void copy(struct object *graph, const char *table, struct request *request)
{
    g_autoptr(GPtrArray) appliers = concerned(graph, table);
    struct error error;

    if (check_copy(appliers, &error) != 0)
        request_finish(request, &error);
    else
        pass_on(graph, "copy", table, request);
}

static void verify(struct object *graph, const char *table, struct request *request)
{
    pass_on(graph, "verify", table, request);
}

static void sync_verb(struct object *graph, struct request *request)
{
    pass_on(graph, "sync", NULL, request);
}

static void cutover(struct object *graph, struct request *request)
{
    pass_on(graph, "cutover", NULL, request);
}

static void status(struct object *graph, GString *out)
{
    g_autoptr(GPtrArray) appliers = object_descendants(graph, &applier_kind);
    struct apply_progress sum = {0};
    unsigned running = 0;
    unsigned abnormal = 0;

    for (guint i = 0; i < appliers->len; i++) {
        struct object *applier = appliers->pdata[i];
        running += supervisor_should_run(applier);
        abnormal += strcmp(status_state(applier), "abnormal") == 0;
        if (!applier->is_broken)
            progress_add(applier, &sum);
    }
    status_put_number(out, "appliers", appliers->len);
    status_put_number(out, "appliers_running", running);
    status_put_number(out, "appliers_abnormal", abnormal);
    progress_put(&sum, out);
}

/* The failure of its own last verb, or else that of its first abnormal applier. */
static struct error *find_problem(struct object *graph, struct error *problem)
{
    g_autoptr(GPtrArray) appliers = object_descendants(graph, &applier_kind);

    *problem = graph->outcome;
    for (guint i = 0; problem->code == 0 && i < appliers->len; i++) {
        const struct object *applier = appliers->pdata[i];
        *problem = applier->condition;
        error_wrap(problem, "applier %s", applier->name);
    }
    return problem;
}

static void show_error(struct object *graph, GString *out)
{
    error_show(find_problem(graph, &(struct error){0}), out);
}

static void show_error_to_duty(struct object *graph, GString *out)
{
    error_show(error_censor(find_problem(graph, &(struct error){0})), out);
}

static const struct file_kind files[] = {
    CONTROL_FILE,
    STATUS_FILE,
    {"error", .show = show_error, .show_to_duty = show_error_to_duty, .who = ROLE_DUTY},
    {"graph.dot", .show = drawing_show},
    {0},
};

static const struct verb verbs[] = {
    {"check", check, .states = "not-started copying normal abnormal stopped"},
    {"start", start, .states = "not-started copying normal abnormal stopped", .who = ROLE_DUTY},
    {"stop", stop, .states = "copying normal abnormal", .who = ROLE_DUTY},
    {"restart", NULL, "copying normal abnormal stopped", .run_with = restart, .who = ROLE_DUTY},
    {"copy", NULL, "copying normal abnormal", .run_with = copy},
    {"verify", NULL, "copying normal abnormal stopped cut-over", .run_with = verify},
    {"sync", sync_verb, .states = "copying normal"},
    {"cutover", cutover, .states = "copying normal"},
    {0},
};

const struct kind graph_kind = {
    .noun = "graph",
    .directory = "graphs",
    .files = files,
    .children = {&applier_kind},
    .verbs = verbs,
    .state = state,
    .status = status,
};
