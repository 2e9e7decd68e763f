/* An applier's task: finds its place, then copies and replays for as long as it runs. */
#include "core/apply/aside.h"
#include "core/apply/copy.h"
#include "core/apply/delivery.h"
#include "core/apply/newcomer.h"
#include "core/apply/place.h"
#include "core/apply/tables.h"
#include "core/base/lock.h"

enum {
    PAUSE_BEFORE_RETRY_MS = 20,
    FEW_STRAYS = 4,
    MOST_RETRIES_IN_PLACE = 100 /* then the error shows, and the supervisor tries again */
};

/* What lasts from one reading of the position row to the next. */
struct course {
    struct worker worker;
    GPtrArray *channel_tables;
    struct aside *aside; /* a copy that runs beside the stream, or NULL */
    uint64_t ticket;     /* of the sync being served */
    uint64_t sync_trx;
    char agreeing_point[POSITION_SIZE]; /* empty once it is passed */
    int first_strays;
};

static void note_agreeing_point(struct course *course)
{
    const char *point = tables_agreeing_point(&course->worker);

    g_strlcpy(course->agreeing_point, point != NULL ? point : "", sizeof course->agreeing_point);
}

static bool has_new_ticket(const struct course *course)
{
    return course->ticket == course->worker.report.synced_ticket &&
           course->worker.job->wanted_ticket > course->ticket;
}

static bool has_new_hold(const struct worker *worker)
{
    const struct hold *wanted = &worker->job->hold;

    return wanted->is_wanted != worker->hold.is_wanted ||
           wanted->is_reached != worker->hold.is_reached ||
           wanted->lapses_at != worker->hold.lapses_at ||
           strcmp(wanted->point, worker->hold.point) != 0;
}

/* Returns whether the channel's tables have changed. */
static bool read_mail(struct course *course)
{
    struct apply_job *job = course->worker.job;
    LOCK_FOR_BLOCK(&job->lock);
    struct log_state log;

    if (has_new_ticket(course)) {
        log_get_state(job->log, &log);
        course->ticket = job->wanted_ticket;
        course->sync_trx = log.end.trx - 1;
    }
    if (job->hold.lapses_at != 0 && g_get_monotonic_time() >= job->hold.lapses_at)
        job->hold = (struct hold){0};
    course->worker.hold = job->hold;
    if (job->tables == NULL)
        return false;
    g_clear_pointer(&course->channel_tables, g_ptr_array_unref);
    course->channel_tables = g_steal_pointer(&job->tables);
    return true;
}

static bool has_passed(const struct worker *worker, const char *point)
{
    const struct apply_position *position = &worker->report.position;
    struct log_state log;

    log_get_state(worker->job->log, &log);
    const char *reached =
        position->trx == log.end.trx - 1 ? log.checkpoint.position : position->internal_id;
    return *reached != '\0' && worker->source->compare_positions(reached, point) >= 0;
}

static int take_stock(struct course *course, struct error *error)
{
    struct worker *worker = &course->worker;
    struct apply_report *report = &worker->report;

    if (course->agreeing_point[0] != '\0' && has_passed(worker, course->agreeing_point))
        course->agreeing_point[0] = '\0';
    report->is_copying =
        worker->to_copy->len > 0 || course->aside != NULL || course->agreeing_point[0] != '\0';
    if (!report->is_copying && report->position.trx >= course->sync_trx &&
        report->synced_ticket != course->ticket) {
        if (worker->delivery->reveal != NULL && worker->delivery->reveal(worker, error) != 0)
            return -1;
        report->synced_ticket = course->ticket;
    }
    worker_report(worker);
    return 0;
}

/* In milliseconds; -1 if it does not. */
static int time_until_lapse(const struct hold *hold)
{
    if (hold->lapses_at == 0)
        return -1;
    return (int)(MAX(hold->lapses_at - g_get_monotonic_time(), 0) / G_TIME_SPAN_MILLISECOND) + 1;
}

/* Looks at the mail once more, since a wait on the target may have swallowed the wake. */
static int rest(struct course *course, bool is_held, struct error *error)
{
    struct worker *worker = &course->worker;
    struct apply_job *job = worker->job;

    worker_note_health(worker);
    if (take_stock(course, error) != 0)
        return -1;
    g_mutex_lock(&job->lock);
    bool has_mail = job->tables != NULL || has_new_ticket(course) || has_new_hold(worker);
    if (is_held && !has_new_hold(worker))
        job->hold.is_reached = worker->hold.is_reached = true;
    g_mutex_unlock(&job->lock);
    if (has_mail ||
        (course->aside != NULL && !worker->hold.is_wanted && aside_has_news(course->aside)))
        return task_check(worker->task, error);
    return task_wait(worker->task, -1, 0, time_until_lapse(&worker->hold), error) >= 0 ? 0 : -1;
}

/* Returns 1 if it has done something; 0; or -1. */
static int copy(struct course *course, struct error *error)
{
    struct worker *worker = &course->worker;
    int result = 0;

    aside_take_tables(&course->aside, worker);
    if (worker->to_copy->len > 0)
        result = copy_tables(worker, error) == 0 ? 1 : -1;
    else if (course->aside != NULL)
        result = aside_tend(&course->aside, worker, error);
    if (result > 0)
        note_agreeing_point(course);
    return result;
}

/* How many more tables it knows than the channel has: dropped ones, and others with DDL. */
static int count_strays(const struct course *course)
{
    return (int)g_hash_table_size(course->worker.tables) - (int)course->channel_tables->len;
}

static int find_place(struct course *course, struct error *error)
{
    int result = place_find(&course->worker, course->channel_tables, error);

    note_agreeing_point(course);
    course->first_strays = count_strays(course);
    return result;
}

/* Finding its place anew makes it forget them. That is put off until it costs little for each. */
static bool should_forget_strays(const struct course *course)
{
    return count_strays(course) - course->first_strays >
               MAX(FEW_STRAYS, (int)course->channel_tables->len) &&
           course->aside == NULL && !course->worker.hold.is_wanted &&
           !course->worker.report.is_at_until;
}

static int step(struct course *course, struct error *error)
{
    struct worker *worker = &course->worker;
    const struct hold *hold = &worker->hold;
    struct log_state log;

    bool has_new_tables = read_mail(course);
    if (has_new_tables && newcomers_load(worker, error) != 0)
        return -1;
    if (has_new_tables ||
        (worker->next_arrival != 0 && worker->report.position.trx >= worker->next_arrival))
        place_consider(worker, course->channel_tables);
    if (hold->is_wanted && (hold->is_reached || hold->point[0] == '\0'))
        return rest(course, true, error);
    if (take_stock(course, error) != 0)
        return -1;

    int more = copy(course, error);
    if (more != 0)
        return MIN(more, 0);
    log_get_state(worker->job->log, &log);
    more = worker->delivery->advance(worker, error);

    bool awaits_point = hold->is_wanted && !worker->report.is_at_until &&
                        worker->source->compare_positions(log.checkpoint.position, hold->point) < 0;
    worker->report.wants_channel_sync =
        more == 0 && (awaits_point || (course->agreeing_point[0] != '\0' && !hold->is_wanted &&
                                       !worker->report.is_at_until));
    if (more != 0)
        return more < 0 ? -1 : task_check(worker->task, error);
    if (should_forget_strays(course))
        return find_place(course, error);
    return rest(course, hold->is_wanted && !awaits_point, error);
}

static int work(struct course *course, struct error *error)
{
    struct worker *worker = &course->worker;
    int retries = 0;

    do {
        uint64_t trx = worker->report.position.trx;
        g_clear_pointer(&course->aside, aside_stop);
        read_mail(course);

        int result = find_place(course, error);
        while (result == 0)
            result = step(course, error);
        retries = worker->report.position.trx == trx ? retries + 1 : 0;
    } while (error->class == ERROR_RETRY && retries < MOST_RETRIES_IN_PLACE &&
             worker->delivery->rollback(worker, error) == 0 &&
             task_wait(worker->task, -1, 0, PAUSE_BEFORE_RETRY_MS, error) >= 0);
    return -1;
}

static void wake(void *task)
{
    task_wake(task);
}

static void set_task(struct apply_job *job, struct task *task)
{
    LOCK_FOR_BLOCK(&job->lock);

    job->task = task;
    job->has_ended = task == NULL;
}

int apply_job_run(struct task *task, void *data, struct error *error)
{
    struct apply_job *job = data;
    struct course course = {.channel_tables = g_ptr_array_new()};

    set_task(job, task);
    log_watch(job->log, wake, task);
    int result = worker_open(&course.worker, task, job, error) == 0 ? work(&course, error) : -1;
    g_clear_pointer(&course.aside, aside_stop);
    log_unwatch(job->log, task);
    set_task(job, NULL);
    worker_report(&course.worker);
    worker_close(&course.worker);
    g_ptr_array_unref(course.channel_tables);
    return result;
}
