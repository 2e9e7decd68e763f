/* An applier's worker: finds out from the target where to go on, then copies and replays. */
#include "core/apply/worker.h"

#include "core/apply/batch.h"
#include "core/apply/copy.h"
#include "core/apply/replay.h"
#include "core/apply/tables.h"
#include "core/base/lock.h"

#include <inttypes.h>

/* What lasts from one reading of the position row to the next. */
struct course {
    GPtrArray *channel_tables;
    uint64_t ticket; /* of the sync being served */
    uint64_t sync_trx;
    char agreeing_point[POSITION_SIZE]; /* empty once it is passed */
};

void worker_report(struct worker *worker)
{
    LOCK_FOR_BLOCK(&worker->job->lock);

    worker->job->report = worker->report;
    task_notify(worker->task);
}

static int refuse_position(const struct worker *worker, struct error *error)
{
    const struct apply_position *position = &worker->report.position;

    error_set(error, ESTALE,
              "the target's position row for source_id %s says trx %" PRIu64
              " at %s, which is not in this channel's log",
              worker->job->source_id, position->trx,
              position->internal_id[0] != '\0' ? position->internal_id : "no position");
    return error_hint(error, "the channel was made anew, or restored from a backup: choose another "
                             "source_id, with `copy = replace`");
}

/* Numbers repeat in a recreated or restored log, so the row's position must be found there too. */
static int check_position(struct worker *worker, struct error *error)
{
    const struct apply_position *position = &worker->report.position;
    struct log_state log;
    struct event event;

    log_get_state(worker->job->log, &log);
    if (position->trx >= log.end.trx)
        return refuse_position(worker, error);
    if (position->trx + 1 < log.first.trx) {
        cursor_fail_as_trimmed(&log.first, error);
        error_wrap(error, "the target is at trx %" PRIu64, position->trx);
        return error_hint(error, "copy again: delete its row in the position table, set "
                                 "`copy = replace`, and restart");
    }
    if (position->internal_id[0] == '\0')
        return 0;

    event.position = log.first.last_position;
    if (position->trx >= log.first.trx &&
        (cursor_seek_trx(worker->cursor, position->trx, error) != 0 ||
         cursor_next(worker->cursor, &event, error) < 0))
        return -1;
    return strcmp(event.position, position->internal_id) == 0 ? 0 : refuse_position(worker, error);
}

/* A copy will hold everything that is in the log by now. */
static int create_position(struct worker *worker, struct error *error)
{
    struct apply_position *position = &worker->report.position;
    struct log_state log;

    log_get_state(worker->job->log, &log);
    const struct mark *start = worker_copies(worker) ? &log.end : &log.first;
    position->trx = start->trx - 1;
    g_strlcpy(position->internal_id, start->last_position, sizeof position->internal_id);
    return ledger_create(worker->ledger, position, error);
}

static int consider_tables(struct worker *worker, const GPtrArray *schemas, bool checks,
                           struct error *error)
{
    for (guint i = 0; i < schemas->len; i++) {
        struct applied_table *table = tables_get(worker, schemas->pdata[i]);
        if (table->latest == NULL)
            table_note_schema(table, schemas->pdata[i]);
        if (table->is_selected && !table_is_followed(worker, table))
            table_want_copy(worker, table, schemas->pdata[i]);
        if (table->is_selected && checks &&
            copy_check_table(worker, table, schemas->pdata[i], error) != 0)
            return -1;
    }
    return 0;
}

static void note_agreeing_point(const struct worker *worker, struct course *course)
{
    const char *point = tables_agreeing_point(worker);

    g_strlcpy(course->agreeing_point, point != NULL ? point : "", sizeof course->agreeing_point);
}

/* Returns whether the channel's tables have changed. */
static bool read_mail(struct worker *worker, struct course *course)
{
    struct apply_job *job = worker->job;
    LOCK_FOR_BLOCK(&job->lock);
    struct log_state log;

    if (course->ticket == worker->report.synced_ticket && job->wanted_ticket > course->ticket) {
        log_get_state(job->log, &log);
        course->ticket = job->wanted_ticket;
        course->sync_trx = log.end.trx - 1;
    }
    if (job->tables == NULL)
        return false;
    g_clear_pointer(&course->channel_tables, g_ptr_array_unref);
    course->channel_tables = g_steal_pointer(&job->tables);
    return true;
}

static int check_names(const struct worker *worker, const GPtrArray *schemas, struct error *error)
{
    if (selection_check_captured(worker->selection, schemas, true, error) != 0)
        return -1;
    return rules_check_tables(worker->rules, schemas, error);
}

static int find_place(struct worker *worker, struct course *course, struct error *error)
{
    g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(struct copy_state));
    bool checks = worker->job->is_attended && !worker->report.is_ready;

    read_mail(worker, course);
    batch_clear(worker->batch);
    tables_forget_all(worker);
    worker->is_positioned = false;
    worker->row_by_row_until = 0;

    g_array_set_clear_func(states, copy_state_clear);
    int found = ledger_load(worker->ledger, &worker->report.position, states, error);
    tables_take_states(worker, states);
    if (found < 0 || (found > 0 && check_position(worker, error) != 0) ||
        (checks && check_names(worker, course->channel_tables, error) != 0) ||
        consider_tables(worker, course->channel_tables, checks, error) != 0 ||
        (found == 0 && create_position(worker, error) != 0) ||
        tables_drop_states(worker, states, error) != 0)
        return -1;
    note_agreeing_point(worker, course);
    worker->report.is_ready = true;
    return 0;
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

static void take_stock(struct worker *worker, struct course *course)
{
    struct apply_report *report = &worker->report;

    if (course->agreeing_point[0] != '\0' && has_passed(worker, course->agreeing_point))
        course->agreeing_point[0] = '\0';
    report->is_copying = worker->to_copy->len > 0 || course->agreeing_point[0] != '\0';
    if (!report->is_copying && report->position.trx >= course->sync_trx)
        report->synced_ticket = course->ticket;
    worker_report(worker);
}

static int step(struct worker *worker, struct course *course, struct error *error)
{
    if (read_mail(worker, course) &&
        consider_tables(worker, course->channel_tables, false, error) != 0)
        return -1;
    take_stock(worker, course);
    if (worker->to_copy->len > 0) {
        if (copy_tables(worker, error) != 0)
            return -1;
        note_agreeing_point(worker, course);
        return 0;
    }

    int more = replay_advance(worker, error);
    worker->report.wants_channel_sync = more == 0 && worker->report.is_copying;
    if (more != 0)
        return more < 0 ? -1 : task_check(worker->task, error);

    /* Looked at again here, since a wait on the target may have swallowed the wake. */
    worker->report.is_healthy = true;
    take_stock(worker, course);
    g_mutex_lock(&worker->job->lock);
    bool has_mail =
        worker->job->tables != NULL || (course->ticket == worker->report.synced_ticket &&
                                        worker->job->wanted_ticket > course->ticket);
    g_mutex_unlock(&worker->job->lock);
    return has_mail || task_wait(worker->task, -1, 0, -1, error) >= 0 ? 0 : -1;
}

static int open_target(struct worker *worker, struct error *error)
{
    struct apply_job *job = worker->job;
    struct log_state log;

    worker->rules = rules_new(job->config, job->source, job->target, error);
    if (worker->rules == NULL)
        return -1;
    log_get_state(job->log, &log);

    struct target_setup setup = {job->target, &log.checkpoint,
                                 config_is(job->config, "triggers", "fire")};
    worker->target = worker->ops->open(worker->task, &setup, error);
    if (worker->target == NULL)
        return -1;
    worker->ledger = ledger_new(worker->ops, worker->target,
                                config_text(job->target, "apply_position_schema"), job->source_id);
    return 0;
}

static int work(struct worker *worker, struct course *course, struct error *error)
{
    enum {
        PAUSE_BEFORE_RETRY_MS = 20
    };

    if (open_target(worker, error) != 0)
        return -1;
    do {
        for (int result = find_place(worker, course, error); result == 0;)
            result = step(worker, course, error);
    } while (error->class == ERROR_RETRY && worker->ops->rollback(worker->target, error) == 0 &&
             task_wait(worker->task, -1, 0, PAUSE_BEFORE_RETRY_MS, error) >= 0);
    return -1;
}

static void wake(void *task)
{
    task_wake(task);
}

int apply_job_run(struct task *task, void *data, struct error *error)
{
    struct apply_job *job = data;
    struct course course = {.channel_tables = g_ptr_array_new()};
    struct worker worker = {
        .job = job,
        .task = task,
        .source = connector_of(job->source),
        .ops = connector_of(job->target)->target,
        .selection = selection_new(job->config),
        .cursor = cursor_new(job->log),
        .batch = batch_new(),
    };

    tables_init(&worker);
    log_watch(job->log, wake, task);
    int result = work(&worker, &course, error);
    log_unwatch(job->log, task);
    worker_report(&worker);

    batch_free(worker.batch);
    tables_clear(&worker);
    g_clear_pointer(&worker.rules, rules_free);
    g_clear_pointer(&worker.ledger, ledger_free);
    g_clear_pointer(&worker.target, worker.ops->close);
    g_clear_pointer(&course.channel_tables, g_ptr_array_unref);
    cursor_free(worker.cursor);
    selection_free(worker.selection);
    return result;
}
