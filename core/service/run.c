#include "core/service/run.h"

#include "core/base/digits.h"
#include "core/service/heading.h"
#include "core/service/intake.h"
#include "core/service/workspace.h"

enum {
    SMALL_BYTES = 4096, /* of what the loop thread takes on */
    PENALTY = 32
};

int run_open(struct run *run, const struct job *job, struct task *task, struct error *error)
{
    run->job = run->result.job = job;
    sessions_init(&run->sessions, job, task);
    run->own = g_new0(struct rowset *, job->stages->len);
    run->views = g_new0(struct view, job->stages->len);
    run->penalties = g_new0(unsigned, job->stages->len);
    run->workspace = workspace_new(job, task, run->views, error);
    for (guint i = 0; run->workspace != NULL && i < job->stages->len; i++) {
        run->own[i] = rowset_new(stage_width(job_stage(job, i)));
        workspace_add(run->workspace, job_stage(job, i));
    }
    return run->workspace != NULL ? 0 : -1;
}

void run_close(struct run *run)
{
    sessions_clear(&run->sessions);
    workspace_free(run->workspace);
    for (guint i = 0; i < run->job->stages->len; i++)
        rowset_unref(run->own[i]);
    g_free(run->own);
    g_free(run->views);
    g_free(run->penalties);
    arena_clear(&run->arena);
}

void run_begin(struct run *run, struct shared *shared)
{
    run->shared = shared;
    run->is_read = false;
    run->next = 0;
    run->socket = -1;
    run->sessions.unreachable = -1;
    atomic_store_explicit(&run->fate, FATE_OPEN, memory_order_relaxed);
}

bool run_abandon(struct run *run)
{
    enum run_fate open = FATE_OPEN;

    return atomic_compare_exchange_strong(&run->fate, &open, FATE_ABANDONED);
}

static int read_request(struct run *run, struct error *error)
{
    const GArray *defaults = run->job->param_values;
    size_t size = defaults->len * sizeof(struct datum);

    run->is_read = true;
    run->params = arena_allocate(&run->arena, size);
    if (size > 0)
        memcpy(run->params, defaults->data, size);
    result_start(&run->result);
    return intake_read(run->job, slice_of(run->request),
                       run->job->input != NULL ? run->own[0] : NULL, run->params, &run->arena,
                       error);
}

static bool is_shown(const struct run *run, const struct stage *stage)
{
    return run->job->output != NULL && run->job->output->from == stage;
}

static int take_row(void *data, size_t number, const struct datum *row, struct error *error)
{
    struct run *run = data;
    const struct stage *stage = job_stage(run->job, run->next);

    if (is_shown(run, stage) && result_add(&run->result, row, error) != 0)
        return -1;
    if (!stage->is_kept)
        return 0;
    if (stage->is_numbered) {
        memcpy(run->row, row, stage->fields->len * sizeof *row);
        run->row[stage->fields->len] = run->numbers[number];
        row = run->row;
    }
    rowset_add(run->own[stage->place], row);
    return intake_check_size(run->job, run->own[stage->place], error);
}

static void rewind_stage(void *data)
{
    struct run *run = data;

    rowset_empty(run->own[run->next]);
    if (is_shown(run, job_stage(run->job, run->next)))
        result_start(&run->result);
}

static struct datum number_of(struct run *run, const struct datum *row, int column, size_t place)
{
    if (column >= 0)
        return row[column];

    char *text = arena_allocate(&run->arena, LONGEST_INTEGER);
    return datum_of(TYPE_INTEGER,
                    (struct slice){text, (size_t)(digits_write(text, place + 1) - text)});
}

/* A row of values for each run of the stage's query. Returns how many. */
static size_t gather_values(struct run *run, const struct stage *stage, struct datum **values)
{
    const struct stage *from = stage->from;
    const struct view *view = from != NULL ? &run->views[from->place] : NULL;
    size_t most = view != NULL ? view->count : 1;
    struct datum *at = *values =
        arena_allocate(&run->arena, most * stage->bindings->len * sizeof *at);
    int numbered = from == NULL        ? -1
                   : from->is_numbered ? (int)from->fields->len
                                       : heading_find_folded(from->fields, ROW_COLUMN);
    size_t count = 0;

    run->numbers = arena_allocate(&run->arena, most * sizeof *at);
    run->row = arena_allocate(&run->arena, stage_width(stage) * sizeof *at);
    for (uint32_t i = 0; i < most; i++) {
        if (view != NULL && !view_has(view, i))
            continue;

        const struct datum *row = view != NULL ? rowset_row(view->rows, i) : run->params;
        for (guint j = 0; j < stage->bindings->len; j++) {
            int binding = g_array_index(stage->bindings, int, j);
            *at++ = binding >= 0 ? row[binding] : run->params[~binding];
        }
        run->numbers[count] = number_of(run, row, numbered, count);
        count++;
    }
    return count;
}

static int ask(struct run *run, const struct stage *stage, struct error *error)
{
    struct datum *values;
    size_t count = gather_values(run, stage, &values);

    return count == 0 ? RUN_DONE
                      : sessions_run(&run->sessions, stage, values, count,
                                     &(struct query_reader){take_row, run}, rewind_stage, error);
}

/* After a failure of `send` or `receive`. */
static int ask_again(struct run *run, const struct stage *stage, bool may_wait, struct error *error)
{
    run->socket = -1;
    if (error->class == ERROR_CONFLICT)
        return stage->from != NULL ? error_wrap(error, "row 1") : -1;
    run->sessions.links[stage->link].is_spoilt = true;
    if (may_wait)
        sessions_close(&run->sessions, stage->link);
    if (error->class != ERROR_RETRY)
        return -1;
    rewind_stage(run);
    return may_wait ? ask(run, stage, error) : RUN_NEEDS_THREAD;
}

static int send_query(struct run *run, const struct stage *stage, struct error *error)
{
    const struct query_ops *ops = sessions_ops(run->job, stage);
    struct query *query = sessions_ready_query(&run->sessions, stage);
    struct datum *values;
    size_t size = 0;

    if (query == NULL || ops->send == NULL ||
        (stage->from != NULL && run->views[stage->from->place].count > 1) ||
        gather_values(run, stage, &values) != 1)
        return RUN_NEEDS_THREAD;
    for (guint i = 0; i < stage->bindings->len; i++)
        size += values[i].length;
    if (size > SMALL_BYTES)
        return RUN_NEEDS_THREAD;
    run->socket = ops->send(query, values, error);
    return run->socket >= 0 ? RUN_AWAITS_SOCKET : ask_again(run, stage, false, error);
}

static int run_query(struct run *run, const struct stage *stage, bool may_wait, struct error *error)
{
    if (run->socket < 0)
        return may_wait ? ask(run, stage, error) : send_query(run, stage, error);

    int result = sessions_ops(run->job, stage)
                     ->receive(sessions_ready_query(&run->sessions, stage), may_wait,
                               &(struct query_reader){take_row, run}, error);
    if (result < 0)
        return ask_again(run, stage, may_wait, error);
    if (result == QUERY_PENDING)
        return RUN_NEEDS_THREAD;
    run->socket = -1;
    return RUN_DONE;
}

static int run_transform(struct run *run, const struct stage *stage, bool may_wait,
                         struct error *error)
{
    unsigned *penalty = &run->penalties[stage->place];

    if (!may_wait && (!stage->is_light || *penalty > 0)) {
        *penalty -= *penalty > 0;
        return RUN_NEEDS_THREAD;
    }

    int result = workspace_run(run->workspace, stage, run->params, !may_wait,
                               &(struct query_reader){take_row, run}, error);
    if (result != WORKSPACE_TOO_SLOW)
        return result;
    *penalty = PENALTY;
    rewind_stage(run);
    return RUN_NEEDS_THREAD;
}

/* For a stage whose rows are there already. */
static int show_rows(struct run *run, const struct view *view, struct error *error)
{
    for (uint32_t i = 0; i < view->count; i++) {
        if (view_has(view, i) && result_add(&run->result, rowset_row(view->rows, i), error) != 0)
            return -1;
    }
    return RUN_DONE;
}

static int run_stage(struct run *run, const struct stage *stage, bool may_wait, struct error *error)
{
    struct view *view = &run->views[stage->place];
    int progress;

    if (stage->is_shared || stage->kind == STAGE_INPUT) {
        *view = stage->is_shared ? run->shared->views[stage->place] : view_of(run->own[0], 0);
        if (!is_shown(run, stage))
            return RUN_DONE;
        return may_wait || !stage->is_shared ? show_rows(run, view, error) : RUN_NEEDS_THREAD;
    }
    progress = stage->kind == STAGE_TRANSFORM ? run_transform(run, stage, may_wait, error)
                                              : run_query(run, stage, may_wait, error);
    *view = view_of(run->own[stage->place], 0);
    return progress;
}

static int run_stages(struct run *run, bool may_wait, struct error *error)
{
    const struct job *job = run->job;

    if (!run->is_read && !may_wait && run->request->len > SMALL_BYTES)
        return RUN_NEEDS_THREAD;
    if (!run->is_read && read_request(run, error) != 0)
        return -1;
    for (; run->next < job->stages->len; run->next++) {
        const struct stage *stage = job_stage(job, run->next);
        int progress = run_stage(run, stage, may_wait, error);
        if (progress != RUN_DONE)
            return progress > 0 ? progress : error_wrap(error, "%s", stage->label);
    }
    if (job->sinks->len > 0 && !may_wait)
        return RUN_NEEDS_THREAD;
    if (job->output != NULL && result_finish(&run->result, error) != 0)
        return error_wrap(error, "[output]");
    return job->sinks->len > 0 ? run_sinks(run, error) : RUN_DONE;
}

int run_go_on(struct run *run, bool may_wait, struct error *error)
{
    int progress = run_stages(run, may_wait, error);

    if (progress > 0)
        return progress;
    for (guint i = 0; i < run->job->stages->len; i++)
        rowset_empty(run->own[i]);
    arena_empty(&run->arena);
    g_clear_pointer(&run->shared, shared_unref);
    return progress;
}
