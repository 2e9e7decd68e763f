#include "core/apply/worker.h"

#include "core/apply/batch.h"
#include "core/apply/delivery.h"
#include "core/apply/resolver.h"
#include "core/apply/tables.h"
#include "core/base/lock.h"

void worker_report(struct worker *worker)
{
    if (worker->take_report != NULL) {
        worker->take_report(worker->report_data, &worker->report);
        return;
    }

    LOCK_FOR_BLOCK(&worker->job->lock);
    worker->job->report = worker->report;
    task_notify(worker->task);
}

static unsigned chosen_ops(const struct config *config)
{
    g_auto(GStrv) names = config_list(config, "ops");
    unsigned ops = 1 << OP_GAP | 1 << OP_DDL;

    for (char **name = names; *name != NULL; name++) {
        for (enum op op = 0; op < OP_COUNT; op++)
            ops |= (unsigned)(g_ascii_strcasecmp(*name, op_name(op)) == 0) << op;
    }
    return ops;
}

int worker_open(struct worker *worker, struct task *task, struct apply_job *job,
                struct error *error)
{
    *worker = (struct worker){
        .job = job,
        .task = task,
        .source = connector_of(job->source),
        .delivery = delivery_of(job->target),
        .selection = selection_new(job->config),
        .rules = rules_new(job->config, job->source, job->target, error),
        .applied_ops = chosen_ops(job->config),
        .report.is_in_ring = job->is_in_ring,
        .cursor = cursor_new(job->log),
        .batch = batch_new(),
    };
    tables_init(worker);
    if (worker->rules == NULL)
        return -1;
    worker->resolver = resolver_new(worker, error);
    return worker->resolver != NULL ? worker->delivery->open(worker, error) : -1;
}

void worker_close(struct worker *worker)
{
    if (worker->job == NULL)
        return;
    g_clear_pointer(&worker->resolver, resolver_free);
    batch_free(worker->batch);
    tables_clear(worker);
    g_clear_pointer(&worker->arrivals, g_hash_table_unref);
    g_clear_pointer(&worker->target_cascades, g_ptr_array_unref);
    g_clear_pointer(&worker->rules, rules_free);
    worker->delivery->close(worker);
    cursor_free(worker->cursor);
    selection_free(worker->selection);
}
