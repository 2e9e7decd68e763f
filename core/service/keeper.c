/* An instance's own task. */
#include "core/service/describe.h"
#include "core/service/heading.h"
#include "core/service/instance.h"
#include "core/service/intake.h"
#include "core/service/mirror.h"

/* A commit can be in the log a moment before queries see it, so a query that has run for one runs
 * once more after this. */
enum {
    SECOND_LOOK_MS = 1000
};

struct keeper {
    struct instance *instance;
    struct job *job;
    struct task *task;
    struct sessions sessions;
    struct rowset **rows;   /* by the stages' places */
    int64_t *second_looks;  /* likewise: when one is due, or 0 */
    struct mirror *mirrors; /* by the instance's feeds */
    uint64_t version;
};

struct reading {
    const struct job *job;
    struct rowset *rows;
};

static int take_row(void *data, size_t run G_GNUC_UNUSED, const struct datum *row,
                    struct error *error)
{
    const struct reading *reading = data;

    rowset_add(reading->rows, row);
    return intake_check_size(reading->job, reading->rows, error);
}

static void rewind_reading(void *reading)
{
    rowset_empty(((struct reading *)reading)->rows);
}

static int read_source(struct keeper *keeper, const struct stage *stage, struct error *error)
{
    struct reading reading = {keeper->job, rowset_new(stage->fields->len)};
    g_autofree struct datum *values = g_new(struct datum, stage->bindings->len + 1);

    for (guint i = 0; i < stage->bindings->len; i++)
        values[i] = g_array_index(keeper->job->param_values, struct datum,
                                  ~g_array_index(stage->bindings, int, i));
    rowset_unref(keeper->rows[stage->place]);
    keeper->rows[stage->place] = reading.rows;
    if (sessions_run(&keeper->sessions, stage, values, 1,
                     &(struct query_reader){take_row, &reading}, rewind_reading, error) != 0)
        return error_wrap(error, "%s", stage->label);
    return 0;
}

static int read_stale(struct keeper *keeper, struct mirror *mirror, struct error *error)
{
    for (guint i = 0; i < mirror->feed->followed->len; i++) {
        const struct stage *stage = feed_followed(mirror->feed, i)->stage;
        int64_t *second_look = &keeper->second_looks[stage->place];
        bool is_stale = mirror->reflections[i].is_stale;
        int64_t now = g_get_monotonic_time();
        if (!is_stale && (*second_look == 0 || now < *second_look))
            continue;
        mirror->reflections[i].is_stale = false;
        *second_look = is_stale ? now + SECOND_LOOK_MS * G_TIME_SPAN_MILLISECOND : 0;
        if (read_source(keeper, stage, error) != 0)
            return -1;
    }
    return 0;
}

static void publish(struct keeper *keeper)
{
    struct instance *instance = keeper->instance;
    struct shared *shared = shared_new(keeper->rows, keeper->job->stages->len, keeper->version);

    g_mutex_lock(&instance->lock);
    struct shared *old = instance->shared;
    instance->shared = shared;
    g_mutex_unlock(&instance->lock);
    shared_unref(old);
    for (guint i = 0; i < instance->feeds->len; i++)
        atomic_store(&keeper->mirrors[i].feed->reached, cursor_offset(keeper->mirrors[i].cursor));
}

static int catch_up(struct keeper *keeper, struct error *error)
{
    struct instance *instance = keeper->instance;
    uint64_t ticket = atomic_load(&instance->wanted_ticket);

    if (atomic_load(&instance->has_lost_table)) {
        error_set(error, ESTALE, "a table that is followed is no longer captured");
        return error_hint(error, "add it to the channel's tables");
    }
    keeper->version++;
    for (guint i = 0; i < instance->feeds->len; i++) {
        if (mirror_catch_up(&keeper->mirrors[i], keeper->version, error) != 0 ||
            read_stale(keeper, &keeper->mirrors[i], error) != 0)
            return -1;
    }
    publish(keeper);
    if (atomic_exchange(&instance->reached_ticket, ticket) != ticket || keeper->version == 1)
        task_notify(keeper->task);
    return 0;
}

static int prepare(struct keeper *keeper, struct error *error)
{
    struct job *job = keeper->job;

    for (guint i = 0; i < keeper->instance->feeds->len; i++) {
        if (mirror_load(&keeper->mirrors[i], error) != 0)
            return -1;
    }
    task_set_waiting_on(keeper->task, "its connections and the rows of its sources");
    if (job_describe(job, &keeper->sessions, error) != 0)
        return -1;
    for (guint i = 0; i < job->stages->len; i++) {
        const struct stage *stage = job_stage(job, i);
        if (stage->is_shared && stage->follows == NULL && read_source(keeper, stage, error) != 0)
            return -1;
    }
    for (guint i = 0; i < job->links->len; i++)
        sessions_close(&keeper->sessions, (int)i);
    task_clear_waiting_on(keeper->task);
    return 0;
}

/* A wait on a server may have used up the wake that came with news. */
static bool is_behind(const struct keeper *keeper)
{
    const struct instance *instance = keeper->instance;
    bool is_behind =
        instance->wanted_ticket != instance->reached_ticket || instance->has_lost_table;
    struct log_state log;

    for (guint i = 0; !is_behind && i < instance->feeds->len; i++) {
        log_get_state(keeper->mirrors[i].feed->log, &log);
        is_behind = cursor_offset(keeper->mirrors[i].cursor) < log.end.offset;
    }
    return is_behind;
}

static int await_news(struct keeper *keeper, struct error *error)
{
    int patience = -1;

    for (guint i = 0; i < keeper->job->stages->len; i++)
        patience = keeper->second_looks[i] != 0 ? SECOND_LOOK_MS : patience;
    return is_behind(keeper) ? task_check(keeper->task, error)
                             : task_wait(keeper->task, -1, 0, patience, error);
}

int keeper_run(struct task *task, void *data, struct error *error)
{
    struct instance *instance = data;
    size_t stages = instance->job->stages->len;
    struct keeper keeper = {instance,
                            instance->job,
                            task,
                            .rows = g_new0(struct rowset *, stages),
                            .second_looks = g_new0(int64_t, stages),
                            .mirrors = g_new(struct mirror, instance->feeds->len)};

    sessions_init(&keeper.sessions, keeper.job, task);
    for (guint i = 0; i < instance->feeds->len; i++)
        mirror_init(&keeper.mirrors[i], instance->feeds->pdata[i], keeper.job, task, keeper.rows);
    if (prepare(&keeper, error) == 0) {
        while (catch_up(&keeper, error) == 0 && await_news(&keeper, error) >= 0) {
        }
    }
    for (guint i = 0; i < instance->feeds->len; i++)
        mirror_clear(&keeper.mirrors[i]);
    for (size_t i = 0; i < stages; i++)
        rowset_unref(keeper.rows[i]);
    sessions_clear(&keeper.sessions);
    g_free(keeper.mirrors);
    g_free(keeper.second_looks);
    g_free(keeper.rows);
    return -1;
}

static int describe_followed(const struct feed *feed, struct error *error)
{
    for (guint i = 0; i < feed->followed->len; i++) {
        const struct followed *followed = feed_followed(feed, i);
        if (followed->stage->query == NULL &&
            heading_add_schema(followed->stage->fields, followed->table, error) != 0)
            return error_wrap(error, "%s", followed->stage->label);
    }
    return 0;
}

int keeper_check(struct task *task, void *data, struct error *error)
{
    struct instance *instance = data;
    struct sessions sessions;

    for (guint i = 0; i < instance->feeds->len; i++) {
        if (describe_followed(instance->feeds->pdata[i], error) != 0)
            return -1;
    }
    sessions_init(&sessions, instance->job, task);

    int result = job_describe(instance->job, &sessions, error);
    sessions_clear(&sessions);
    return result;
}
