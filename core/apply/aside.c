#include "core/apply/aside.h"

#include "core/apply/delivery.h"
#include "core/apply/tables.h"
#include "core/base/lock.h"

enum {
    MOST_TRIES = 4 /* for a table that keeps changing under its copies */
};

struct aside {
    struct worker *worker;
    GQueue tables;     /* struct applied_table; the first is being copied */
    struct task *task; /* NULL while its rows land */
    uint64_t rows_before;

    /* The task's until it has ended. */
    struct schema *name; /* NULL between two tables */
    struct copy_state pending;
    bool spools;
    struct new_rows copied;

    GMutex lock;
    struct apply_report report; /* the task's latest */
    bool has_report;
};

static void take_report(void *data, const struct apply_report *report)
{
    struct aside *aside = data;
    LOCK_FOR_BLOCK(&aside->lock);

    aside->report = *report;
    aside->has_report = true;
    task_wake(aside->worker->task);
}

static int run(struct task *task, void *data, struct error *error)
{
    struct aside *aside = data;
    g_auto(worker_t) worker;

    if (worker_open(&worker, task, aside->worker->job, error) != 0)
        return -1;
    worker.take_report = take_report;
    worker.report_data = aside;
    return copy_aside(&worker, aside->name, &aside->pending, aside->spools, &aside->copied, error);
}

static void start_next(struct aside *aside)
{
    struct worker *worker = aside->worker;
    struct applied_table *table = g_queue_peek_head(&aside->tables);

    aside->name = schema_ref(table->latest);
    aside->pending = table->state;
    /* Triggers may reach any table, so two writers could deadlock. */
    aside->spools =
        worker->ops == NULL || worker->ops->has_one_writer || worker_fires_triggers(worker);
    aside->copied = (struct new_rows){0};
    aside->report = (struct apply_report){0};
    aside->rows_before = worker->report.rows_copied;
    table->owed_from = worker->report.needed_trx = worker->report.position.trx + 1;
    table->outdated_at = 0;
    table->tries_aside++;
    worker->report.tables_to_copy = aside->tables.length;
    aside->task = task_fork(worker->task, run, aside);
}

static bool can_go_aside(const struct worker *worker, const struct applied_table *table)
{
    return table->state.is_pending && table_is_ours(worker, table) &&
           table->tries_aside < MOST_TRIES && table->to_copy->columns->len > 0 &&
           (worker->delivery->can_go_aside == NULL ||
            worker->delivery->can_go_aside(worker, table));
}

static struct aside *aside_new(struct worker *worker)
{
    struct aside *aside = g_new0(struct aside, 1);

    aside->worker = worker;
    g_mutex_init(&aside->lock);
    worker->report.tables_copied = 0;
    worker->report.rows_copied = worker->report.rows_expected = 0;
    return aside;
}

void aside_take_tables(struct aside **asides, struct worker *worker)
{
    struct aside *aside = *asides;

    copy_sort(worker);
    for (guint i = 0; i < worker->to_copy->len;) {
        struct applied_table *table = worker->to_copy->pdata[i];
        if (!can_go_aside(worker, table)) {
            i++;
            continue;
        }
        aside = aside != NULL ? aside : aside_new(worker);
        if (table->bound != NULL)
            table_unbind(worker, table);
        table_note_schema(table, table->to_copy);
        g_clear_pointer(&table->to_copy, schema_unref);
        table->is_aside = true;
        g_queue_push_tail(&aside->tables, g_ptr_array_remove_index(worker->to_copy, i));
    }
    *asides = aside;
    if (aside != NULL && aside->name == NULL && aside->tables.length > 0)
        start_next(aside);
}

static void forget_copy(struct aside *aside)
{
    g_clear_pointer(&aside->name, schema_unref);
    g_clear_pointer(&aside->copied.state.schema, schema_unref);
    g_clear_pointer(&aside->copied.spool, spool_free);
}

void aside_stop(struct aside *aside)
{
    struct error ignored;

    if (aside->task != NULL) {
        task_cancel(aside->task);
        task_join(aside->task, &ignored);
    }
    forget_copy(aside);
    aside->worker->awaits_aside = false;
    aside->worker->report.needed_trx = 0;
    aside->worker->report.tables_to_copy = 0;
    g_queue_clear(&aside->tables);
    g_mutex_clear(&aside->lock);
    g_free(aside);
}

bool aside_has_news(struct aside *aside)
{
    LOCK_FOR_BLOCK(&aside->lock);

    return aside->has_report || aside->task == NULL || task_has_ended(aside->task);
}

static void pass_on_report(struct aside *aside, struct apply_report *report)
{
    LOCK_FOR_BLOCK(&aside->lock);
    uint64_t rows = aside->rows_before + aside->report.rows_copied;

    if (aside->worker->publication == NULL) /* which counts them as it sends them */
        report->rows += rows - report->rows_copied;
    report->rows_copied = rows;
    report->tables_to_copy = aside->tables.length;
    report->rows_expected =
        aside->report.rows_expected > 0 ? aside->rows_before + aside->report.rows_expected : 0;
    if (aside->has_report && aside->report.wants_channel_sync) {
        report->wants_channel_sync = true;
        worker_report(aside->worker);
    }
    aside->has_report = false;
}

static struct applied_table *first_table(struct aside *aside)
{
    return g_queue_peek_head(&aside->tables);
}

/* If a table needs another copy, all that wait are sorted anew, since it may be their parent. One
 * that was dropped while it waited is left to a copy that finds that out. */
static void move_on(struct aside *aside, enum landing_result landing)
{
    struct worker *worker = aside->worker;
    struct applied_table *table = g_queue_pop_head(&aside->tables);

    forget_copy(aside);
    worker->report.tables_copied += landing == LANDING_DONE;
    if (landing != LANDING_OUTDATED)
        table->tries_aside = landing == LANDING_DONE ? 0 : MOST_TRIES;
    table_end_aside(worker, table);
    while (aside->tables.length > 0 &&
           (worker->to_copy->len > 0 || first_table(aside)->latest == NULL))
        table_end_aside(worker, g_queue_pop_head(&aside->tables));
}

int aside_tend(struct aside **asides, struct worker *worker, struct error *error)
{
    struct aside *aside = *asides;
    bool is_reading = aside->task != NULL && !task_has_ended(aside->task);

    pass_on_report(aside, &worker->report);
    if (is_reading)
        return 0;

    int landing = aside->task == NULL || task_join(g_steal_pointer(&aside->task), error) == 0
                      ? worker->delivery->land(worker, first_table(aside), &aside->copied, error)
                      : -1;
    if (landing < 0)
        return error_wrap(error, "cannot copy %s", aside->name->label);
    if (landing == LANDING_GOES_ON)
        return 0;
    move_on(aside, landing);
    aside_take_tables(asides, worker);
    if (aside->tables.length == 0)
        g_clear_pointer(asides, aside_stop);
    return 1;
}
