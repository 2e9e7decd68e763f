#include "core/apply/aside.h"

#include "core/apply/copy.h"
#include "core/apply/replay.h"
#include "core/apply/tables.h"
#include "core/base/lock.h"

struct aside {
    struct worker *worker;
    GQueue tables; /* struct applied_table; the first is being copied */
    struct task *task;
    uint64_t rows_before;

    /* The task's until it has ended. */
    struct schema *name;
    struct copy_state pending;
    bool spools;
    struct new_rows copied;
    bool is_copied;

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

    int result =
        copy_aside(&worker, aside->name, &aside->pending, aside->spools, &aside->copied, error);
    aside->is_copied = result > 0;
    return MIN(result, 0);
}

static void start_next(struct aside *aside)
{
    struct worker *worker = aside->worker;
    struct applied_table *table = g_queue_peek_head(&aside->tables);

    aside->name = schema_ref(table->latest);
    aside->pending = table->state;
    /* Triggers may reach any table, so two writers could deadlock. */
    aside->spools = worker->ops->has_one_writer || worker_fires_triggers(worker);
    aside->copied = (struct new_rows){0};
    aside->report = (struct apply_report){0};
    aside->rows_before = worker->report.rows_copied;
    worker->report.needed_trx = worker->report.position.trx + 1;
    worker->report.tables_to_copy = aside->tables.length;
    aside->task = task_fork(worker->task, run, aside);
}

static bool can_go_aside(const struct worker *worker, const struct applied_table *table)
{
    return worker->target != NULL && table->state.is_pending && table_is_ours(worker, table) &&
           !table->has_failed_aside && table->to_copy->columns->len > 0;
}

struct aside *aside_start(struct worker *worker)
{
    struct aside *aside = NULL;

    copy_sort(worker);
    for (guint i = worker->to_copy->len; i-- > 0;) {
        struct applied_table *table = worker->to_copy->pdata[i];
        if (!can_go_aside(worker, table))
            continue;
        aside = aside != NULL ? aside : g_new0(struct aside, 1);
        table_unbind(worker, table);
        table_note_schema(table, table->to_copy);
        g_clear_pointer(&table->to_copy, schema_unref);
        table->is_aside = true;
        g_queue_push_head(&aside->tables, g_ptr_array_remove_index(worker->to_copy, i));
    }
    if (aside == NULL)
        return NULL;
    aside->worker = worker;
    g_mutex_init(&aside->lock);
    worker->report.tables_copied = 0;
    worker->report.rows_copied = worker->report.rows_expected = 0;
    start_next(aside);
    return aside;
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

    return aside->has_report || task_has_ended(aside->task);
}

static void pass_on_report(struct aside *aside, struct apply_report *report)
{
    LOCK_FOR_BLOCK(&aside->lock);
    uint64_t rows = aside->rows_before + aside->report.rows_copied;

    report->rows += rows - report->rows_copied;
    report->rows_copied = rows;
    report->rows_expected =
        aside->report.rows_expected > 0 ? aside->rows_before + aside->report.rows_expected : 0;
    if (aside->has_report && aside->report.wants_channel_sync) {
        report->wants_channel_sync = true;
        worker_report(aside->worker);
    }
    aside->has_report = false;
}

/* Returns 1; 0 if the table must be copied in the usual way; or -1. */
static int bring_into_step(struct aside *aside, struct applied_table *table, struct error *error)
{
    struct worker *worker = aside->worker;
    int is_copied = aside->is_copied;

    worker->awaits_aside = false;
    if (is_copied && aside->copied.spool != NULL)
        is_copied = copy_from_spool(worker, table, &aside->copied, error);
    if (is_copied < 0)
        return error_wrap(error, "cannot copy %s", aside->name->label);
    return is_copied ? replay_catch_up(worker, table, &aside->copied.state, error) : 0;
}

int aside_tend(struct aside **asides, struct worker *worker, struct error *error)
{
    struct aside *aside = *asides;

    pass_on_report(aside, &worker->report);
    if (!task_has_ended(aside->task))
        return 0;

    struct applied_table *table = g_queue_pop_head(&aside->tables);
    if (task_join(g_steal_pointer(&aside->task), error) != 0)
        return error_wrap(error, "cannot copy %s", aside->name->label);

    int is_in_step = bring_into_step(aside, table, error);
    table->is_aside = false;
    table->has_failed_aside = is_in_step == 0;
    if (is_in_step == 0)
        table_want_copy(worker, table, aside->name);
    worker->report.tables_copied += is_in_step > 0;
    forget_copy(aside);
    while (aside->tables.length > 0 &&
           ((struct applied_table *)g_queue_peek_head(&aside->tables))->latest == NULL) {
        /* It was dropped while it waited, and a copy finds that out. */
        struct applied_table *gone = g_queue_pop_head(&aside->tables);
        g_autoptr(schema_ref_t) name =
            schema_seal(schema_new("", gone->state.source_namespace, gone->state.source_name));
        gone->is_aside = false;
        table_want_copy(worker, gone, name);
    }
    if (is_in_step >= 0 && aside->tables.length > 0)
        start_next(aside);
    else
        g_clear_pointer(asides, aside_stop);
    return is_in_step < 0 ? -1 : 1;
}
